"""Where a slab is and in what state, from its facts in order."""

from collections.abc import Container, Sequence
from copy import copy
from dataclasses import dataclass, field

from slabtrace.messages import Cut, Decide, Label, Move, Pack, Return, Scrap, Ship, Unpack
from slabtrace.records import Flag, State
from slabtrace.storage.dossiers import Dossier
from slabtrace.storage.facts import Fact


@dataclass(slots=True)
class Whereabouts:
    state: State = "in_stock"
    stage: str | None = None
    location: str | None = None
    container: str | None = None
    order: str | None = None
    flags: list[Flag] = field(default_factory=list)


def whereabouts(dossier: Dossier, formers: Sequence[Dossier] = ()) -> Whereabouts:
    """Also marks as missed what happened to a container that the slab had left.

    `formers` are the same stone under the IDs that it has lost. They are left unchanged.
    """
    ids = {dossier.id, *(former.id for former in formers)}
    facts, was_packed = dossier.facts, bool(dossier.carried or formers)
    if was_packed:
        facts = _with_carried(dossier)
        theirs = {fact.digest: fact for former in formers for fact in _with_carried(former)}
        facts += [copy(theirs[digest]) for digest in theirs.keys() - {f.digest for f in facts}]
        facts.sort(key=Fact.order)
    now = Whereabouts()
    for fact in facts:
        message = fact.message
        if was_packed and (container := getattr(message, "container", None)):
            fact.missed = container != now.container and not isinstance(message, Pack)
        if fact.missed or (fact.retractions and fact.retracted):
            continue
        if isinstance(message, Cut) and not _holds(message, dossier):
            continue
        if now.state != "in_stock":
            _after_the_end(now, fact, ids)
        elif not isinstance(message, Decide):
            now.stage = message.stage or now.stage
        _apply(now, fact, ids)
    return now


def _with_carried(dossier: Dossier) -> list[Fact]:
    return [*dossier.facts, *(fact for facts in dossier.carried.values() for fact in facts)]


def _holds(cut: Cut, dossier: Dossier) -> bool:
    """A slab whose cut gave it no piece, as after a double scan, must not vanish from stock."""
    if cut.slab == dossier.id:
        return any(piece in dossier.children for piece in cut.pieces)
    return any(piece != cut.slab for piece in cut.pieces)


def _after_the_end(now: Whereabouts, fact: Fact, ids: Container[str]) -> None:
    """Flags a sign of life from an ID that should be gone: it may be on another stone by now."""
    message = fact.message
    if isinstance(message, Return) and now.state != "cut":
        now.state, now.order, now.stage = "in_stock", None, message.stage or now.stage
        now.container = message.container
    elif not (
        isinstance(message, Label | Decide | Unpack)
        or (isinstance(message, Cut) and (now.state == "cut" or message.slab not in ids))
    ):
        text = f"A {message.kind} came from {fact.station} after it was {now.state}"
        flag = Flag("activity_after_cut" if now.state == "cut" else "activity_after_leaving", text)
        if flag not in now.flags:
            now.flags.append(flag)


def _apply(now: Whereabouts, fact: Fact, ids: Container[str]) -> None:
    match message := fact.message:
        case Move():
            now.location = message.location
        case Pack():
            now.container = message.container
        case Unpack():
            now.container = None
        case Cut() if message.slab in ids and now.state == "in_stock":
            now.state, now.container = "cut", None
        case Ship() | Scrap() if now.state == "in_stock":
            now.state = "shipped" if isinstance(message, Ship) else "scrapped"
            now.order = None if message.order is None else str(message.order)
            now.container = message.container
