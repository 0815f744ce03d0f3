"""Settles which stone each piece was cut from."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from slabtrace.messages import Cut
from slabtrace.records import Place
from slabtrace.storage.dossiers import Dossier
from slabtrace.storage.facts import Fact, Photo, SortKey
from slabtrace_stream.ledger.rules.lives import Life, lives_of
from slabtrace_stream.ledger.store.table import HashTable


class Claim(NamedTuple):
    """A reason to take `parent` for a piece's parent. Stronger claims sort first."""

    by_grain: bool
    order: SortKey
    parent: str
    fact: Fact

    @property
    def same_stone(self) -> bool:
        return self.fact.place is not None and self.fact.place.whole


def claims(stone: Dossier | Life) -> list[Claim]:
    """The earliest declared cut comes first, and outranks any fingerprint match."""
    found = []
    for fact in stone.facts:
        message = fact.message
        if isinstance(message, Cut):
            if message.slab != stone.id and not fact.retracted:
                found.append(Claim(False, fact.order(), message.slab, fact))
        elif fact.place is not None and not fact.retracted:
            found.append(Claim(True, fact.order(), fact.place.slab, fact))
    return sorted(found)


def own_cuts(dossier: Dossier) -> list[str]:
    """The pieces that it was declared to be cut into, in order, without its remnant."""
    cuts = (f.message for f in dossier.facts if isinstance(f.message, Cut) and not f.retracted)
    pieces = dict.fromkeys(p for cut in cuts if cut.slab == dossier.id for p in cut.pieces)
    pieces.pop(dossier.id, None)
    return list(pieces)


def generations(
    slabs: HashTable[str, Dossier], ids: Iterable[str], kin_of: Callable[[list[str]], Iterable[str]]
) -> list[str]:
    """These slabs, their kin, and theirs in turn. It reads them in one round trip a generation."""
    found = dict.fromkeys(ids)
    generation = list(found)
    while generation:
        slabs.load(generation)
        generation = [id_ for id_ in dict.fromkeys(kin_of(generation)) if id_ not in found]
        found.update(dict.fromkeys(generation))
    return list(found)


def photo_of(dossier: Dossier, place: Place) -> Fact | None:
    """The photo that a piece was found on, while it stands."""
    for fact in dossier.facts:
        message = fact.message
        if isinstance(message, Photo) and message.image == place.image and not fact.retracted:
            return fact
    return None


class Lineage:
    """Settles each piece's one parent. Where the claims form a ring, the weakest is dropped.

    It caches what it reads, so it holds only until a dossier's facts change.
    """

    def __init__(self, slabs: HashTable[str, Dossier]) -> None:
        self._slabs = slabs
        self._lives: dict[str, list[Life]] = {}
        self._made: dict[Life, list[Claim]] = {}
        self._claims: dict[Life, list[Claim]] = {}
        self._links: dict[Life, Claim | None] = {}
        self._loaded: set[str] = set()

    def load_ancestors(self, ids: Iterable[str]) -> list[str]:
        """These slabs, and all above them that were not loaded before."""

        def above(generation: list[str]) -> list[str]:
            self._loaded.update(generation)
            lives = (life for id_ in generation for life in self.lives(id_))
            parents = {claim.parent for life in lives for claim in self._made_by(life)}
            return sorted(parents - self._loaded)

        return generations(self._slabs, ids, above)

    def lives(self, id: str) -> list[Life]:
        if id not in self._lives:
            self._lives[id] = lives_of(self._slabs[id])
        return self._lives[id]

    def parent(self, claim: Claim) -> Life:
        """The stone that had the parent's ID when it was cut, or when its photo was taken."""
        first, *later = self.lives(claim.parent)
        if not later:
            return first
        photo = claim.fact.place and photo_of(first.dossier, claim.fact.place)
        key = photo.order() if photo else claim.order
        return next((life for life in reversed(later) if life.start and life.start <= key), first)

    def claims(self, life: Life) -> list[Claim]:
        """A match stands only as long as the photo that it was found on."""
        if life not in self._claims:
            self._claims[life] = [
                claim
                for claim in self._made_by(life)
                if not (place := claim.fact.place) or photo_of(self._slabs[place.slab], place)
            ]
        return self._claims[life]

    def link(self, life: Life) -> Claim | None:
        """The claim that holds."""
        if life in self._links:
            return self._links[life]
        path: dict[Life, Claim] = {}
        at = life
        while at not in self._links and at not in path:
            if candidates := self.claims(at):
                path[at] = candidates[0]
                at = self.parent(candidates[0])
            else:
                self._links[at] = None
        self._links.update(path)
        if at in path:
            ring = list(path)[list(path).index(at) :]
            self._links[max(ring, key=lambda piece: (path[piece][:2], piece.id))] = None
        return self._links[life]

    def _made_by(self, life: Life) -> list[Claim]:
        if life not in self._made:
            self._made[life] = claims(life)
        return self._made[life]
