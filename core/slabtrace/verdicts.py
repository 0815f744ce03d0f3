"""Scores of single measurements, and verdicts on several together."""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct

Measurement = Literal["reading", "photo"]

_SETTLING_ADVICE: dict[Measurement | None, str] = {
    "reading": "A colour reading of another spot is most likely to settle it.",
    "photo": "A close, evenly lit photo is most likely to settle it.",
    None: "More measurements are unlikely to settle it: compare it with confirmed stone.",
}


class Score(Struct, array_like=True, frozen=True, omit_defaults=True):
    """What the model with version `model` made of one measurement.

    Only fusion reads `evidence`. It is empty where `unscored` gives the reason for no score.
    `advice` marks a poor photo, and says how to take a better one.
    """

    model: str
    evidence: bytes = b""
    unscored: str | None = None
    advice: str | None = None


class Rank(Struct, frozen=True):
    variety: str
    probability: float


class Verdict(Struct, kw_only=True):
    """What the measurements of one stone say together.

    `ranking` is best first, and empty where nothing was scored. `plausible` lists the varieties
    that the measurements do not rule out, and is None where they are too weak to rule out any.
    `enough` says that more spectra would not change the verdict.

    `shortlist` is the fewest varieties, best first, that hold the true one 95% of the time. It is
    the one variety of an identified stone, and empty where nothing was scored or the stone is
    unknown. `settle_with` is the measurement most likely to settle an uncertain verdict, and None
    where only a person can. `typical` is False for stone unlike the training examples: its
    probabilities then mean nothing, and no interface shows them.
    """

    status: Literal["identified", "uncertain", "unknown"] = "uncertain"
    ranking: list[Rank] = []
    plausible: list[str] | None = None
    enough: bool = False
    reasons: list[str] = []
    shortlist: list[str] = []
    settle_with: Measurement | None = None
    typical: bool = True

    @property
    def best(self) -> str | None:
        return self.ranking[0].variety if self.ranking else None

    @property
    def confidence(self) -> float | None:
        return self.ranking[0].probability if self.ranking else None

    @property
    def variety(self) -> str | None:
        """The best variety, but only where it is sure."""
        return self.best if self.status == "identified" else None


def either(varieties: Sequence[str], most: int = 4) -> str:
    """A shortlist in words.

    >>> either(["Rosa Beta", "Rosa Porriño"]), either("ABC"), either("ABCDEF")
    ('Rosa Beta or Rosa Porriño', 'A, B or C', 'A, B, C or 3 others')
    """
    names = list(varieties)
    if len(names) > most:
        names[most - 1 :] = [f"{len(names) - most + 1} others"]
    return " or ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def settling_advice(measurement: Measurement | None) -> str:
    """What an operator should do about an uncertain verdict, given its `settle_with`."""
    return _SETTLING_ADVICE[measurement]


def hides_probabilities(result: Any) -> bool:
    """Whether the stone of a record or a verdict is too unusual for its probabilities to hold."""
    return is_novel(result) or not getattr(result, "typical", True)


def is_novel(result: Any) -> bool:
    """Whether the stone of a record or a verdict resembles no variety that the model knows.

    Its probabilities only compare varieties that it is not, so no interface shows them.
    """
    alerts = getattr(result, "alerts", ())
    return result.status == "unknown" or any(alert.kind == "unknown_stone" for alert in alerts)
