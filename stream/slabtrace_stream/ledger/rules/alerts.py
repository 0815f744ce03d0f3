"""A stone's alerts, and the flags on its messages."""

from collections.abc import Iterator
from datetime import datetime

from slabtrace.records import Alert, Flag, Record
from slabtrace.storage.dossiers import ContainerDossier, ContainerState, Dismissals, Dossier
from slabtrace.storage.facts import Fact, unretracted
from slabtrace_stream.ledger.rules import commitments, declarations
from slabtrace_stream.ledger.rules.dismissals import is_dismissed
from slabtrace_stream.ledger.rules.identity import is_unknown, unknown_id_alert
from slabtrace_stream.ledger.rules.inheritance import StoneState
from slabtrace_stream.ledger.store.spellings import Spellings

DOUBTFUL = ("mismatch", "uncertain", "unknown")
_ORDERS_NAMED = 20

# An alert that a person may dismiss, and when it arose.
_Dated = tuple[Alert, datetime]


def verdict_alerts(record: Record, *, is_novel: bool) -> Iterator[Alert]:
    """Only a decision or new evidence ends these."""
    if record.status == "mismatch":
        yield Alert("mismatch", record.reasons[0])
    elif is_novel and record.status != "confirmed":
        yield Alert("unknown_stone", "It resembles no variety that the model knows")


def identity_alerts(stone: StoneState) -> list[Alert]:
    return _unknown_id(stone.life.dossier, stone.facts, stone.dismissals)


def container_id_alerts(dossier: ContainerDossier, now: ContainerState) -> list[Alert]:
    return _unknown_id(dossier, dossier.facts, now.dismissals)


def _unknown_id(
    dossier: Dossier | ContainerDossier, facts: list[Fact], dismissals: Dismissals
) -> list[Alert]:
    """The same slip raises the alert again after it was dismissed."""
    own, likely = dossier.identity, dossier.likely
    if own is None or not is_unknown(own, likely):
        return []
    last = max((f.time for f in unretracted(facts) if f.message.kind != "dismiss"), default=None)
    if last is None or is_dismissed(dismissals, "unknown_id", last):
        return []
    return [unknown_id_alert(own, likely)]


def offcut_alert(stone: StoneState) -> Alert:
    assert stone.cut_from is not None
    parent, state = stone.cut_from.id, stone.cut_from.where.state
    why = "its own edges are not seen" if state == "in_stock" else f"that is recorded as {state}"
    text = f"Its grain is on {parent}, but {why}. Is it an offcut that stock lacks?"
    return Alert("possible_offcut", text, likely=parent)


def handling_alerts(
    stone: StoneState,
    record: Record,
    reused: datetime | None,
    dismissals: Dismissals,
    spellings: Spellings,
) -> list[Alert]:
    """`reused` is when another stone last took its ID."""
    dated = [*_doubts(stone, record), *_contradictions(stone), *_variety(stone, spellings)]
    if reused:
        text = (
            f"Its ID was used again on {reused:%Y-%m-%d}, after it was {record.state}. "
            "This record is the earlier stone's: give the new one an ID of its own"
        )
        dated.append((Alert("reused_slab_id", text), reused))
    elif stone.rival_cuts and stone.cut_from:
        rival = stone.rival_cuts[-1]
        text = (
            f"It was cut from {stone.cut_from.id}, but a cut on {rival.time:%Y-%m-%d} gave its ID "
            "to a piece of another stone. Take the wrong cut back, or give that piece a new ID"
        )
        dated.append((Alert("reused_slab_id", text), rival.time))
    return [alert for alert, arose in dated if not is_dismissed(dismissals, alert.kind, arose)]


def _doubts(stone: StoneState, record: Record) -> Iterator[_Dated]:
    where = stone.where
    if record.status in DOUBTFUL and record.state == "shipped":
        text = f"It was shipped, and its status is {record.status}"
        yield Alert("doubtful_shipped", text), where.trips[-1].fact.time
    elif record.status in DOUBTFUL and record.stock and where.container and where.packed:
        text = f"It is in {where.container}, and its status is {record.status}"
        yield Alert("doubtful_packed", text), where.packed


def _contradictions(stone: StoneState) -> Iterator[_Dated]:
    if again := stone.where.shipped_again:
        orders = (stone.where.order, getattr(again.message, "order", None) or again.container_order)
        first, second = (f"for order {order}" if order else "with no order" for order in orders)
        yield Alert("shipped_twice", f"It was shipped {first}, and again {second}"), again.time
    elif fact := stone.where.handled_when_gone:
        text = (
            f"A {fact.message.kind} from {fact.station} names it, but it was {stone.where.state} "
            "before that: one of the two is about another stone"
        )
        yield Alert("handled_when_gone", text), fact.time
    if stone.oversize:
        text = "The pieces of its cut are larger than it was, so their area is not counted"
        yield Alert("oversize_cut", text), max(cut.time for cut in stone.oversize.values())
    elif cut := stone.too_large:
        is_own = not stone.cut_from or (stone.size.is_remnant and cut is stone.size.source)
        whole = stone.cut_from.id if stone.cut_from and not is_own else stone.id
        text = f"The pieces cut from {whole} are larger than that was"
        yield Alert("oversize_cut", f"{text}, so their area is not counted"), cut.time
    if stone.reservations:
        reserved = commitments.reserved_at(stone.reservations)
        if refused := reserved.refused:
            text = f"Order {refused.order} could not reserve it: order {reserved.order} has it"
            yield Alert("reserved_twice", text), refused.key[0]
    late = {f.station: f.time for f in stone.facts if f.arrived and f.arrived > f.message.time}
    for station, time in sorted(late.items()):
        text = f"{station} sent a time far in the past, so its arrival counts: check that clock"
        yield Alert("wrong_clock", text), time


def _variety(stone: StoneState, spellings: Spellings) -> Iterator[_Dated]:
    declared = stone.declaration
    if declared and declared.on == stone.id and spellings.is_unknown(declared.variety):
        text = f"The catalogue has no variety {declared.variety}"
        likely = spellings.misspelt(declared.variety)
        text += f". Did you mean {likely.name}?" if likely else ". Is it a new one?"
        yield Alert("unknown_variety", text, likely=likely.name if likely else None), declared.time


def late_correction(
    stone: StoneState, record: Record, spellings: Spellings
) -> tuple[str, Alert] | None:
    """For a shipped piece whose variety was changed after it left: the stone that was corrected."""
    if record.state != "shipped" or not record.is_stone:
        return None
    last = declarations.last_change(stone.statements)
    left = stone.where.trips[-1].fact.time
    if last is None or (changed := declarations.changed_at(last)) <= left:
        return None
    then = declarations.declared_at(stone.statements, left, spellings)
    was = (
        then.variety if then else record.measured if record.shortlist == [record.measured] else None
    )
    if was in (None, record.variety):
        return None
    if is_dismissed(stone.inherited_dismissals, "corrected_after_shipping", changed):
        return None
    order = f" for order {record.order}" if record.order else ""
    text = f"It was shipped{order} as {was}, and is now {record.variety or 'without a variety'}"
    on = stone.declaration.on if stone.declaration else getattr(last.message, "slab", stone.id)
    return on, Alert("corrected_after_shipping", text)


def corrected_pieces_alert(orders: list[str]) -> Alert:
    """The empty order stands for pieces that were shipped with none."""
    named = [order for order in sorted(orders) if order]
    text = "It was corrected after pieces of it were shipped"
    if named:
        text += f", for order{'s' * (len(named) > 1)} {', '.join(named[:_ORDERS_NAMED])}"
    return Alert("corrected_after_shipping", text + " and others" * (len(named) > _ORDERS_NAMED))


def message_flags(facts: list[Fact]) -> list[Flag]:
    """One of each kind for each station, however many messages it applies to."""
    flags: dict[tuple[str, str], Flag] = {}
    for fact in facts:
        if fact.arrived and fact.arrived < fact.message.time:
            text = f"{fact.station} sent a time in the future"
            flags["future_time", fact.station] = Flag("future_time", text)
        if fact.reused and ("reused_id", fact.station) not in flags:
            text = f"{fact.station} used the message ID {fact.message.id!r} for other content too"
            flags["reused_id", fact.station] = Flag("reused_id", text)
    return sorted(flags.values(), key=lambda flag: flag.text)
