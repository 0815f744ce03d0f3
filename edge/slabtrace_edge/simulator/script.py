"""A seeded run of the plant: every message that its stations send, with the truth beside it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from slabtrace.messages import Cut, Frame, Label, Message, Move, Pack, Ship, Spectrum, Stamp
from slabtrace_edge.simulator import instruments
from slabtrace_edge.simulator.minerals import WAVELENGTHS_NM
from slabtrace_edge.simulator.randomness import seeded_rng
from slabtrace_edge.simulator.stone import THICKNESS_MM, Block, Stone
from slabtrace_edge.simulator.varieties import LOOK_ALIKES, NAMES, NEWCOMER, RECIPES

STAGES = {
    "gang-saw": "sawing",
    "scanner": "finishing",
    "bridge-saw": "cutting",
    "packing": "packaging",
    "yard": "storage",
    "gate": "shipping",
}

_START = datetime(2025, 1, 6, 6, tzinfo=UTC)
_SLAB_INTERVAL = timedelta(minutes=2)


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What a run holds. Runs with different seeds share no block, and no ID.

    `newcomer_blocks` is the share of blocks of the 17th variety, whose slabs have no code. Of
    the other slabs, `missing_codes` have none either, and `wrong_codes` of the rest a wrong one.
    Each block gets one of `finishes`. Each of `varieties` comes once before any comes again.
    """

    slabs: int
    seed: int = 0
    varieties: tuple[str, ...] = NAMES
    finishes: tuple[str, ...] = ("polished", "polished", "honed")
    slabs_a_block: int = 4
    readings_a_slab: int = 8
    readings_a_piece: int = 2
    newcomer_blocks: float = 0.04
    missing_codes: float = 0.10
    wrong_codes: float = 0.05
    unmarked_pieces: float = 1 / 3
    wet_pieces: float = 0.25
    shipped_crates: float = 0.25


class ScriptStep(NamedTuple):
    """One message. A frame has its JPEG in `image`."""

    station: str
    message: Message
    image: bytes | None = None


@dataclass(frozen=True)
class TruePiece:
    """The truth about a piece. No cut names an unmarked one: only its grain leads to its slab."""

    id: str
    stone: Stone
    marked: bool
    wet: bool


@dataclass(frozen=True)
class Slab:
    """The truth about a slab. `coded_as` is the variety that its edge code stands for."""

    id: str
    block_id: str
    stone: Stone
    coded_as: str | None
    pieces: list[TruePiece]
    crate: str
    location: str
    shipped: bool

    @property
    def variety(self) -> str:
        return self.stone.block.variety


class Script:
    """`slabs` is the truth, and iterating gives the messages. Photos are made when needed."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.slabs = list(islice(_slabs(plan), plan.slabs))

    def __iter__(self) -> Iterator[ScriptStep]:
        for number in range(len(self.slabs)):
            yield from self.steps(number)

    def steps(self, number: int) -> Iterator[ScriptStep]:
        """The way of `slabs[number]` from the gang saw to the yard, or out of the gate."""
        slab = self.slabs[number]
        start = _START + number * _SLAB_INTERVAL
        stamps = (Stamp(id=f"{slab.id}#{n}", time=start + timedelta(seconds=n)) for n in count())
        if slab.stone.position == 0:
            sawn = [s.id for s in self.slabs[number : number + self.plan.slabs_a_block]]
            yield _step("gang-saw", Cut(**next(stamps), slab=slab.block_id, pieces=sawn))
        yield from self._scanning(slab, stamps)
        yield from self._cutting(slab, stamps)
        pieces = [piece.id for piece in slab.pieces]
        yield _step("packing", Pack(**next(stamps), container=slab.crate, slabs=pieces))
        yield _step("yard", Move(**next(stamps), container=slab.crate, location=slab.location))
        if slab.shipped:
            order = f"Order {number + 1}"
            yield _step("gate", Ship(**next(stamps), container=slab.crate, order=order))

    def _scanning(self, slab: Slab, stamps: Iterator[Stamp]) -> Iterator[ScriptStep]:
        if slab.coded_as:
            label = Label(
                **next(stamps),
                slab=slab.id,
                colour_code=RECIPES[slab.coded_as].colour_code,
                finish=slab.stone.finish,
                size_mm=(*slab.stone.size_mm, THICKNESS_MM),
            )
            yield _step("scanner", label)
        yield frame_step("scanner", next(stamps), slab.id, slab.stone)
        for _ in range(self.plan.readings_a_slab):
            yield spectrum_step("scanner", next(stamps), slab.id, slab.stone)

    def _cutting(self, slab: Slab, stamps: Iterator[Stamp]) -> Iterator[ScriptStep]:
        if marked := [piece.id for piece in slab.pieces if piece.marked]:
            cut = Cut(
                **next(stamps),
                slab=slab.id,
                pieces=marked,
                size_mm=[*slab.pieces[0].stone.size_mm, THICKNESS_MM],
            )
            yield _step("bridge-saw", cut)
        for piece in (piece for piece in slab.pieces if not piece.marked):
            yield frame_step(
                "packing", next(stamps), piece.id, piece.stone, wet=piece.wet, unlabelled=True
            )
            for _ in range(self.plan.readings_a_piece):
                yield spectrum_step("packing", next(stamps), piece.id, piece.stone, wet=piece.wet)


def spectrum_step(
    station: str, stamp: Stamp, id: str, stone: Stone, *, wet: bool = False
) -> ScriptStep:
    reading = Spectrum(
        **stamp,
        slab=id,
        finish=stone.finish,
        wet=wet,
        specular=instruments.SPECULAR,
        wavelengths_nm=WAVELENGTHS_NM.tolist(),
        reflectance=instruments.spectrum(stone, stamp["id"], wet=wet).tolist(),
    )
    return _step(station, reading)


def frame_step(
    station: str,
    stamp: Stamp,
    id: str,
    stone: Stone,
    *,
    wet: bool = False,
    unlabelled: bool = False,
) -> ScriptStep:
    jpeg, scale = instruments.photo(stone, stamp["id"], wet=wet)
    frame = Frame(
        **stamp, slab=id, finish=stone.finish, wet=wet, mm_per_pixel=scale, unlabelled=unlabelled
    )
    return _step(station, frame, jpeg)


def _step(station: str, message: Message, image: bytes | None = None) -> ScriptStep:
    message.stage = STAGES.get(station)
    return ScriptStep(station, message, image)


def _slabs(plan: Plan) -> Iterator[Slab]:
    rng = seeded_rng("plant", plan.seed)
    rota = (str(name) for _ in count() for name in rng.permutation(plan.varieties))
    crates, strays = count(1), count(1)
    for number in count(1):
        new = rng.random() < plan.newcomer_blocks
        block_id = f"B{plan.seed}-{number:03}"
        block = Block(NEWCOMER.name if new else next(rota), block_id)
        finish = str(rng.choice(plan.finishes))
        for position in range(plan.slabs_a_block):
            id_, stone = f"{block_id}/{position + 1:02}", block.slab(position, finish)
            pieces = []
            for place, tile in enumerate(stone.pieces(), 1):
                marked = rng.random() >= plan.unmarked_pieces
                name = f"{id_}.{place}" if marked else f"U{plan.seed}-{next(strays):04}"
                pieces.append(TruePiece(name, tile, marked, wet=rng.random() < plan.wet_pieces))
            yield Slab(
                id=id_,
                block_id=block_id,
                stone=stone,
                coded_as=None if new else _painted(plan, rng, block.variety),
                pieces=pieces,
                crate=f"C{plan.seed}-{next(crates):03}",
                location=f"Yard {rng.choice(list('ABCD'))}{rng.integers(1, 10)}",
                shipped=rng.random() < plan.shipped_crates,
            )


def _painted(plan: Plan, rng: np.random.Generator, variety: str) -> str | None:
    """A painter who errs takes a look-alike's code half of the time, where there is one."""
    if rng.random() < plan.missing_codes:
        return None
    if rng.random() >= plan.wrong_codes:
        return variety
    alike = next((group for group in LOOK_ALIKES if variety in group), NAMES)
    among = alike if rng.random() < 0.5 else NAMES
    return str(rng.choice([name for name in among if name != variety]))
