"""The model card: a model's varieties, thresholds and scores, without its weights."""

from functools import cached_property
from typing import Literal

from msgspec import Struct, field

Kind = Literal["spectra", "frames"]

# No model names a variety at a lower probability.
MIN_SURE = 0.8


class Thresholds(Struct, frozen=True, kw_only=True):
    """What a verdict from at least `readings` distinct measurements of a stone must reach.

    Attributes:
        sure: The probability from which a variety is named. None: held-out results support no name.
        shortlist: The probability from which a variety is on the shortlist.
        ruled_out: The probability below which a variety is ruled out. None: none ever is.
        familiar: The novelty above which a stone is not typical, and gets no name.
        unknown: The novelty above which it resembles nothing known.
        floors: By the index of the best variety and of a look-alike, the latter's lowest log odds.
        withheld: The indices of varieties that are never named. Only format 1 has any.
    """

    readings: int = 1
    sure: float | None = None
    shortlist: float = 0.01
    ruled_out: float | None = None
    familiar: float
    unknown: float
    floors: dict[int, dict[int, float]] = {}
    withheld: list[int] = []


class Calibration(Struct, frozen=True, kw_only=True):
    """How the readings of one stone add up.

    `correlation` is the share of a reading's error that all readings of its stone have in common.
    Readings that scatter less than `scatter` (nats squared) count as repeats at one spot.
    """

    correlation: float = 1.0
    scatter: float = 0.0
    thresholds: list[Thresholds] = field(name="bars")


class HeldOut(Struct, frozen=True, kw_only=True):
    """How single measurements fared whose specimen was kept out of training.

    `right` is a share of those identified, and `strangers_named` of varieties kept out of
    training. `shortlisted` is the share whose shortlist held the truth.
    """

    tested: int = 0
    accuracy: float | None = None
    identified: float = 0.0
    right: float | None = None
    shortlisted: float | None = None
    shortlist_length: float | None = None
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
