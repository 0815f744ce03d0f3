"""Finds IDs by any part of them, whatever the letter case, accents and separators.

The process keeps the folded IDs as one text, so that a search is one scan of a few megabytes and
Redis needs no index of substrings. New IDs are added from the ledger's list of the latest ones.
"""

import re
import threading
import unicodedata
from array import array
from bisect import bisect_right
from itertools import accumulate

from slabtrace.storage import indexes
from slabtrace.storage.connection import Redis, unavailable_on_error

_ACCENTS = re.compile("[\u0300-\u036f]")
_SEPARATORS = re.compile(r"[\W_]+")
# Letters with a stroke have no decomposition in Unicode.
_STROKED = str.maketrans("øłđħı", "oldhi")
_PAGE = 20_000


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
        if not (wanted := fold(text).encode()):
            return []
        found: list[str] = []
        with self._lock, unavailable_on_error():
            self._catch_up()
            position = 0
            while len(found) < count and (position := self._folded.find(wanted, position)) >= 0:
                line = bisect_right(self._ends, position)
                found.append(self._ids[line])
                position = self._ends[line]
        return list(dict.fromkeys(found))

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
        ids = [member.decode() for member in members]
        lines = [f"{fold(id_)}\n".encode() for id_ in ids]
        start = len(self._folded)
        self._ends.extend(start + end for end in accumulate(map(len, lines)))
        self._folded += b"".join(lines)
        self._ids += ids

    def _clear(self) -> None:
        self._ids: list[str] = []
        self._folded = bytearray()
        self._ends = array("Q")
        self._total = 0
        self._newest = None
