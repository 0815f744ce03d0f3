"""What is on the plant's floor now: the stages, the open alerts, the review queue and search."""

import unicodedata
from collections.abc import Iterable

from msgspec import Struct

from slabtrace import indexing, keys
from slabtrace.client import Client
from slabtrace.connection import reaching
from slabtrace.learning import DoubtedLabel
from slabtrace.records import Container, Record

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
    with reaching(), client.redis.pipeline() as pipe:
        seen = (name.decode() for name in client.redis.zrange(indexing.STAGES, 0, _MOST_STAGES - 1))
        names = list(known | dict.fromkeys(seen))
        for name in names:
            pipe.zcard(indexing.stage(name)).zrevrange(indexing.stage(name), 0, count - 1)
        replies = pipe.execute()
    return [
        Stage(name, pieces, client.records_of(texts(ids)))
        for name, pieces, ids in zip(names, replies[::2], replies[1::2], strict=True)
        if pieces or name in known
    ]


def review(client: Client, start: int = 0, count: int = 50) -> Queue:
    """The slabs whose variety a person should settle. Oldest first, so that news shifts none."""
    total, ids = _page(client, indexing.REVIEW, start, count, newest_first=False)
    return Queue(total, client.records_of(ids))


def other_doubts(client: Client) -> list[DoubtedLabel]:
    """The doubted labels of slabs that are not in the review queue anyway."""
    if not (doubts := client.doubts()):
        return []
    with reaching():
        queued = client.redis.zmscore(indexing.REVIEW, [doubt.slab for doubt in doubts])
    return [doubt for doubt, since in zip(doubts, queued, strict=True) if since is None]


def review_count(client: Client) -> int:
    with reaching():
        return int(client.redis.zcard(indexing.REVIEW))


def at_stage(client: Client, name: str, start: int = 0, count: int = 50) -> Queue:
    """The stock at one stage, newest first."""
    total, ids = _page(client, indexing.stage(name), start, count)
    return Queue(total, client.records_of(ids))


def alerts(client: Client, start: int = 0, count: int = 50) -> Alerts:
    total_slabs, slabs = _page(client, indexing.SLAB_ALERTS, start, count)
    total_crates, crates = _page(client, indexing.CRATE_ALERTS, start, count)
    containers = [client.container(id_) for id_ in crates]
    return Alerts(total_slabs, total_crates, client.records_of(slabs), containers)


def search(client: Client, text: str, count: int = 50) -> Hits:
    """The IDs that start with `text`: as typed first, then in capitals or small letters."""
    bare = unicodedata.normalize("NFC", text.strip())
    starts = [s.encode() for s in dict.fromkeys((text, bare, bare.upper(), bare.lower()))]
    with reaching(), client.redis.pipeline(transaction=False) as pipe:
        for start in starts:
            for key in (keys.ALL, indexing.CONTAINERS):
                pipe.zrangebylex(key, b"[" + start, b"(" + start + b"\xff", 0, count)
        replies = pipe.execute()
    slabs, crates = (
        texts(dict.fromkeys(id_ for ids in replies[side::2] for id_ in ids))[:count]
        for side in (0, 1)
    )
    return Hits(client.records_of(slabs), [client.container(id_) for id_ in crates])


def texts(members: Iterable[bytes]) -> list[str]:
    return [member.decode() for member in members]


def _page(
    client: Client, key: str, start: int, count: int, *, newest_first: bool = True
) -> tuple[int, list[str]]:
    with reaching(), client.redis.pipeline() as pipe:
        total, ids = pipe.zcard(key).zrange(key, start, start + count - 1, newest_first).execute()
    return total, texts(ids)
