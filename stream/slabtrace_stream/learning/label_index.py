"""Reads the index of labelled slabs, and draws a retraining's sample from it."""

from msgspec import Struct

from slabtrace.storage import keys
from slabtrace.storage.connection import Redis
from slabtrace.storage.label_index import class_key

# One or two slabs may be a misspelling, and leave nothing to test on.
FEWEST_SLABS = 3


class LabelledClass(Struct, frozen=True):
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


def read_classes(redis: Redis) -> list[LabelledClass]:
    changes = sorted(
        (name.decode(), int(count)) for name, count in redis.hgetall(keys.LABEL_CHANGES).items()
    )
    with redis.pipeline(transaction=False) as pipe:
        for name, _ in changes:
            pipe.zcard(class_key(name))
        sizes = pipe.execute()
    return [
        LabelledClass(name, size, count) for (name, count), size in zip(changes, sizes, strict=True)
    ]


def learnable(classes: list[LabelledClass]) -> list[LabelledClass]:
    """Those with enough slabs, of the kinds that have at least two such."""
    large = [labelled_class for labelled_class in classes if labelled_class.slabs >= FEWEST_SLABS]
    kinds = [labelled_class.kind for labelled_class in large]
    return [labelled_class for labelled_class in large if kinds.count(labelled_class.kind) > 1]


def draw(redis: Redis, labelled_class: LabelledClass, most: int) -> list[str]:
    with redis.pipeline(transaction=False) as pipe:
        for rank in ranks(labelled_class.slabs, most):
            pipe.zrange(class_key(labelled_class.name), rank, rank)
        return [id_.decode() for found in pipe.execute() for id_ in found]


def ranks(size: int, most: int) -> list[int]:
    """At most `most` places in a row of `size`: the newest, and the rest evenly spaced.

    The spacing is a power of two, so a growing class gives mostly the same old slabs again.

    >>> ranks(3, 9), ranks(100, 9)
    ([0, 1, 2], [0, 32, 64, 96, 97, 98, 99])
    """
    older, step = max(0, size - most // 3), 1
    while len(range(0, older, step)) > most - most // 3:
        step *= 2
    return [*range(0, older, step), *range(older, size)]
