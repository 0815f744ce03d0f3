"""Blocks, the slabs sawn from them, and the pieces cut from those. Each follows from its seed."""

from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import numpy as np

from slabtrace_edge.simulator.minerals import Floats, Mineral
from slabtrace_edge.simulator.mosaic import SLAB_MM, Mosaic, mosaic, palette
from slabtrace_edge.simulator.randomness import Field, seeded_rng, smooth_noise
from slabtrace_edge.simulator.varieties import COMPOSITIONS, Composition

THICKNESS_MM = 20
PIT_MM = 2
_PITCH_MM = 256
_KERF_MM = 4


@dataclass(frozen=True)
class Block:
    """A block from the quarry. No two have quite the same minerals, shade or grain.

    `variation` scales how far it may lie from its variety, and `slab_mm` is its slabs' size.
    """

    variety: str
    seed: int | str
    # A block's repr seeds its stone, so these two leave the random draws as they are.
    variation: float = field(default=1, repr=False)
    slab_mm: tuple[int, int] = field(default=SLAB_MM, repr=False)

    @cached_property
    def recipe(self) -> Composition:
        rng = seeded_rng("block", self)
        usual = COMPOSITIONS[self.variety]

        def varied(value: float, spread: float) -> float:
            return value * float(np.exp(rng.normal(0, spread * self.variation)))

        shade = varied(1, 0.035)
        iron = rng.normal(0, 0.004 * self.variation)

        def mineral(m: Mineral) -> Mineral:
            return m._replace(
                albedo=shade * varied(m.albedo, 0.02),
                charge_transfer=varied(m.charge_transfer, 0.08),
                hematite=varied(m.hematite, 0.04),
                ferrous_iron=varied(m.ferrous_iron, 0.05) + iron,
            )

        return replace(
            usual,
            grain_mm=varied(usual.grain_mm, 0.04),
            grains=tuple((mineral(m), varied(share, 0.06)) for m, share in usual.grains),
            mica_share=varied(usual.mica_share, 0.08),
            rust=varied(usual.rust, 0.08),
        )

    @cached_property
    def palette(self) -> Floats:
        return palette(self.recipe)

    def slab(self, position: int = 0, finish: str = "polished") -> "Stone":
        """Slabs whose positions differ by 1 lay side by side in the block."""
        return Stone(self, position, finish, size_mm=self.slab_mm)


@dataclass(frozen=True)
class Stone:
    """A slab, or a rectangle of it. `corner_mm` is measured from the slab's top left."""

    block: Block
    position: int
    finish: str
    corner_mm: tuple[int, int] = (0, 0)
    size_mm: tuple[int, int] = SLAB_MM

    @property
    def is_slab(self) -> bool:
        return self.size_mm == self.block.slab_mm

    @property
    def centre_mm(self) -> tuple[float, float]:
        """Also its place in the pixels of the slab's photo, which has 1 mm a pixel."""
        (left, top), (length, width) = self.corner_mm, self.size_mm
        return left + (length - 1) / 2, top + (width - 1) / 2

    @property
    def face(self) -> Mosaic:
        return _slab_face(self.block, self.position)[self._window]

    @property
    def pits(self) -> Field:
        """The heights of a rough face, with a deviation near 1. A piece keeps its slab's."""
        rng = seeded_rng("pits", self.block, self.position)
        return smooth_noise(rng, self.block.slab_mm[::-1], PIT_MM)[self._window]

    @property
    def _window(self) -> tuple[slice, slice]:
        (left, top), (length, width) = self.corner_mm, self.size_mm
        return slice(top, top + width), slice(left, left + length)

    def pieces(self) -> list["Stone"]:
        """The square tiles that the saw makes of a slab: six, at the usual size."""
        side = _PITCH_MM - _KERF_MM
        return [
            replace(self, corner_mm=(left, top), size_mm=(side, side))
            for top in range(0, self.size_mm[1] - side, _PITCH_MM)
            for left in range(0, self.size_mm[0] - side, _PITCH_MM)
        ]


@lru_cache(maxsize=8)
def _slab_face(block: Block, position: int) -> Mosaic:
    return mosaic(block.recipe, block, position, block.slab_mm[::-1])
