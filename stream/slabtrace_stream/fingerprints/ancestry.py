"""What the ledger knows that bears on a search: unretracted photos, and declared cuts."""

from collections.abc import Iterable

from slabtrace.messages import Cut
from slabtrace.storage.connection import Redis
from slabtrace.storage.facts import Fact, Photo
from slabtrace_models.fingerprints.parents import Ancestry
from slabtrace_stream.ledger.receipts import facts_under
from slabtrace_stream.ledger.rules.lineage import claims, generations
from slabtrace_stream.ledger.store.transaction import Transaction
from slabtrace_stream.ledger.store.unit_of_work import CardCache, UnitOfWork


class LedgerAncestry(Ancestry):
    """For one search: each dossier is read once. Kinship rests on no earlier search's result."""

    def __init__(self, redis: Redis, cards: CardCache) -> None:
        self._unit = UnitOfWork(Transaction(redis), cards)

    def frames(self, slab: str) -> list[tuple[Fact, Photo]]:
        """In order, with the retracted ones."""
        facts = self._unit.slabs[slab].facts
        return [(fact, fact.message) for fact in facts if isinstance(fact.message, Photo)]

    def shows(self, image: str, slab: str) -> bool:
        return any(photo.image == image and not fact.retracted for fact, photo in self.frames(slab))

    def unlabelled(self, slab: str) -> list[Fact]:
        """Its unretracted frames that ask for a search, in order."""
        return [f for f, photo in self.frames(slab) if photo.unlabelled and not f.retracted]

    def is_too_late(self, image: str, slab: str, piece: str | None) -> bool:
        """Whether it shows an unlabelled stone that turned up after `piece`, so is no parent."""
        own = self.unlabelled(piece) if piece is not None else []
        frames = ((f, photo) for f, photo in self.frames(slab) if photo.image == image)
        return bool(own) and all(p.unlabelled and f.order() > own[0].order() for f, p in frames)

    def descends(self, slab: str, ancestor: str) -> bool:
        seen = set()
        while slab not in seen:
            seen.add(slab)
            cuts = [claim for claim in claims(self._unit.slabs[slab]) if not claim.by_grain]
            if not cuts:
                return False
            if (slab := cuts[0].parent) == ancestor:
                return True
        return False

    def may_replace(self, slab: str, other: str) -> bool:
        """A new ID is given to a stone with no label, and the latest one given is in use."""
        own, others = self.unlabelled(slab), self.unlabelled(other)
        return bool(own) and (not others or own[0].order() > others[0].order())

    def affected_by(self, receipt: bytes) -> list[str]:
        """The stones on whose photos a cut or a retraction may have changed a search.

        A declared ancestor matters only to a piece that lies on the ancestor's photo, or is the
        ancestor. So a block's cut affects none of the scans of its slabs.
        """
        photographed, parents = [], []
        for fact in facts_under(self._unit, receipt):
            if isinstance(fact.message, Photo):
                photographed.append(fact.message.slab)
            elif isinstance(fact.message, Cut):
                self._unit.slabs.load(fact.message.pieces)
                parents += [fact.message.slab, *self._declared_parents(fact.message.pieces)]
        return photographed + generations(self._unit.slabs, parents, self._declared_parents)

    def has_left(self, slab: str) -> bool:
        """Whether neither it nor anything that was cut from it is in stock."""
        records = (self._unit.slabs[id_].record for id_ in self._with_descendants(slab))
        return not any(record and record.stock for record in records)

    def has_photographed_pieces(self, slab: str) -> bool:
        return any(self.frames(piece) for piece in self._with_descendants(slab)[1:])

    def _with_descendants(self, slab: str) -> list[str]:
        slabs = self._unit.slabs
        return generations(slabs, [slab], lambda ids: [c for i in ids for c in slabs[i].children])

    def _declared_parents(self, slabs: Iterable[str]) -> list[str]:
        made = (claim for slab in slabs for claim in claims(self._unit.slabs[slab]))
        return sorted({claim.parent for claim in made if not claim.by_grain})
