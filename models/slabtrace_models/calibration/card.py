"""A model's card: all that fusion and people need to know of it, without its weights."""

from functools import cached_property
from typing import Literal

from msgspec import Struct

Kind = Literal["spectra", "frames"]


class Thresholds(Struct, frozen=True, kw_only=True):
    """What a verdict from at least `readings` independent looks at a stone must clear.

    A variety is named from probability `sure`, and ruled out below `ruled_out`; None means that
    the held-out results support no such claim. Strangeness above `familiar` forbids a name, and
    above `unknown` the stone resembles nothing known. The varieties at the indices `withheld` are
    never named: they have too few specimens to show that their held-out errors were rare.
    """

    readings: int = 1
    sure: float | None = None
    ruled_out: float | None = None
    familiar: float
    unknown: float
    withheld: list[int] = []


class Calibration(Struct, frozen=True, kw_only=True):
    """How the readings of one stone add up.

    `correlation` is the share of a reading's error that all readings of its stone have in common.
    Readings that scatter less than `scatter` (nats squared) count as looks at one spot.
    """

    correlation: float = 1.0
    scatter: float = 0.0
    bars: list[Thresholds]


class HeldOut(Struct, frozen=True, kw_only=True):
    """How single measurements fared whose specimen was kept out of training. All are shares.

    `right` is of those identified; `strangers_named` is of varieties kept out of training.
    """

    tested: int = 0
    accuracy: float | None = None
    identified: float = 0.0
    right: float | None = None
    strangers_named: float | None = None


class SurfaceCondition(Struct, frozen=True, kw_only=True):
    """A state of the face (None: finish unstated), and the varieties never seen in it."""

    finish: str | None
    wet: bool
    unseen: list[str] = []


class KindCard(Struct, frozen=True, kw_only=True):
    """What a model knows of spectra, or of frames. Evidence follows the order of `varieties`."""

    method: str
    varieties: list[str]
    examples: int
    specimens: int
    conditions: list[SurfaceCondition]
    calibration: Calibration
    held_out: HeldOut
    specular: str | None = None
    range_nm: tuple[float, float] | None = None


class Joint(Struct, frozen=True, kw_only=True):
    """For both kinds together: the weight of their summed evidence, and `Thresholds.ruled_out`."""

    weight: float
    ruled_out: float


class Card(Struct, frozen=True, kw_only=True, dict=True):
    """`advice` says where the data cannot support a sure verdict, and what would help."""

    version: str
    varieties: list[str]
    spectra: KindCard | None = None
    frames: KindCard | None = None
    joint: Joint | None = None
    advice: list[str] = []

    @cached_property
    def kinds(self) -> dict[Kind, KindCard]:
        both: dict[Kind, KindCard | None] = {"spectra": self.spectra, "frames": self.frames}
        return {kind: card for kind, card in both.items() if card is not None}
