"""How much labelled data the plant has, and which slabs a retraining draws. No scan is needed."""

from msgspec import Struct

from slabtrace.connection import Redis
from slabtrace.labelled import CHANGES, shelf_key

# One or two slabs may be a misspelling, and leave nothing to test on.
FEWEST_SLABS = 3


class Shelf(Struct, frozen=True):
    """One variety's labelled measurements of one kind. `changes` counts all that came or went."""

    name: str
    slabs: int
    changes: int

    @property
    def kind(self) -> str:
        return self.name.partition(":")[0]

    @property
    def variety(self) -> str:
        return self.name.partition(":")[2]


def read_shelves(redis: Redis) -> list[Shelf]:
    changes = sorted((name.decode(), int(count)) for name, count in redis.hgetall(CHANGES).items())
    with redis.pipeline(transaction=False) as pipe:
        for name, _ in changes:
            pipe.zcard(shelf_key(name))
        sizes = pipe.execute()
    return [Shelf(name, size, count) for (name, count), size in zip(changes, sizes, strict=True)]


def learnable(shelves: list[Shelf]) -> list[Shelf]:
    """Those with enough slabs, of the kinds that have at least two such."""
    stocked = [shelf for shelf in shelves if shelf.slabs >= FEWEST_SLABS]
    kinds = [shelf.kind for shelf in stocked]
    return [shelf for shelf in stocked if kinds.count(shelf.kind) > 1]


def draw(redis: Redis, shelf: Shelf, most: int) -> list[str]:
    with redis.pipeline(transaction=False) as pipe:
        for rank in ranks(shelf.slabs, most):
            pipe.zrange(shelf_key(shelf.name), rank, rank)
        return [id_.decode() for found in pipe.execute() for id_ in found]


def ranks(size: int, most: int) -> list[int]:
    """At most `most` places in a row of `size`: the newest, and the rest evenly spaced.

    The spacing is a power of two, so a growing shelf gives mostly the same old slabs again.

    >>> ranks(3, 9), ranks(100, 9)
    ([0, 1, 2], [0, 32, 64, 96, 97, 98, 99])
    """
    older, step = max(0, size - most // 3), 1
    while len(range(0, older, step)) > most - most // 3:
        step *= 2
    return [*range(0, older, step), *range(older, size)]
