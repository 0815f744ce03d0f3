"""The messages that bring the plant in line with a stock list.

A row is compared with what earlier imports said of its slab, and not with the slab's record. So
importing a list again never undoes the work that the plant has done since.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from slabtrace.client import Client
from slabtrace.errors import NotFound
from slabtrace.messages import Cut, Describe, Label, Message, Move, Pack, Unpack, stamp
from slabtrace.names import name_key, variety_key
from slabtrace.storage.facts import Fact, unretracted
from slabtrace_app.stock_import.history import is_imported
from slabtrace_app.stock_import.stock_list import ListedSlab, RowNote, StockList

_PAGE = 500
# With the longest IDs, a message that lists this many is still within the limit on its size.
_IDS_A_MESSAGE = 900


@dataclass
class Changes:
    """The messages are in order, and have yet to get their import's IDs."""

    messages: list[Message] = field(default_factory=list)
    new: int = 0
    changed: int = 0
    notes: list[RowNote] = field(default_factory=list)
    refused: list[RowNote] = field(default_factory=list)


def changes_for(client: Client, stock: StockList, by: str) -> Changes:
    planner = _Planner(client, by, stock.has_bundles)
    for start in range(0, len(stock.slabs), _PAGE):
        page = stock.slabs[start : start + _PAGE]
        dossiers = {each.id: each for each in client.dossiers_of([slab.id for slab in page])}
        for slab in page:
            dossier = dossiers.get(slab.id)
            record = dossier.record if dossier else None
            history = unretracted(dossier.history()) if dossier else []
            planner.add(slab, history, record.state if record and not record.void else None)
    return planner.finish()


def _as_imported(slab: ListedSlab, history: Iterable[Fact]) -> ListedSlab:
    """The row that earlier imports add up to. A bundled slab's location is left to its bundle."""
    before = ListedSlab(row=slab.row, id=slab.id)
    for fact in filter(is_imported, history):
        message = fact.message
        if isinstance(message, Label):
            before.variety = message.variety
        if isinstance(message, Label | Describe):
            before.size_mm = message.size_mm or before.size_mm
            before.finish = message.finish or before.finish
        if isinstance(message, Describe):
            before.attributes |= message.attributes
        elif isinstance(message, Cut) and message.slab != slab.id:
            before.block = message.slab
        elif isinstance(message, Pack | Unpack):
            before.bundle = message.container if isinstance(message, Pack) else None
            before.location = None
        elif isinstance(message, Move) and message.slab:
            before.bundle, before.location = None, message.location
    return before


class _Planner:
    """Collects one cut for each block, and one pack and one move for each bundle."""

    def __init__(self, client: Client, by: str, has_bundles: bool) -> None:
        self._client, self._by, self._has_bundles = client, by, has_bundles
        self._changes = Changes()
        self._cut_from: dict[str, list[str]] = defaultdict(list)
        self._not_cut_from: dict[str, set[str]] = defaultdict(set)
        self._packed: dict[str, list[str]] = defaultdict(list)
        self._bundles_to_move: dict[str, str | None] = {}

    def add(self, slab: ListedSlab, history: Sequence[Fact], state: str | None) -> None:
        """`history` has the facts that stand, and `state` is that of its record, if it has one."""
        cuts = [f for f in history if isinstance(f.message, Cut) and f.message.slab == slab.id]
        if any(map(is_imported, cuts)):
            self._changes.refused.append(RowNote(slab.row, f"{slab.id} is a block, not a slab"))
            return
        before = _as_imported(slab, history)
        if cuts and slab.size_mm not in (None, before.size_mm):
            reason = f"{slab.id} has been cut, so its size is left out"
            self._changes.notes.append(RowNote(slab.row, reason))
            slab = replace(slab, size_mm=None)
        messages = list(_descriptions(slab, before, self._by, is_new=state is None))
        is_recut = slab.block is not None and slab.block != before.block
        if slab.block and is_recut:
            self._cut_from[slab.block].append(slab.id)
            if before.block:
                self._not_cut_from[before.block].add(slab.id)
        is_packed = slab.bundle is not None and slab.bundle != before.bundle
        handling = list(self._handling_alone(slab, before))
        if state in (None, "in_stock"):
            messages += handling
            if slab.bundle and is_packed:
                self._packed[slab.bundle].append(slab.id)
            is_packed |= self._is_moved_with_bundle(slab)
        elif is_packed or handling:
            reason = f"{slab.id} is {state}, so its bundle and location are left out"
            self._changes.notes.append(RowNote(slab.row, reason))
            is_packed = False
        self._changes.messages += messages
        self._changes.new += state is None
        self._changes.changed += state is not None and bool(messages or is_recut or is_packed)

    def finish(self) -> Changes:
        retractions = list(self._withdraw_wrong_cuts())
        cuts = [
            Cut(**stamp(), slab=block, pieces=part)
            for block, pieces in self._cut_from.items()
            for part in _parts(pieces)
        ]
        packs = [
            Pack(**stamp(), container=bundle, slabs=part)
            for bundle, slabs in self._packed.items()
            for part in _parts(slabs)
        ]
        moves = [
            Move(**stamp(), container=bundle, location=location)
            for bundle, location in self._bundles_to_move.items()
            if location
        ]
        self._changes.messages = [*retractions, *cuts, *self._changes.messages, *packs, *moves]
        return self._changes

    def _handling_alone(self, slab: ListedSlab, before: ListedSlab) -> Iterator[Message]:
        if slab.bundle or (before.bundle and not self._has_bundles and not slab.location):
            return
        if slab.location and name_key(slab.location) != name_key(before.location or ""):
            # A list with no bundles takes no slab out of its bundle while they are in one place.
            stays = before.bundle and not self._has_bundles
            if not (stays and self._imported_location(before.bundle) == name_key(slab.location)):
                yield Move(**stamp(), slab=slab.id, location=slab.location)
        elif before.bundle:
            yield Unpack(**stamp(), container=before.bundle, slabs=[slab.id])

    def _is_moved_with_bundle(self, slab: ListedSlab) -> bool:
        if not (slab.bundle and slab.location):
            return False
        if slab.bundle not in self._bundles_to_move:
            is_there = self._imported_location(slab.bundle) == name_key(slab.location)
            self._bundles_to_move[slab.bundle] = None if is_there else slab.location
        return self._bundles_to_move[slab.bundle] is not None

    def _imported_location(self, bundle: str | None) -> str | None:
        """The key of the location that imports last gave this load."""
        try:
            dossier = self._client.container_dossier(bundle or "")
        except NotFound:
            return None
        if not (dossier.record and dossier.record.slabs):
            return None
        moves = [fact.message for fact in filter(is_imported, unretracted(dossier.facts))]
        return next((name_key(m.location) for m in reversed(moves) if isinstance(m, Move)), None)

    def _withdraw_wrong_cuts(self) -> Iterator[Message]:
        """The earliest cut holds, so a wrong one is retracted, and its other pieces cut again."""
        for block in self._client.dossiers_of(list(self._not_cut_from)):
            wrong = self._not_cut_from[block.id]
            for fact in filter(is_imported, unretracted(block.facts)):
                cut = fact.message
                if isinstance(cut, Cut) and cut.slab == block.id and wrong.intersection(cut.pieces):
                    yield fact.retraction(self._by)
                    self._cut_from[block.id] += [id for id in cut.pieces if id not in wrong]


def _descriptions(slab: ListedSlab, before: ListedSlab, by: str, is_new: bool) -> Iterator[Message]:
    size_mm = None if slab.size_mm == before.size_mm else slab.size_mm
    finish = None if slab.finish == before.finish else slab.finish
    known = {name_key(name): text for name, text in before.attributes.items()}
    attributes = {k: text for k, text in slab.attributes.items() if known.get(name_key(k)) != text}
    if slab.variety and variety_key(slab.variety) != variety_key(before.variety or ""):
        yield Label(
            **stamp(), slab=slab.id, variety=slab.variety, size_mm=size_mm, finish=finish, by=by
        )
        size_mm, finish, is_new = None, None, False
    if is_new and not (size_mm or finish or attributes or slab.block):
        attributes = {"Source": "stock list"}  # a bare ID would count as a mis-scan, not as stock
    if size_mm or finish or attributes:
        yield Describe(
            **stamp(), slab=slab.id, size_mm=size_mm, finish=finish, attributes=attributes
        )


def _parts(ids: Sequence[str]) -> Iterator[list[str]]:
    for start in range(0, len(ids), _IDS_A_MESSAGE):
        yield list(ids[start : start + _IDS_A_MESSAGE])
