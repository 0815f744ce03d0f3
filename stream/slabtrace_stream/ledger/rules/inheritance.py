"""Combines a stone's own facts with what it inherits from its parent."""

import hashlib
from collections.abc import Mapping
from copy import copy
from datetime import datetime

import msgspec

from slabtrace.messages import Cut, Describe, Label, Measurement
from slabtrace.movements import face_m2
from slabtrace.records import Place
from slabtrace.shades.camera import CameraCalibration
from slabtrace.storage.dossiers import Dismissals, StatedSize
from slabtrace.storage.facts import Fact, Photo, SortKey, unretracted, with_finishes
from slabtrace_stream.ledger.rules import commitments, declarations, extent, sizes
from slabtrace_stream.ledger.rules.declarations import Declaration, Statements
from slabtrace_stream.ledger.rules.dismissals import dismissals_in, is_dismissed
from slabtrace_stream.ledger.rules.lineage import Claim, photo_of
from slabtrace_stream.ledger.rules.lives import Life
from slabtrace_stream.ledger.rules.shade import MeanShade, shade_of
from slabtrace_stream.ledger.rules.whereabouts import whereabouts
from slabtrace_stream.ledger.store.spellings import Spellings

# The measurements of each stone in a family line that has any, from the block down.
Line = tuple[list[Fact], ...]

_NO_SEPARATION = extent.Separation()


class StoneState:
    """All that follows from the facts of one stone and its ancestors, but for the verdict.

    Attributes:
        formers: The same stone under the IDs that it has lost, the latest first.
        facts: Its own and its containers' that stand and that apply to it.
        actions: The same without the measurements, and with those of its former IDs.
        line: The measurements that its verdict rests on.
        area_m2: Its face, less the pieces that were found to be cut from it.
        rival_cuts: The cuts that name it as a piece of another stone than its parent.
        too_large: The fact that gave it a size which its parent or former self could not yield.
        is_excess: Whether it or an ancestor is larger than its parent could yield.
        capped: The area of each found piece that is larger than what was left for it.
    """

    def __init__(
        self,
        life: Life,
        link: Claim | None,
        parent: "StoneState | None",
        place: Place | None,
        spellings: Spellings,
        cameras: Mapping[str, CameraCalibration],
    ) -> None:
        self.life, self.link, self.parent, self.place = life, link, parent, place
        self.id = life.id
        self.block: str = parent.block if parent else life.id
        is_same = bool(link and link.same_stone)
        self.formers: list[StoneState] = [parent, *parent.formers] if parent and is_same else []
        self.depth: int = parent.depth + (not is_same) if parent else 0
        self.generation: int = parent.generation + 1 if parent else 0
        self._ids = {life.id, *(former.id for former in self.formers)}

        timeline = self._with_formers()
        self.start_location: str | None = self._start_location()
        self.where = whereabouts(timeline, self._ids, self._holds, self.start_location)
        self.facts = [fact for fact in unretracted(life.timeline) if not fact.missed]
        standing = [f for f in unretracted(timeline) if not f.missed] if is_same else self.facts
        self.actions = [f for f in standing if not isinstance(f.message, Measurement)]
        own_actions = self.actions
        if is_same:
            own_actions = [f for f in self.facts if not isinstance(f.message, Measurement)]

        self.dismissals = dismissals_in(self.actions)
        self._declare(spellings)
        self._measure(cameras)
        self._commit(own_actions)
        self._size(standing)

    @property
    def cut_from(self) -> "StoneState | None":
        """Its parent proper: not itself under a former ID."""
        return (self.formers[-1] if self.formers else self).parent

    @property
    def is_found(self) -> bool:
        """Whether only its grain links it to a larger stone."""
        return bool(self.link and self.link.by_grain and not self.formers)

    @property
    def is_look_alike(self) -> bool:
        """Whether its ID is probably a slip for another, whose stone is still counted."""
        return self.life.dossier.likely is not None and self.link is None

    def location_at(self, key: SortKey) -> str | None:
        earlier = (location for since, location in reversed(self.where.moves) if since < key)
        return next(earlier, self.start_location)

    def digest(self, *others: object) -> bytes:
        """Changes whenever anything does that its pieces depend on."""
        dossier, where = self.life.dossier, self.where
        cuts = [fact for fact in self.actions if isinstance(fact.message, Cut)]
        moves = [move for move in where.moves if cuts and move[0] < cuts[-1].order()]
        for_found: list[object] = []
        if dossier.placed:
            photos = (fact for fact in self.facts if isinstance(fact.message, Photo))
            for_found += where.moves, where.changes, [fact.digest for fact in photos]
            for_found += self.face_m2, self.separation
        if True in dossier.children.values():
            for_found.append([(fact.digest, fact.retracted) for fact in self.life.timeline])
            for_found += self.actions, self.area_m2, list(dossier.children)
        parts = (
            *(self.block, self.depth, self.life.start, self.start_location, moves, for_found),
            *(self.declaration, self.finish, self.refinished, self.shade, self.attributes),
            [[(fact.digest, fact.retractions) for fact in stone] for stone in self.statements],
            [[(f.digest, f.score, getattr(f.message, "finish", 0)) for f in s] for s in self.line],
            *(self.holds, self.reservations, self.inherited_dismissals, self.size.thickness_mm),
            *(list(self.size.wholes.items()), self.size.oversize_pieces, self.is_excess),
            *(list(self.oversize), self.capped, self.is_look_alike, others),
        )
        return hashlib.blake2b(msgspec.msgpack.encode(parts), digest_size=8).digest()

    def _with_formers(self) -> list[Fact]:
        """The facts of former IDs come as copies, since the walk marks them."""
        if not self.formers:
            return self.life.timeline
        facts = {f.digest: copy(f) for former in self.formers for f in former.life.timeline}
        facts |= {fact.digest: fact for fact in self.life.timeline}
        return sorted(facts.values(), key=Fact.order)

    def _start_location(self) -> str | None:
        if self.formers:
            return self.formers[0].start_location
        return self.parent.location_at(self.link.order) if self.parent and self.link else None

    def _holds(self, cut: Cut) -> bool:
        """A slab whose cut gave it no piece, as after a double scan, must not vanish from stock."""
        if cut.slab != self.id or self.life.start:
            return True
        is_remnant = self.id in cut.pieces and (self._follows_a_cut(cut) or bool(cut.size_mm))
        return is_remnant or any(piece in self.life.dossier.children for piece in cut.pieces)

    def _follows_a_cut(self, cut: Cut) -> bool:
        """Whether another of its cuts came before this one, so that this one names the remnant."""
        for fact in self.life.facts:
            if fact.message is cut:
                break
            if isinstance(fact.message, Cut) and fact.message.slab == self.id:
                return not fact.retracted
        return False

    def _declare(self, spellings: Spellings) -> None:
        """A stone's own label outranks its parent's."""
        parent = self.parent
        self.own_statements = declarations.statements_in(self.life.facts)
        self.statements: Statements = parent.statements if parent else ()
        declaration = parent.declaration if parent else None
        if declaration and self.link and self.link.by_grain:
            declaration = declaration._replace(teaches=False)
        if self.own_statements:
            self.statements += (self.own_statements,)
            for fact in unretracted(self.own_statements):
                declaration = declarations.declare(declaration, fact, spellings)
        self.declaration: Declaration | None = declaration
        self.inherited_dismissals: Dismissals = parent.inherited_dismissals if parent else {}
        for kind, time in self.dismissals.items():
            latest = max(time, self.inherited_dismissals.get(kind, time))
            self.inherited_dismissals = self.inherited_dismissals | {kind: latest}
        self.attributes: dict[str, str] = parent.attributes if parent else {}
        for fact in self.actions:
            if isinstance(fact.message, Describe) and fact.message.attributes:
                merged = self.attributes | fact.message.attributes
                self.attributes = {name: text for name, text in sorted(merged.items()) if text}

    def _measure(self, cameras: Mapping[str, CameraCalibration]) -> None:
        """Its measurements add to its parent's. A poor photo is none."""
        parent = self.parent
        inherited = self._inherited_finish()
        usable = [fact for fact in self.facts if not fact.advice]
        measurements, finish = with_finishes(usable, inherited)
        self.finish: str | None = finish
        self.line: Line = parent.line if parent else ()
        if measurements:
            self.line += (measurements,)
        shade = parent.shade if parent and parent.finish == finish else None
        self.shade: MeanShade | None = shade_of(measurements, finish, shade, cameras)
        # The finish that it had before each change, for the pieces that were cut off by then.
        self.refinished: list[tuple[SortKey, str]] = []
        if self.life.dossier.children:
            for fact in usable:
                stated = getattr(fact.message, "finish", None) or inherited
                is_change = inherited and stated != inherited
                if inherited and is_change and self.where.state_at(fact.order()) == "in_stock":
                    self.refinished.append((fact.order(), inherited))
                inherited = stated

    def _inherited_finish(self) -> str | None:
        if not self.parent or not self.link:
            return None
        changes = () if self.formers else self.parent.refinished
        return next((was for key, was in changes if key > self.link.order), self.parent.finish)

    def _commit(self, actions: list[Fact]) -> None:
        parent, link = self.parent, self.link
        holds: list[commitments.HoldChange] = parent.holds if parent else []
        self.holds: list[commitments.HoldChange] = commitments.hold_changes(
            holds, actions, self.depth
        )
        above: list[commitments.ReservationChange] = []
        if self.formers:
            above = self.formers[0].inherited_reservations
        elif parent and link and parent.reservations:
            above = commitments.inherited_reservations(parent.reservations, link.order)
        self.inherited_reservations: list[commitments.ReservationChange] = above
        self.reservations: list[commitments.ReservationChange] = commitments.reservation_changes(
            above, self.actions, self.where
        )

    def _size(self, standing: list[Fact]) -> None:
        parent, cut_from = self.parent, self.cut_from
        found = self.formers[-1] if self.formers else self
        self._origin = sizes.Origin()
        if cut_from and found.link:
            whole = cut_from.size.wholes.get(found.link.fact.digest)
            self._origin = sizes.Origin(cut_from.size.thickness_mm, whole)
        self.rival_cuts: list[Fact] = self._rival_cuts(found.link)
        if self.rival_cuts:
            standing = [fact for fact in standing if fact not in self.rival_cuts]
        restated = self.life.dossier.restated
        self.size: sizes.Size = sizes.size_of(standing, self._ids, self._origin, restated)
        self.oversize: dict[bytes, Fact] = {
            digest: cut
            for digest, cut in self.size.oversize.items()
            if not is_dismissed(self.dismissals, "oversize_cut", cut.time)
        }
        exceeds_parent = self._exceeds_parent(found.id)
        self.too_large: Fact | None = exceeds_parent or self._exceeds_former_self()
        self.is_excess: bool = bool(exceeds_parent or (cut_from and cut_from.is_excess))
        self.separation: extent.Separation = _NO_SEPARATION
        if cut_from and found.link and found.link.by_grain:
            in_stock = cut_from.where.state_at(found.link.order) == "in_stock"
            in_stock = in_stock and cut_from.separation.counts
            self.separation = extent.separation(standing, self.size, parent_in_stock=in_stock)
        place = found.place
        if place and (
            place.whole or not (found.is_found or any(map(extent.shows_edges, standing)))
        ):
            place = None
        photo = photo_of(cut_from.life.dossier, place) if cut_from and place else None
        self.extent: extent.Extent = extent.extent_of(
            self.size, place, photo, cut_from.face_m2 if cut_from else None
        )
        self.face_m2: float | None = self.extent.area_m2
        self.area_m2: float | None = self.face_m2
        self.capped: dict[str, float] = {}
        is_stray = parent is None and extent.is_only_photographed(self.size, standing)
        by_cut = self.size.source is not None and isinstance(self.size.source.message, Cut)
        is_from_a_slip = by_cut and cut_from is not None and cut_from.is_look_alike
        is_impossible = self.too_large or self.is_excess
        if is_stray or is_from_a_slip or is_impossible or not self.separation.has_area:
            self.area_m2 = None
        if self.area_m2 is not None:
            self._share_out(
                cut_from.capped.get(self.id, self.area_m2) if cut_from else self.area_m2
            )

    def _rival_cuts(self, link: Claim | None) -> list[Fact]:
        """A later stone under its parent's ID is another stone too."""
        cuts = [
            fact
            for fact in self.actions
            if isinstance(fact.message, Cut) and fact.message.slab not in self._ids
            if link is None or fact.digest != link.fact.digest
        ]
        parents = {fact.digest for fact in self.cut_from.actions} if cuts and self.cut_from else ()
        return [fact for fact in cuts if fact.digest not in parents]

    @property
    def restated(self) -> StatedSize | None:
        """The size that its parent adds up with its siblings'. A block's slabs are not added up."""
        source, size_mm = self.size.first_source, self.size.first_size_mm
        if self.formers or not (source and size_mm and face_m2(self._origin.size_mm)):
            return None
        is_own = isinstance(source.message, (Label, Describe))
        return StatedSize(source.time, size_mm) if is_own else None

    def _exceeds_parent(self, first_id: str) -> Fact | None:
        """The fact that gave its size, if its parent could not yield that."""
        source, cut_from = self.size.first_source, self.cut_from
        if not (source and cut_from) or is_dismissed(self.dismissals, "oversize_cut", source.time):
            return None
        if isinstance(source.message, Cut):
            return cut_from.oversize.get(source.digest)
        fits = sizes.fits(self.size.first_size_mm, self._origin.size_mm)
        return None if fits and first_id not in cut_from.size.oversize_pieces else source

    def _exceeds_former_self(self) -> Fact | None:
        """The fact that gave a remnant's size, if its cut did not leave that much."""
        size, source = self.size, self.size.source
        if not (size.is_remnant and source):
            return None
        if isinstance(source.message, Cut):
            return self.oversize.get(source.digest)
        dismissed = is_dismissed(self.dismissals, "oversize_cut", source.time)
        return None if dismissed or sizes.fits(size.size_mm, size.limit, size.room) else source

    def _share_out(self, area_m2: float) -> None:
        found = {k: v for s in (self, *self.formers) for k, v in s.life.dossier.found.items()}
        source = self.size.source
        # A size that is typed later is usually the whole stone's; a remnant's or a photo's is not.
        is_net = source and isinstance(source.message, (Cut, Photo))
        since: datetime | None = source.time if source and is_net else None
        left_m2 = area_m2 * (1 - self.size.taken) if found else area_m2
        self.area_m2, self.capped = sizes.share_out(left_m2, since, found)
