"""Works a slab's record out from its facts and its ancestors'."""

from collections.abc import Iterator
from datetime import UTC
from functools import partial

from msgspec.structs import replace

from slabtrace.messages import Cut, Label, SizeMm
from slabtrace.records import Alert, Flag, Record
from slabtrace.storage.dossiers import Dossier
from slabtrace.storage.facts import Fact, Photo, Reading, unretracted
from slabtrace.storage.indexes import area_cm2
from slabtrace.verdicts import Rank, Verdict
from slabtrace_stream.ledger.rules.evidence import RUNNERS_UP, EvidenceFuser, Line, models_in
from slabtrace_stream.ledger.rules.inheritance import (
    Declaration,
    InheritedState,
    inherit,
    label_flags,
)
from slabtrace_stream.ledger.rules.lineage import Lineage, own_cuts
from slabtrace_stream.ledger.rules.status import declared_status, measured_status
from slabtrace_stream.ledger.rules.whereabouts import whereabouts
from slabtrace_stream.ledger.store.unit_of_work import UnitOfWork

_DOUBTFUL = ("mismatch", "uncertain", "unknown")


class RecordProjection:
    """For one transaction, once all its facts are filed."""

    def __init__(self, unit: UnitOfWork, family: Lineage) -> None:
        self._unit = unit
        self._family = family
        self._scales = EvidenceFuser(unit)
        self._inherited: dict[str, InheritedState] = {}

    def inherited(self, id: str) -> InheritedState:
        line = [id]
        while line[-1] not in self._inherited and (link := self._family.link(line[-1])):
            line.append(link.parent)
        above = None
        for stone in reversed(line):
            if stone not in self._inherited:
                self._inherited[stone] = inherit(
                    self._unit.slabs[stone], self._family.link(stone), above, self._unit.varieties
                )
            above = self._inherited[stone]
        return self._inherited[id]

    def record(self, dossier: Dossier) -> Record:
        inherited = self.inherited(dossier.id)
        formers = self._formers(dossier.id)
        now = whereabouts(dossier, formers)
        own = unretracted(dossier.facts)
        carried = [
            f for facts in dossier.carried.values() for f in unretracted(facts) if not f.missed
        ]
        photos = [fact.message.image for fact in own if isinstance(fact.message, Photo)]
        facts = own + carried
        record = Record(
            id=dossier.id,
            container=now.container,
            stage=now.stage,
            location=now.location,
            state=now.state,
            order=now.order,
            readings=sum(isinstance(fact.message, Reading) for fact in own),
            frames=len(photos),
            photo=photos[-1] if photos else None,
            lab=inherited.lab,
            finish=inherited.finish,
            size_mm=next(filter(None, map(_size_mm, (dossier, *formers))), None),
            updated=max(fact.time for fact in facts).astimezone(UTC) if facts else None,
            void=not facts,
            flags=[*_message_flags(facts), *label_flags(own, self._unit.varieties), *now.flags],
        )
        self._relate(dossier, formers, inherited, record)
        record.stock = record.state == "in_stock" and not record.void and not record.renamed_to
        if (area := area_cm2(record)) is not None:
            record.area_m2 = area / 10_000
        verdict = self._rule(dossier, inherited, record)
        record.alerts = list(_alerts(record, verdict))
        return record

    def _formers(self, id: str) -> list[Dossier]:
        """The same stone under the IDs that it has lost, the latest first."""
        found = []
        while (link := self._family.link(id)) and link.same_stone:
            id = link.parent
            found.append(self._unit.slabs[id])
        return found

    def _flag_if_gone(self, parent: str, record: Record) -> None:
        """A piece in hand cannot be part of a stone that has left."""
        stone = [self._unit.slabs[parent], *self._formers(parent)]
        if (state := whereabouts(Dossier(""), stone).state) in ("shipped", "scrapped"):
            text = f"Its grain was found on {parent}, which is recorded as {state}"
            record.flags.append(Flag("activity_after_leaving", text))

    def _relate(
        self, dossier: Dossier, formers: list[Dossier], inherited: InheritedState, record: Record
    ) -> None:
        """Fills in the parent and the pieces, and flags the claims that did not hold."""
        link = self._family.link(dossier.id)
        claims = self._family.claims(dossier.id)
        if link:
            record.block = inherited.block
            record.same_as = link.parent if link.same_stone else None
            places = (claim.fact.place for claim in claims if claim.parent == link.parent)
            record.place = next(filter(None, places), None)
            if cut := self._family.link(formers[-1].id) if formers else link:
                record.parent = cut.parent
                if cut.by_grain:
                    self._flag_if_gone(cut.parent, record)
        elif claims:
            record.flags.append(Flag("cycle", f"{claims[0].parent} cannot also be its parent"))
        others = {claim.parent for claim in claims if not claim.by_grain}
        for other in sorted(others - {claims[0].parent} if claims else ()):
            record.flags.append(Flag("second_parent", f"It was also declared cut from {other}"))
        self._list_pieces(dossier, record)

    def _list_pieces(self, dossier: Dossier, record: Record) -> None:
        declared = own_cuts(dossier)
        for piece in declared:
            if piece in dossier.children:
                record.pieces.append(piece)
            elif piece == dossier.id or self._family.claims(piece)[0].parent == dossier.id:
                record.flags.append(Flag("cycle", f"{piece} cannot also be its piece"))
            else:
                record.flags.append(Flag("second_parent", f"{piece} already had another parent"))
        for piece in sorted(dossier.children.keys() - declared):
            if dossier.children[piece]:
                record.renamed_to = piece
            else:
                record.pieces.append(piece)
        if record.pieces and record.state == "in_stock":
            record.state, record.container = "cut", None

    def _rule(self, dossier: Dossier, inherited: InheritedState, record: Record) -> Verdict:
        """Fills in the status, and all else that the measurements bear on."""
        line, model = self._evidence(dossier, inherited.line, shipped=record.state == "shipped")
        findings = self._scales.findings(line, model)
        verdict = findings[-1].verdict
        if declared := inherited.declaration:
            overruled = (
                partial(self._overruled, declared, line, model) if declared.decided else None
            )
            ruling = declared_status(declared.variety, findings, overruled)
            record.source = "declared" if declared.on == dossier.id else "inherited"
        else:
            ruling = measured_status(findings)
            record.source = "measured" if ruling.variety else None
        record.status, record.variety = ruling.status, ruling.variety
        record.model, record.measured, record.enough = model, verdict.best, verdict.enough
        record.ranking = [
            Rank(rank.variety, round(rank.probability, 4))
            for rank in verdict.ranking[: 1 + RUNNERS_UP]
        ]
        record.confidence = record.ranking[0].probability if record.ranking else None
        is_settled = declared and declared.decided and ruling.status == "confirmed"
        reasons = (
            ruling.reason,
            declared and declared.decided_by and f"Decided by {declared.decided_by}",
            "There is no model yet" if line and model is None else None,
            *(() if is_settled else verdict.reasons),
        )
        record.reasons = [reason for reason in reasons if reason]
        return verdict

    def _evidence(self, dossier: Dossier, line: Line, *, shipped: bool) -> tuple[Line, str | None]:
        """The scores to judge by, and the one model that they are taken from.

        A shipped piece keeps those that it left with, while its siblings in stock get new ones.
        """
        preferred = self._unit.model
        if shipped:
            line = tuple([self._as_it_left(dossier, fact) for fact in stone] for stone in line)
            preferred = (dossier.record and dossier.record.model) or preferred
        elif dossier.left_with:
            dossier.left_with = {}
        scored_by = models_in(line)
        if preferred in scored_by and preferred is not None:
            return line, preferred
        return line, max(filter(None, scored_by), default=None)

    def _as_it_left(self, dossier: Dossier, fact: Fact) -> Fact:
        if fact.digest in self._unit.replaced:
            dossier.left_with.setdefault(fact.digest, self._unit.replaced[fact.digest])
        if fact.digest in dossier.left_with:
            return replace(fact, score=dossier.left_with[fact.digest])
        return fact

    def _overruled(self, declared: Declaration, line: Line, model: str | None) -> set[str | None]:
        until = declared.decided
        then = ([fact for fact in stone if until and fact.time <= until] for stone in line)
        return {f.verdict.best for f in self._scales.findings(tuple(filter(None, then)), model)}


def _size_mm(dossier: Dossier) -> SizeMm | None:
    """The latest size that a label or its own cut gave."""
    for message in (fact.message for fact in reversed(unretracted(dossier.facts))):
        if isinstance(message, Label) and message.size_mm:
            return message.size_mm
        if isinstance(message, Cut) and message.slab != dossier.id and message.size_mm:
            return message.sizes()[0]
    return None


def _message_flags(facts: list[Fact]) -> list[Flag]:
    flags = set()
    for fact in facts:
        if fact.arrived:
            flags.add(Flag("future_time", f"{fact.station} sent a time in the future"))
        if fact.reused:
            text = f"{fact.station} used the message ID {fact.message.id!r} for other content too"
            flags.add(Flag("reused_id", text))
    return sorted(flags, key=lambda flag: flag.text)


def _alerts(record: Record, verdict: Verdict) -> Iterator[Alert]:
    if record.void or record.renamed_to or record.state == "scrapped":
        return
    if record.status == "mismatch":
        yield Alert("mismatch", record.reasons[0])
    elif verdict.status == "unknown" and record.status != "confirmed":
        yield Alert("unknown_stone", "It resembles no variety that the model knows")
    if record.status in _DOUBTFUL and record.state == "shipped":
        yield Alert("doubtful_shipped", f"It was shipped, and its status is {record.status}")
    elif record.status in _DOUBTFUL and record.container:
        yield Alert(
            "doubtful_packed", f"It is in {record.container}, and its status is {record.status}"
        )
