"""A slab's history and family, as `slabtrace trace` gives them."""

from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct

from slabtrace.records import Lab, Record
from slabtrace.storage.facts import Fact, Reading


class Step(Struct, kw_only=True):
    """One message in a history. `details` has the fields of its kind."""

    time: datetime
    kind: str
    station: str
    id: str
    digest: str
    stage: str | None
    details: dict[str, Any]
    retracted: bool
    lab: Lab | None
    unscored: str | None

    @classmethod
    def of(cls, fact: Fact) -> "Step":
        message = fact.message
        details = msgspec.to_builtins(message)
        for common in ("kind", "id", "time", "stage", "grid", "values"):
            details.pop(common, None)
        if isinstance(message, Reading):
            details["wavelengths_nm"] = message.wavelengths_nm
            details["reflectance"] = message.reflectance
        return cls(
            time=fact.time,
            kind=message.kind,
            station=fact.station,
            id=message.id,
            digest=fact.digest.hex(),
            stage=message.stage,
            details=details,
            retracted=fact.retracted,
            lab=fact.lab,
            unscored=fact.score.unscored if fact.score else None,
        )


class Trace(Struct, kw_only=True):
    """`ancestors` go from the parent to the block; `pieces` has every descendant, parents first."""

    id: str
    record: Record
    history: list[Step]
    ancestors: list[Record]
    pieces: list[Record]
