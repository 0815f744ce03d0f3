"""What happens to the stone, day by day: sawing, scanning, cutting, storage, shipping, returns."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from itertools import count

from slabtrace.messages import (
    Cut,
    Describe,
    Label,
    Message,
    Move,
    Pack,
    Return,
    Ship,
    Spectrum,
    Stamp,
)
from slabtrace_edge.simulator import instruments
from slabtrace_edge.simulator.randomness import seeded_rng
from slabtrace_edge.simulator.script import ScriptStep, frame_step, spectrum_step
from slabtrace_edge.simulator.stone import THICKNESS_MM, Block, Stone
from slabtrace_edge.simulator.varieties import CLOSE_LOOK_ALIKES, COMPOSITIONS, LOOK_ALIKES, NAMES

WORKING_DAYS = 250
SLABS_A_BUNDLE = 10
NEW_VARIETY = CLOSE_LOOK_ALIKES["Wheat Gold"].name
VARIETIES = (*NAMES, *(each.name for each in CLOSE_LOOK_ALIKES.values()))

_FIRST_DAY = datetime(2025, 1, 6, 6, tzinfo=UTC)
_SAW = "Bridge saw"
_KERF_MM = 4
_REUSE_AFTER_DAYS = 120
_ALIKE = [
    (*group, *(r.name for n, r in CLOSE_LOOK_ALIKES.items() if n in group)) for group in LOOK_ALIKES
]

Work = tuple[ScriptStep, list[str]]
"""A message as it is meant, and the stones that it is about."""


@dataclass(frozen=True, kw_only=True)
class YearPlan:
    """The shares are of slabs, but `cut_bundles` and `returns` are of bundles and loads.

    The yard opens with, and keeps, `stock_days` of production. NEW_VARIETY first comes in mid-year.
    """

    slabs: int = 50_000
    seed: int = 0
    days: int = WORKING_DAYS
    stock_days: int = 20
    slabs_a_block: int = 50
    readings_a_slab: int = 4
    photos: float = 0.002
    block_variation: float = 1.5
    wrong_codes: float = 0.02
    missing_codes: float = 0.03
    reused_block_numbers: float = 0.02
    cut_bundles: float = 0.2
    remnants: float = 0.3
    returns: float = 0.01


@dataclass
class TrueStone:
    """`coded_as` is the variety that its slab's edge code, or the opening list, stands for."""

    id: str
    block_id: str
    variety: str
    coded_as: str | None
    size_mm: tuple[int, int]
    face: Stone | None = None

    @property
    def area_m2(self) -> float:
        return self.size_mm[0] * self.size_mm[1] / 1e6


@dataclass
class TrueLoad:
    container: str
    stones: list[TrueStone]
    location: str = ""
    is_cut: bool = False

    @property
    def ids(self) -> list[str]:
        return [stone.id for stone in self.stones]


@dataclass
class Year:
    """`stock` is the truth about the yard. `shipped` has the loads that left on the last day."""

    plan: YearPlan
    stock: dict[str, TrueStone] = field(default_factory=dict)
    stones: dict[str, TrueStone] = field(default_factory=dict)
    shipped: list[TrueLoad] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._rng = seeded_rng("year", self.plan.seed)
        self._numbers = count(1)
        self._yard: deque[TrueLoad] = deque()
        self._free_frames: deque[str] = deque()
        self._block_numbers: deque[tuple[int, str]] = deque()
        self._sawn = self._day = 0
        self.now = _FIRST_DAY

    def opening_list(self) -> str:
        """The yard on the first morning, as the CSV file that its office keeps."""
        rows = ["Block,Slab,Variety,Length mm,Width mm,Thickness mm,Finish,Bundle,Location"]
        while len(self.stock) < self.plan.slabs * self.plan.stock_days / self.plan.days:
            for load in self._bundles(self._new_block()):
                rows += [
                    f"{s.block_id},{s.id},{s.coded_as or ''},{s.size_mm[0]},{s.size_mm[1]},"
                    f"{THICKNESS_MM},polished,{load.container},{load.location}"
                    for s in load.stones
                ]
        return "\n".join(rows)

    def day(self, day: int) -> Iterator[Work]:
        """The gate and the bridge saw take the oldest bundles, and the gang saw replaces them."""
        self._day, self.shipped = day, []
        self.now = _FIRST_DAY + timedelta(days=day // 5 * 7 + day % 5)
        due = self.plan.slabs * (day + 1) // self.plan.days
        blocks = -((self._sawn - due) // self.plan.slabs_a_block)
        for _ in range(blocks * self.plan.slabs_a_block // SLABS_A_BUNDLE):
            while self._yard[0].is_cut:
                yield from self._ship(self._yard.popleft())
            is_cut = self._rng.random() < self.plan.cut_bundles
            yield from (self._cut if is_cut else self._ship)(self._yard.popleft())
        for _ in range(blocks):
            self._sawn += self.plan.slabs_a_block
            yield from self._saw(self._new_block())

    def _new_block(self) -> list[TrueStone]:
        rng, plan = self._rng, self.plan
        is_early = self._day < plan.days // 2
        variety = str(rng.choice([v for v in VARIETIES if not (is_early and v == NEW_VARIETY)]))
        seed = f"{plan.seed}-{next(self._numbers)}"
        size = int(rng.integers(240, 331)) * 10, int(rng.integers(140, 201)) * 10
        block = Block(variety, seed, plan.block_variation, size)
        id_, first = self._block_id(f"B{seed}")
        slabs = [
            TrueStone(
                f"{id_}/{first + n:02}", id_, variety, self._painted(variety), size, block.slab(n)
            )
            for n in range(plan.slabs_a_block)
        ]
        for slab in slabs:
            self.stock[slab.id] = self.stones[slab.id] = slab
        return slabs

    def _block_id(self, fresh: str) -> tuple[str, int]:
        """Its number and its first slab's. Under a reused number, the slabs' numbers continue."""
        if self._block_numbers and self._rng.random() < self.plan.reused_block_numbers:
            day, oldest = self._block_numbers[0]
            if self._day - day > _REUSE_AFTER_DAYS:
                self._block_numbers.popleft()
                return oldest, self.plan.slabs_a_block + 1
        self._block_numbers.append((self._day, fresh))
        return fresh, 1

    def _painted(self, variety: str) -> str | None:
        """A painter who errs takes a look-alike's code half of the time, where there is one."""
        draw = self._rng.random()
        if draw >= self.plan.missing_codes + self.plan.wrong_codes:
            return variety
        if draw < self.plan.missing_codes:
            return None
        alike = next((group for group in _ALIKE if variety in group), NAMES)
        among = alike if self._rng.random() < 0.5 else NAMES
        return str(self._rng.choice([name for name in among if name not in (variety, NEW_VARIETY)]))

    def _saw(self, slabs: list[TrueStone]) -> Iterator[Work]:
        ids = [slab.id for slab in slabs]
        yield _work("gang-saw", Cut(**self._stamp(), slab=slabs[0].block_id, pieces=ids), ids)
        for slab in slabs:
            yield from self._scan(slab)
        for load in self._bundles(slabs):
            yield from self._store(load)

    def _scan(self, slab: TrueStone) -> Iterator[Work]:
        assert slab.face
        station, size = f"scanner-{self._rng.integers(1, 3)}", (*slab.size_mm, THICKNESS_MM)
        described: Message = Describe(
            **self._stamp(), slab=slab.id, size_mm=size, finish="polished"
        )
        yield _work(station, described, [slab.id])
        if slab.coded_as:
            code = COMPOSITIONS[slab.coded_as].colour_code
            yield _work(station, Label(**self._stamp(), slab=slab.id, colour_code=code), [slab.id])
        # A spot is 8 mm across, so a small face from the same part of the block serves for it.
        sample = replace(slab.face.block, slab_mm=(384, 256)).slab(slab.face.position // 25 * 25)
        error = instruments.instrument_error(station, self._day)
        for _ in range(self.plan.readings_a_slab):
            step = spectrum_step(station, self._stamp(), slab.id, sample)
            assert isinstance(step.message, Spectrum)
            step.message.reflectance = (step.message.reflectance * error).round(4).tolist()
            yield step, [slab.id]
        if self._rng.random() < self.plan.photos:
            yield frame_step(station, self._stamp(), slab.id, slab.face), [slab.id]

    def _bundles(self, slabs: list[TrueStone]) -> Iterator[TrueLoad]:
        """On the A-frames that have been empty longest."""
        for start in range(0, len(slabs), SLABS_A_BUNDLE):
            frame = (
                self._free_frames.popleft() if self._free_frames else f"AF-{next(self._numbers)}"
            )
            yield self._in_yard(TrueLoad(frame, slabs[start : start + SLABS_A_BUNDLE]))

    def _in_yard(self, load: TrueLoad) -> TrueLoad:
        load.location = f"Yard {self._rng.choice(list('ABCD'))}{self._rng.integers(1, 10)}"
        self._yard.append(load)
        return load

    def _store(self, load: TrueLoad) -> Iterator[Work]:
        pack = Pack(**self._stamp(), container=load.container, slabs=load.ids)
        yield _work("packing", pack, load.ids)
        move = Move(**self._stamp(), container=load.container, location=load.location)
        yield _work("yard", move, load.ids)

    def _cut(self, bundle: TrueLoad) -> Iterator[Work]:
        """Each slab into three strips. Where the last is a remnant, it keeps the slab's ID."""
        pieces = []
        for slab in bundle.stones:
            yield _work("yard", Move(**self._stamp(), slab=slab.id, location=_SAW), [slab.id])
            last = slab.id if self._rng.random() < self.plan.remnants else f"{slab.id}.3"
            ids, size = (
                [f"{slab.id}.1", f"{slab.id}.2", last],
                (slab.size_mm[0] // 3 - _KERF_MM, slab.size_mm[1]),
            )
            del self.stock[slab.id]
            for id_ in ids:
                self.stock[id_] = self.stones[id_] = replace(slab, id=id_, size_mm=size, face=None)
                pieces.append(self.stock[id_])
            cut = Cut(**self._stamp(), slab=slab.id, pieces=ids, size_mm=[*size, THICKNESS_MM])
            yield _work("bridge-saw", cut, [slab.id, *ids])
        self._free_frames.append(bundle.container)
        yield from self._store(
            self._in_yard(TrueLoad(f"C-{next(self._numbers)}", pieces, is_cut=True))
        )

    def _ship(self, load: TrueLoad) -> Iterator[Work]:
        order = f"Order {next(self._numbers)}"
        yield _work("gate", Ship(**self._stamp(), container=load.container, order=order), load.ids)
        if self._rng.random() < self.plan.returns:
            yield _work("gate", Return(**self._stamp(), container=load.container), load.ids)
            move = Move(
                **self._stamp(), container=load.container, location=self._in_yard(load).location
            )
            yield _work("yard", move, load.ids)
            return
        self.shipped.append(load)
        for id_ in load.ids:
            del self.stock[id_]
        if not load.is_cut:
            self._free_frames.append(load.container)

    def _stamp(self) -> Stamp:
        self.now += timedelta(seconds=10)
        return Stamp(id=str(next(self._numbers)), time=self.now)


def _work(station: str, message: Message, ids: list[str]) -> Work:
    return ScriptStep(station, message), ids
