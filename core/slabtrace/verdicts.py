"""What a model says of one measurement, and of several together."""

from typing import Any, Literal

from msgspec import Struct


class Score(Struct, array_like=True, frozen=True, omit_defaults=True):
    """What the model with version `model` made of one measurement.

    Only fusion reads `evidence`. It is empty where `unscored` gives the reason for no score.
    """

    model: str
    evidence: bytes = b""
    unscored: str | None = None


class Rank(Struct, frozen=True):
    variety: str
    probability: float


class Verdict(Struct, kw_only=True):
    """What the measurements of one stone say together.

    `ranking` is best first, and empty where nothing was scored. `plausible` lists the varieties
    that the measurements do not rule out, and is None where they are too weak to rule out any.
    `enough` says that more spectra would not change the verdict.
    """

    status: Literal["identified", "uncertain", "unknown"] = "uncertain"
    ranking: list[Rank] = []
    plausible: list[str] | None = None
    enough: bool = False
    reasons: list[str] = []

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


def is_novel(result: Any) -> bool:
    """Whether the stone of a record or a verdict resembles no variety that the model knows.

    Its probabilities only compare varieties that it is not, so no interface shows them.
    """
    alerts = getattr(result, "alerts", ())
    return result.status == "unknown" or any(alert.kind == "unknown_stone" for alert in alerts)
