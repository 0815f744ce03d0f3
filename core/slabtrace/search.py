"""Finds IDs by any part of them, whatever the letter case, accents and separators.

The process keeps the folded IDs in chunks, with a trigram index that says which chunks to scan, so
Redis needs no index of substrings. New IDs are added from the ledger's list of the latest ones.
"""

import re
import threading
import unicodedata
from collections.abc import Iterator
from itertools import islice

from slabtrace.storage import indexes
from slabtrace.storage.connection import Redis, unavailable_on_error

_ACCENTS = re.compile("[\u0300-\u036f]")
_SEPARATORS = re.compile(r"[\W_]+")
# Letters with a stroke have no decomposition in Unicode.
_STROKED = str.maketrans("øłđħı", "oldhi")
_PAGE = 20_000
_IDS_IN_A_CHUNK = 256


def fold(text: str) -> str:
    """The form in which texts are compared.

    >>> fold(" Rosa  PORRIÑO-1/07")
    'rosa porrino 1 07'
    """
    if not text.isascii():
        text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold())).translate(_STROKED)
    return _SEPARATORS.sub(" ", text.casefold()).strip()


class IdSearch:
    """Searches the members of one sorted set, which only ever grows. Threads may share one."""

    _total: int
    _newest: bytes | None

    def __init__(self, redis: Redis, key: str) -> None:
        self._redis, self._key = redis, key
        self._lock = threading.Lock()
        self._clear()

    def find(self, text: str, count: int) -> list[str]:
        """Up to `count` IDs that contain `text`."""
        if not (wanted := fold(text)):
            return []
        with self._lock, unavailable_on_error():
            self._catch_up()
            return list(dict.fromkeys(islice(self._matches(wanted), count)))

    def _matches(self, wanted: str) -> Iterator[str]:
        candidates = (1 << len(self._chunks)) - 1
        for trigram in _trigrams(wanted):
            candidates &= self._chunks_with.get(trigram, 0)
        while candidates:
            number = (candidates & -candidates).bit_length() - 1
            candidates &= candidates - 1
            if wanted in self._chunks[number]:
                lines = enumerate(self._chunks[number].split("\n"), number * _IDS_IN_A_CHUNK)
                yield from (self._ids[at] for at, line in lines if wanted in line)

    def _catch_up(self) -> None:
        recent = indexes.recent(self._key)
        with self._redis.pipeline() as pipe:
            total, newest = pipe.zcard(self._key).lindex(recent, -1).execute()
        if (total, newest) == (self._total, self._newest):
            return
        # IDs may arrive meanwhile, so the count and the list are read together again.
        with self._redis.pipeline() as pipe:
            pipe.zcard(self._key).lrange(recent, -max(total - self._total, 0) - 1000, -1)
            total, tail = pipe.execute()
        known = len(tail) - (total - self._total)
        if 0 < known <= len(tail) and tail[known - 1] == self._newest:
            self._add(tail[known:])
        else:
            self._reload()
        self._total, self._newest = total, tail[-1] if tail else None

    def _reload(self) -> None:
        """An ID that arrives during this may be added twice, which `find` allows for."""
        self._clear()
        members = self._redis.zscan_iter(self._key, count=_PAGE, score_cast_func=bytes)
        self._add(sorted({member for member, _ in members}))

    def _add(self, members: list[bytes]) -> None:
        first = len(self._ids) // _IDS_IN_A_CHUNK
        self._ids += (member.decode() for member in members)
        del self._chunks[first:]
        for start in range(first * _IDS_IN_A_CHUNK, len(self._ids), _IDS_IN_A_CHUNK):
            chunk = "\n".join(map(fold, self._ids[start : start + _IDS_IN_A_CHUNK]))
            bit = 1 << len(self._chunks)
            self._chunks.append(chunk)
            for trigram in _trigrams(chunk):
                self._chunks_with[trigram] = self._chunks_with.get(trigram, 0) | bit

    def _clear(self) -> None:
        self._ids: list[str] = []
        self._chunks: list[str] = []
        # For each trigram, a bit for each chunk that has it.
        self._chunks_with: dict[tuple[str, str, str], int] = {}
        self._total = 0
        self._newest = None


def _trigrams(text: str) -> set[tuple[str, str, str]]:
    return set(zip(text, text[1:], text[2:], strict=False))
