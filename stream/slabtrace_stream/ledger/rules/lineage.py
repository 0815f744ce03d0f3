"""Who was cut from whom."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from slabtrace.messages import Cut
from slabtrace.records import Place
from slabtrace.storage.dossiers import Dossier
from slabtrace.storage.facts import Fact, SortKey
from slabtrace_stream.ledger.store.table import Table


class Claim(NamedTuple):
    """A reason to take `parent` for a piece's parent. Stronger claims sort first."""

    by_grain: bool
    order: SortKey
    parent: str
    fact: Fact

    @property
    def same_stone(self) -> bool:
        return self.fact.place is not None and self.fact.place.whole


def claims(dossier: Dossier) -> list[Claim]:
    """The earliest declared cut comes first, and outranks any fingerprint match."""
    found = []
    for fact in dossier.facts:
        message = fact.message
        if isinstance(message, Cut):
            if message.slab != dossier.id and not fact.retracted:
                found.append(Claim(False, fact.order(), message.slab, fact))
        elif fact.place is not None and not fact.retracted:
            found.append(Claim(True, fact.order(), fact.place.slab, fact))
    return sorted(found)


def own_cuts(dossier: Dossier) -> list[str]:
    """The pieces that it was declared to be cut into, in order."""
    cuts = (f.message for f in dossier.facts if isinstance(f.message, Cut) and not f.retracted)
    return list(dict.fromkeys(p for cut in cuts if cut.slab == dossier.id for p in cut.pieces))


def generations(
    slabs: Table[str, Dossier], ids: Iterable[str], kin_of: Callable[[list[str]], Iterable[str]]
) -> list[str]:
    """These slabs, their kin, and theirs in turn. It reads them in one round trip a generation."""
    found = dict.fromkeys(ids)
    generation = list(found)
    while generation:
        slabs.load(generation)
        generation = [id_ for id_ in dict.fromkeys(kin_of(generation)) if id_ not in found]
        found.update(dict.fromkeys(generation))
    return list(found)


class Lineage:
    """Settles each piece's one parent. Where the claims form a ring, the weakest is dropped."""

    def __init__(self, slabs: Table[str, Dossier]) -> None:
        self._slabs = slabs
        self._claims: dict[str, list[Claim]] = {}
        self._links: dict[str, Claim | None] = {}

    def with_descendants(self, ids: Iterable[str]) -> list[str]:
        """These slabs, and all that anything claims to descend from them."""

        def below(generation: list[str]) -> list[str]:
            dossiers = (self._slabs[id_] for id_ in generation)
            return [piece for each in dossiers for piece in (*own_cuts(each), *each.placed)]

        return generations(self._slabs, ids, below)

    def load_ancestors(self, ids: Iterable[str]) -> list[str]:
        """These slabs, and all above them."""

        def above(generation: list[str]) -> list[str]:
            return sorted(claim.parent for id_ in generation for claim in self._made_by(id_))

        return generations(self._slabs, ids, above)

    def claims(self, id: str) -> list[Claim]:
        """A match stands only as long as the photo that it was found on."""
        return [c for c in self._made_by(id) if not c.fact.place or self._shown(c.fact.place)]

    def link(self, id: str) -> Claim | None:
        """The claim that holds."""
        path: dict[str, Claim] = {}
        at = id
        while at not in self._links and at not in path:
            if candidates := self.claims(at):
                path[at] = candidates[0]
                at = candidates[0].parent
            else:
                self._links[at] = None
        self._links.update(path)
        if at in path:
            ring = list(path)[list(path).index(at) :]
            self._links[max(ring, key=lambda piece: (path[piece][:2], piece))] = None
        return self._links[id]

    def _made_by(self, id: str) -> list[Claim]:
        if id not in self._claims:
            self._claims[id] = claims(self._slabs[id])
        return self._claims[id]

    def _shown(self, place: Place) -> bool:
        return any(
            getattr(fact.message, "image", None) == place.image and not fact.retracted
            for fact in self._slabs[place.slab].facts
        )
