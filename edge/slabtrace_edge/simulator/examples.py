"""Labelled examples to train on, from blocks that no script ever saws."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from slabtrace_edge.simulator import instruments
from slabtrace_edge.simulator.minerals import WAVELENGTHS_NM
from slabtrace_edge.simulator.stone import Block, Stone
from slabtrace_edge.simulator.varieties import NAMES
from slabtrace_models.data.samples import Curve, Example, Picture


def examples(
    varieties: Iterable[str] = NAMES,
    seeds: Sequence[int] = range(6),
    *,
    readings: int = 12,
    slab_photos: int = 1,
    piece_photos: int = 1,
    finishes: Sequence[str] = ("polished", "honed"),
) -> Iterator[Example]:
    """One dry slab of one block for each variety and seed. Blocks take `finishes` in turn."""
    for variety in varieties:
        for number, seed in enumerate(seeds):
            slab = Block(variety, seed).slab(finish=finishes[number % len(finishes)])
            pieces = slab.pieces()
            samples: list[Curve | Picture] = [
                *map(partial(curve, slab), range(readings)),
                *map(partial(picture, slab), range(slab_photos)),
                *(picture(pieces[shot % len(pieces)], shot) for shot in range(piece_photos)),
            ]
            for shot, sample in enumerate(samples):
                yield Example(sample, variety, f"block {seed}", f"{variety} {seed}-{shot}")


def curve(stone: Stone, shot: object = 0, *, wet: bool = False) -> Curve:
    reflectance = instruments.spectrum(stone, shot, wet=wet)
    return Curve(WAVELENGTHS_NM, reflectance, instruments.SPECULAR, stone.finish, wet)


def picture(stone: Stone, shot: object = 0, *, wet: bool = False) -> Picture:
    jpeg, mm_per_pixel = instruments.photo(stone, shot, wet=wet)
    return Picture(jpeg, finish=stone.finish, wet=wet, mm_per_pixel=mm_per_pixel)
