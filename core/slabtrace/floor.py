"""What is on the plant's floor now: the stages, the open alerts, the review queue and search."""

import unicodedata
from collections.abc import Iterable

from msgspec import Struct

from slabtrace.client import Client
from slabtrace.learning import DoubtedLabel
from slabtrace.records import Container, Record
from slabtrace.storage import indexes, keys
from slabtrace.storage.connection import unavailable_on_error

# A station may call its stage anything, and something new in each message.
_MOST_STAGES = 100


class Stage(Struct):
    """`latest` has the pieces that came to it last, newest first."""

    name: str
    pieces: int
    latest: list[Record]


class Queue(Struct):
    """A page of records, out of `total`."""

    total: int
    slabs: list[Record]


class Alerts(Struct):
    """A page each of the slabs and the containers with open alerts, newest first."""

    total_slabs: int
    total_containers: int
    slabs: list[Record]
    containers: list[Container]


class Hits(Struct):
    slabs: list[Record]
    containers: list[Container]


def stages(client: Client, order: Iterable[str] = (), count: int = 6) -> list[Stage]:
    """The stages named in `order`, then any others that hold stock."""
    known = dict.fromkeys(order)
    with unavailable_on_error(), client.redis.pipeline() as pipe:
        seen = (name.decode() for name in client.redis.zrange(keys.STAGES, 0, _MOST_STAGES - 1))
        names = list(known | dict.fromkeys(seen))
        for name in names:
            pipe.zcard(indexes.stage(name)).zrevrange(indexes.stage(name), 0, count - 1)
        replies = pipe.execute()
    return [
        Stage(name, pieces, client.records_of(texts(ids)))
        for name, pieces, ids in zip(names, replies[::2], replies[1::2], strict=True)
        if pieces or name in known
    ]


def review(client: Client, start: int = 0, count: int = 50) -> Queue:
    """The slabs whose variety a person should settle. Oldest first, so that news shifts none."""
    total, ids = _page(client, keys.REVIEW, start, count, newest_first=False)
    return Queue(total, client.records_of(ids))


def other_doubts(client: Client) -> list[DoubtedLabel]:
    """The doubted labels of slabs that are not in the review queue anyway."""
    if not (doubts := client.doubts()):
        return []
    with unavailable_on_error():
        queued = client.redis.zmscore(keys.REVIEW, [doubt.slab for doubt in doubts])
    return [doubt for doubt, since in zip(doubts, queued, strict=True) if since is None]


def review_count(client: Client) -> int:
    with unavailable_on_error():
        return int(client.redis.zcard(keys.REVIEW))


def at_stage(client: Client, name: str, start: int = 0, count: int = 50) -> Queue:
    """The stock at one stage, newest first."""
    total, ids = _page(client, indexes.stage(name), start, count)
    return Queue(total, client.records_of(ids))


def alerts(client: Client, start: int = 0, count: int = 50) -> Alerts:
    total_slabs, slabs = _page(client, keys.SLAB_ALERTS, start, count)
    total_crates, crates = _page(client, keys.CRATE_ALERTS, start, count)
    return Alerts(total_slabs, total_crates, client.records_of(slabs), client.containers_of(crates))


def search(client: Client, text: str, count: int = 50) -> Hits:
    """The IDs that start with `text`: as typed first, then in capitals or small letters."""
    bare = unicodedata.normalize("NFC", text.strip())
    starts = [s.encode() for s in dict.fromkeys((text, bare, bare.upper(), bare.lower()))]
    with unavailable_on_error(), client.redis.pipeline(transaction=False) as pipe:
        for start in starts:
            for key in (keys.ALL, keys.CONTAINER_IDS):
                pipe.zrangebylex(key, b"[" + start, b"(" + start + b"\xff", 0, count)
        replies = pipe.execute()
    slabs, crates = (
        texts(dict.fromkeys(id_ for ids in replies[side::2] for id_ in ids))[:count]
        for side in (0, 1)
    )
    return Hits(client.records_of(slabs), client.containers_of(crates))


def texts(members: Iterable[bytes]) -> list[str]:
    return [member.decode() for member in members]


def _page(
    client: Client, key: str, start: int, count: int, *, newest_first: bool = True
) -> tuple[int, list[str]]:
    with unavailable_on_error(), client.redis.pipeline() as pipe:
        total, ids = pipe.zcard(key).zrange(key, start, start + count - 1, newest_first).execute()
    return total, texts(ids)
