"""The labelled slabs of one retraining. Their number is limited, whatever the plant's size."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import NamedTuple

from slabtrace.errors import SlabtraceError
from slabtrace.storage import keys
from slabtrace.storage.connection import Redis
from slabtrace.storage.dossiers import DOSSIER, Dossier
from slabtrace.storage.facts import Fact, Photo, Reading
from slabtrace.storage.file_store import FileStore
from slabtrace.storage.label_index import block_of, measurements_of
from slabtrace_models.data.samples import Curve, Picture
from slabtrace_models.spectra.grid import Grid, resample
from slabtrace_stream.learning.label_index import LabelledClass, draw
from slabtrace_stream.pipeline.scoring import picture_of


class SampleLimits(NamedTuple):
    """For all varieties together. Each still gets `slabs_each`, however many there are."""

    slabs: int
    measurements: int
    slabs_each: int


SAMPLE_LIMITS = {
    Reading.kind: SampleLimits(2400, 8000, 24),
    Photo.kind: SampleLimits(1200, 1600, 12),
}
# A reading may narrow the model's range to this share of the usual one, as 400-700 nm does 360-780.
NARROWEST = 0.7

_PAGE = 200
_log = logging.getLogger(__name__)


@dataclass(eq=False)
class LabelledStone:
    """A labelled slab or piece. `slab` is the one that it was cut from, or its own ID."""

    id: str
    variety: str
    block: str
    slab: str
    decided: bool = False
    own_code: bool = False
    curves: list[Curve] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)

    @property
    def kinds(self) -> list[str]:
        return [Reading.kind] * bool(self.curves) + [Photo.kind] * bool(self.pictures)


def gather(redis: Redis, store: FileStore, classes: list[LabelledClass]) -> list[LabelledStone]:
    """Measurements that no model could be trained on are left out, so one cannot stop the loop.

    A label that the live model disputes is left out too, until a person decides.
    """
    stones: dict[str, LabelledStone] = {}
    for kind, limits in SAMPLE_LIMITS.items():
        own = [labelled_class for labelled_class in classes if labelled_class.kind == kind]
        each = max(limits.slabs_each, limits.slabs // max(1, len(own)))
        drawn = {
            id_: labelled_class.variety
            for labelled_class in own
            for id_ in draw(redis, labelled_class, each)
        }
        most = max(1, limits.measurements // max(1, len(drawn)))
        for dossier in _dossiers(redis, list(drawn)):
            if dossier.record and dossier.record.status == "mismatch":
                continue
            stone = stones.setdefault(dossier.id, _stone(dossier, drawn[dossier.id]))
            facts = [f for f in measurements_of(dossier) if f.taught == stone.variety]
            for fact in sorted(_of_kind(facts, kind), key=lambda fact: fact.digest)[:most]:
                _add(stone, fact, store)
    _drop_odd_grids(list(stones.values()))
    return [stone for _, stone in sorted(stones.items()) if stone.kinds]


def without_pictures(stones: Sequence[LabelledStone]) -> list[LabelledStone]:
    return [replace(stone, pictures=[]) for stone in stones if stone.curves]


def _of_kind(facts: list[Fact], kind: str) -> Iterator[Fact]:
    return (fact for fact in facts if fact.message.kind == kind)


def _dossiers(redis: Redis, ids: list[str]) -> Iterator[Dossier]:
    rest = iter(ids)
    while page := list(islice(rest, _PAGE)):
        yield from map(DOSSIER.unpack, filter(None, redis.hmget(keys.DOSSIERS, page)))


def _stone(dossier: Dossier, variety: str) -> LabelledStone:
    block, parent = block_of(dossier), dossier.record and dossier.record.parent
    slab = parent if parent and parent != block else dossier.id
    own_code = bool(dossier.record and dossier.record.source == "declared")
    return LabelledStone(dossier.id, variety, block, slab, dossier.is_decided, own_code)


def _add(stone: LabelledStone, fact: Fact, store: FileStore) -> None:
    message = fact.message
    if isinstance(message, Reading):
        grid, values = message.wavelengths_nm, message.reflectance
        stone.curves.append(Curve(grid, values, message.specular, message.finish, message.wet))
    elif isinstance(message, Photo) and _is_whole(store, message):
        stone.pictures.append(picture_of(message, store))


def _is_whole(store: FileStore, photo: Photo) -> bool:
    try:
        store.get(photo.image)
    except SlabtraceError as error:
        _log.warning("A frame of %s is left out of training: %s", photo.slab, error)
        return False
    return True


def _drop_odd_grids(stones: list[LabelledStone]) -> None:
    """A model uses the range that all its readings cover, which one short reading would ruin."""
    by_grid: dict[Grid, list[Curve]] = defaultdict(list)
    for stone in stones:
        for curve in stone.curves:
            by_grid[tuple(curve.wavelengths_nm)].append(curve)
    if len(by_grid) < 2:
        return
    grids = sorted(by_grid, key=lambda grid: (len(by_grid[grid]), grid), reverse=True)
    usual = grids[0]
    low, high, kept = usual[0], usual[-1], [usual]
    for grid in grids[1:]:
        start, end = max(low, grid[0]), min(high, grid[-1])
        shared = tuple(nm for nm in usual if start <= nm <= end)
        wide = len(shared) > 1 and end - start >= NARROWEST * (usual[-1] - usual[0])
        if wide and not resample(shared, by_grid[grid][:1])[1]:
            low, high = start, end
            kept.append(grid)
    for stone in stones:
        stone.curves = [curve for curve in stone.curves if tuple(curve.wavelengths_nm) in kept]
