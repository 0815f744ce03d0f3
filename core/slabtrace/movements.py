"""When each stone came into stock, changed size and left, from its history.

The history is replayed to end in the record's own state and area, so that a report about the
present agrees with the stock.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from slabtrace import messages
from slabtrace.client import Client
from slabtrace.records import Record
from slabtrace.storage.dossiers import Dossier
from slabtrace.storage.facts import Fact, unretracted

Kind = Literal["received", "produced", "returned", "resized", "cut", "shipped", "scrapped"]

# The IDs of the messages that bring in a stock list start with this.
IMPORT_PREFIX = "import-"

_AT_ONCE = 500
_THICKEST_SLAB_MM = 300
_LEAVING = ("cut", "shipped", "scrapped")


class Movement(NamedTuple):
    """`area_m2` is the stone's after it; None for a block, or a stone with no size."""

    time: datetime
    kind: Kind
    area_m2: float | None = None
    order: str | None = None

    @property
    def leaves_stock(self) -> bool:
        return self.kind in _LEAVING


class StoneHistory(NamedTuple):
    """`movements` are in order, and the first is its arrival.

    A block that was first heard of in the cut that ended it was never `in_plant`.
    """

    record: Record
    movements: list[Movement]
    in_plant: bool

    def before(self, time: datetime) -> Movement | None:
        """The last movement before that time, if the stone was then in stock."""
        last = next((each for each in reversed(self.movements) if each.time < time), None)
        return None if last is None or last.leaves_stock else last


def histories(client: Client, ids: Sequence[str]) -> Iterator[StoneHistory]:
    """Of those of `ids` that are or were stones of their own."""
    for start in range(0, len(ids), _AT_ONCE):
        for dossier in client.dossiers_of(ids[start : start + _AT_ONCE]):
            record = dossier.record
            if record and record.is_stone and (facts := _facts(client, dossier)):
                movements = _movements(client, record, facts)
                yield StoneHistory(record, movements, not _ends(record, facts[0], movements[0]))


def _ends(record: Record, fact: Fact, last: Movement) -> bool:
    step = _step(record, fact, last)
    return step is not None and step.kind == "cut"


def _facts(client: Client, dossier: Dossier) -> list[Fact]:
    """With those under the IDs that it has lost. A retraction is nothing that happened to it."""
    standing = unretracted(dossier.history())
    facts = [fact for fact in standing if not isinstance(fact.message, messages.Retract)]
    if dossier.record and dossier.record.same_as:
        for former in client.dossiers_of([dossier.record.same_as]):
            facts = sorted(facts + _facts(client, former), key=Fact.order)
    return facts


def _movements(client: Client, record: Record, facts: list[Fact]) -> list[Movement]:
    # A stock list names the blocks of slabs that were sawn earlier, or elsewhere.
    cuts = (fact.message for fact in facts if isinstance(fact.message, messages.Cut))
    is_produced = record.parent and not any(cut.id.startswith(IMPORT_PREFIX) for cut in cuts)
    steps = [Movement(facts[0].time, "produced" if is_produced else "received")]
    for fact in facts:
        if step := _step(record, fact, steps[-1]):
            steps.append(step)
    if record.stock == steps[-1].leaves_stock:
        kind: Kind = "returned" if record.state == "in_stock" else record.state
        steps.append(Movement(facts[-1].time, kind, order=record.order))
    elif record.state == "shipped":
        steps[-1] = steps[-1]._replace(order=record.order)
    return _with_areas(record, facts, steps, _offcuts(client, record, facts))


def _step(record: Record, fact: Fact, last: Movement) -> Movement | None:
    message = fact.message
    if last.leaves_stock:
        is_back = isinstance(message, messages.Return) and last.kind != "cut"
        return Movement(fact.time, "returned", order=last.order) if is_back else None
    if isinstance(message, messages.Ship):
        return Movement(fact.time, "shipped", order=str(message.order or "") or None)
    if isinstance(message, messages.Scrap):
        return Movement(fact.time, "scrapped")
    if isinstance(message, messages.Cut) and message.slab in (record.id, record.same_as):
        if message.slab in message.pieces:
            return Movement(fact.time, "resized")
        if record.state == "cut":
            return Movement(fact.time, "cut")
    return None


def _offcuts(client: Client, record: Record, facts: list[Fact]) -> list[Movement]:
    """The arrivals of the pieces that were found by their grain, whose area came off its own."""
    if record.state == "cut" or not record.pieces:
        return []
    cuts = (fact.message for fact in facts if isinstance(fact.message, messages.Cut))
    declared = {piece for cut in cuts for piece in cut.pieces}
    found = histories(client, [piece for piece in record.pieces if piece not in declared])
    return [history.movements[0] for history in found]


def _with_areas(
    record: Record, facts: list[Fact], steps: list[Movement], offcuts: list[Movement]
) -> list[Movement]:
    """Works back from the present area. A corrected size counts for the past too."""
    area_m2 = record.area_m2
    if record.state == "cut":
        area_m2 = _stated_m2(record.id, facts, steps[-1].time) or face_m2(record.size_mm)
    losses = [each._replace(kind="resized") for each in offcuts if each.time > steps[0].time]
    if steps[-1].leaves_stock:
        losses = [each for each in losses if each.time < steps[-1].time]
    result = []
    for step in sorted(steps + losses, key=lambda each: each.time)[::-1]:
        result.append(step._replace(area_m2=area_m2))
        if step.area_m2 is not None and area_m2 is not None:
            area_m2 = round(area_m2 + step.area_m2, 4)
        elif step.kind == "resized":
            area_m2 = _stated_m2(record.id, facts, step.time) or area_m2
    return result[::-1]


def _stated_m2(id: str, facts: list[Fact], before: datetime) -> float | None:
    """By the last size that it was given before that time, or else by its last photo."""
    declared = photographed = None
    for fact in facts:
        message = fact.message
        if isinstance(message, messages.Cut) and id in message.pieces and fact.time < before:
            declared = message.sizes()[message.pieces.index(id)]
        elif isinstance(message, messages.Label | messages.Describe) and fact.time <= before:
            declared = message.size_mm or declared
        elif fact.geometry and fact.time <= before:
            photographed = fact.geometry.area_m2
    return face_m2(declared) if declared else photographed


def face_m2(size_mm: messages.SizeMm | None) -> float | None:
    """A block has no face to sell."""
    if size_mm is None or min(size_mm) > _THICKEST_SLAB_MM:
        return None
    return round(size_mm[0] * size_mm[1] / 1e6, 4)
