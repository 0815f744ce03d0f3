"""Works a slab's record out from its facts and its ancestors'."""

from collections.abc import Iterator
from datetime import UTC

from slabtrace.messages import Handling
from slabtrace.records import Alert, Flag, LoadPiece, Record
from slabtrace.storage.dossiers import Dossier, LoadMember
from slabtrace.storage.facts import Fact, Photo, Reading, unretracted
from slabtrace_stream.ledger.judgement import VerdictJudge
from slabtrace_stream.ledger.rules import alerts, commitments, declarations, identity
from slabtrace_stream.ledger.rules.dismissals import dismissals_in
from slabtrace_stream.ledger.rules.inheritance import StoneState
from slabtrace_stream.ledger.rules.lineage import Lineage, own_cuts
from slabtrace_stream.ledger.rules.lives import Life
from slabtrace_stream.ledger.rules.whereabouts import Trip
from slabtrace_stream.ledger.store.unit_of_work import UnitOfWork

_RIVALS = "Its grain is on the photos of "


class RecordProjection:
    """It caches what it derives, so it holds only until a dossier's facts or family change."""

    def __init__(self, unit: UnitOfWork, judge: VerdictJudge) -> None:
        self.lineage = Lineage(unit.slabs)
        self._unit = unit
        self._judge = judge
        self._states: dict[Life, StoneState] = {}

    def states(self, id: str) -> list[StoneState]:
        """One for each stone that has had the ID."""
        return [self._state(life) for life in self.lineage.lives(id)]

    def _state(self, life: Life) -> StoneState:
        line, lineage = [life], self.lineage
        while line[-1] not in self._states and (link := lineage.link(line[-1])):
            line.append(lineage.parent(link))
        parent = None
        for each in reversed(line):
            if each not in self._states:
                link, place = lineage.link(each), None
                if link:
                    places = (c.fact.place for c in lineage.claims(each) if c.parent == link.parent)
                    place = next(filter(None, places), None)
                self._states[each] = StoneState(
                    each, link, parent, place, self._unit.spellings, self._unit.cameras
                )
            parent = self._states[each]
        return self._states[life]

    def record(self, dossier: Dossier) -> Record | None:
        """Without the alerts that other dossiers give it. None for a container's bare ID."""
        stone, *later = self.states(dossier.id)
        if not (dossier.facts or dossier.carried) or _is_bare_id(stone):
            return None
        record = self._describe(stone)
        self._relate(stone, record)
        is_unknown = identity.is_unknown(dossier.identity, dossier.likely) and not stone.link
        record.unconfirmed = is_unknown or not stone.separation.counts
        record.stock = record.state == "in_stock" and record.is_stone
        if record.is_stone and record.state != "cut" and stone.area_m2 is not None:
            record.area_m2 = round(stone.area_m2, 4)
        _commit(stone, record)
        is_novel = self._judge.judge(stone, record, dossier.record)
        _note_rivals(stone, record)
        if record.void or record.renamed_to:
            return record
        if is_unknown:
            record.alerts += alerts.identity_alerts(stone)
        elif stone.separation.is_open:
            record.alerts.append(alerts.offcut_alert(stone))
        if record.state != "scrapped":
            record.alerts += alerts.verdict_alerts(record, is_novel=is_novel)
        if not record.unconfirmed:
            reused = later[-1].life.start[0] if later and later[-1].life.start else None
            dismissals = stone.dismissals
            for each in later:
                dismissals = dismissals | dismissals_in(each.actions)
            spellings = self._unit.spellings
            record.alerts += alerts.handling_alerts(stone, record, reused, dismissals, spellings)
        return record

    def _describe(self, stone: StoneState) -> Record:
        where, facts, shade = stone.where, stone.facts, stone.shade
        archive, spellings = stone.life.dossier.archive, self._unit.spellings
        photos = [fact for fact in facts if isinstance(fact.message, Photo)]
        readings = sum([isinstance(fact.message, Reading) for fact in facts])
        record = Record(
            id=stone.id,
            container=where.container if where.state != "cut" else None,
            stage=where.stage,
            location=spellings.location(where.location),
            state=where.state,
            order=where.order,
            readings=readings + (archive.readings if archive else 0),
            frames=len(photos),
            photo=getattr(photos[-1].message, "image", None) if photos else None,
            advice=photos[-1].advice if photos else None,
            finish=stone.finish,
            size_mm=stone.extent.size_mm,
            geometry=stone.extent.geometry,
            attributes=stone.attributes,
            decision=stone.declaration.decision if stone.declaration else None,
            updated=facts[-1].time.astimezone(UTC) if facts else None,
            void=not facts,
            flags=[
                *alerts.message_flags(facts),
                *dict.fromkeys(declarations.label_flags(stone.own_statements, spellings)),
                *where.flags,
            ],
        )
        if shade:
            record.lab, record.shade_source, record.shade_readings, record.shade_error = shade
        return record

    def _relate(self, stone: StoneState, record: Record) -> None:
        """Fills in the parent and the pieces, and flags the claims that did not hold."""
        claims = self.lineage.claims(stone.life)
        if stone.link:
            record.block, record.place = stone.block, stone.place
            record.same_as = stone.link.parent if stone.formers else None
            if parent := stone.cut_from:
                record.parent = parent.id
                link = (stone.formers[-1] if stone.formers else stone).link
                state = parent.where.state_at(link.order) if link and link.by_grain else None
                if state in ("shipped", "scrapped"):
                    text = f"Its grain was found on {parent.id}, which is recorded as {state}"
                    record.flags.append(Flag("activity_after_leaving", text))
        elif claims:
            record.flags.append(Flag("cycle", f"{claims[0].parent} cannot also be its parent"))
        if len(claims) > 1:
            others = {claim.parent for claim in claims if not claim.by_grain} - {claims[0].parent}
            for other in sorted(others):
                record.flags.append(Flag("second_parent", f"It was also declared cut from {other}"))
        if stone.actions or stone.life.dossier.children:
            self._list_pieces(stone.life.dossier, record)

    def _list_pieces(self, dossier: Dossier, record: Record) -> None:
        declared = own_cuts(dossier)
        self._unit.slabs.load(piece for piece in declared if piece not in dossier.children)
        for piece in declared:
            if piece in dossier.children:
                record.pieces.append(piece)
                continue
            claims = self.lineage.claims(self.lineage.lives(piece)[0])
            if claims and claims[0].parent == dossier.id:
                record.flags.append(Flag("cycle", f"{piece} cannot also be its piece"))
            else:
                record.flags.append(Flag("second_parent", f"{piece} already had another parent"))
        for piece in sorted(dossier.children.keys() - declared):
            if dossier.children[piece]:
                record.renamed_to = piece
            else:
                record.pieces.append(piece)

    def memberships(
        self, stone: StoneState, record: Record
    ) -> Iterator[tuple[Trip | None, LoadMember]]:
        """What each of its shipments knows of it, and then the container that it is in now."""
        where = stone.where
        if not record.is_stone:
            return
        for trip in [*where.trips, *([None] if record.stock and where.container else ())]:
            key = trip.fact.order() if trip else None
            reserved = commitments.reserved_at(stone.reservations, key)
            then = key and declarations.declared_at(stone.statements, key[0], self._unit.spellings)
            since = trip.since if trip else where.packed
            assert since is not None
            piece = LoadPiece(
                id=record.id,
                since=since,
                container=trip.container if trip else where.container,
                shipped=trip.fact.time if trip else None,
                variety=then.variety if then else record.variety,
                thickness_mm=record.thickness_mm,
                finish=record.finish,
                lab=record.lab,
                shade_source=record.shade_source,
                shade_readings=record.shade_readings,
                shade_error=record.shade_error,
                block=record.block,
                held=commitments.held_at(stone.holds, key),
                reserved=reserved.order,
                reserved_since=reserved.since,
            )
            doubt = record.status if trip and record.status in alerts.DOUBTFUL else None
            yield trip, LoadMember(piece, doubt, bool(trip and trip.returned), stone.dismissals)


def received_alerts(dossier: Dossier) -> list[Alert]:
    """The alerts that its load and its shipped pieces give a stone."""
    if not dossier.miscorrected:
        return dossier.load_alerts
    return [*dossier.load_alerts, alerts.corrected_pieces_alert(list(dossier.miscorrected))]


def _is_bare_id(stone: StoneState) -> bool:
    dossier = stone.life.dossier
    return dossier.is_alias and all(_names_it_alone(f) for f in unretracted(stone.life.timeline))


def _names_it_alone(fact: Fact) -> bool:
    return isinstance(fact.message, Handling) and fact.message.slab is not None


def _commit(stone: StoneState, record: Record) -> None:
    """What has left shows the hold that it left under, and the order that it was reserved for."""
    changes = stone.where.changes
    left = changes[-1][0] if record.state in ("shipped", "scrapped") else None
    if stone.holds:
        record.held = commitments.held_at(stone.holds, left)
    if stone.reservations:
        order = commitments.reserved_at(stone.reservations, left).order
        if left is None:
            record.reserved = order
        elif record.state == "shipped":
            record.order = record.order or order


def _note_rivals(stone: StoneState, record: Record) -> None:
    record.reasons = [reason for reason in record.reasons if not reason.startswith(_RIVALS)]
    unplaced = stone.facts if record.frames and not stone.link else ()
    if rivals := next((fact.rivals for fact in unplaced if fact.rivals), None):
        record.reasons.append(
            f"{_RIVALS}{' and '.join(rivals)}, which cannot both be its parent. If they are one "
            "stone under two IDs, retract the wrong photo or declare the cut"
        )
