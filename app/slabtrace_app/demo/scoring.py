"""The plant's records, checked against the simulator's truth."""

from collections.abc import Mapping, Sequence

from msgspec import Struct, field

from slabtrace.client import Client
from slabtrace.records import Record
from slabtrace_edge.simulator.script import Slab, TruePiece
from slabtrace_edge.simulator.varieties import NEWCOMER


class Outcomes(Struct):
    """What the records say of some pieces. Each piece counts under one of the four outcomes.

    `held` are those marked as a mismatch, which wait for a person. `unnamed` have no variety.
    """

    count: int = 0
    right: int = 0
    wrong: int = 0
    held: int = 0
    unnamed: int = 0

    def add(self, record: Record, variety: str) -> None:
        self.count += 1
        if record.status == "mismatch":
            self.held += 1
        elif record.variety is None:
            self.unnamed += 1
        elif record.variety == variety:
            self.right += 1
        else:
            self.wrong += 1


class CodeCounts(Struct):
    count: int = 0
    flagged: int = 0


class Parents(Struct):
    """Unmarked pieces, by the parent that their grain led to."""

    count: int = 0
    right: int = 0
    wrong: int = 0

    def add(self, record: Record, slab_id: str) -> None:
        self.count += 1
        self.right += record.parent == slab_id
        self.wrong += record.parent not in (None, slab_id)


class DemoScore(Struct):
    """`new_variety` are the pieces of the variety that the model never saw, among `pieces`."""

    slabs: int = 0
    pieces: Outcomes = field(default_factory=Outcomes)
    in_place: int = 0
    new_variety: Outcomes = field(default_factory=Outcomes)
    unmarked: Parents = field(default_factory=Parents)
    right_codes: CodeCounts = field(default_factory=CodeCounts)
    wrong_codes: CodeCounts = field(default_factory=CodeCounts)

    def add(self, slab: Slab, records: Mapping[str, Record]) -> None:
        self.slabs += 1
        if slab.coded_as:
            codes = self.right_codes if slab.coded_as == slab.variety else self.wrong_codes
            codes.count += 1
            codes.flagged += records[slab.id].status == "mismatch"
        for piece in slab.pieces:
            self._add_piece(slab, piece, records[piece.id])

    def _add_piece(self, slab: Slab, piece: TruePiece, record: Record) -> None:
        self.pieces.add(record, slab.variety)
        self.in_place += has_arrived(record, slab)
        if slab.variety == NEWCOMER.name:
            self.new_variety.add(record, slab.variety)
        if not piece.marked:
            self.unmarked.add(record, slab.id)


def has_arrived(piece: Record, slab: Slab) -> bool:
    """Whether the record has a piece where the script left it."""
    if slab.shipped:
        return piece.state == "shipped"
    return (piece.container, piece.location) == (slab.crate, slab.location)


def family_records(client: Client, slab: Slab) -> dict[str, Record]:
    ids = [slab.id, *(piece.id for piece in slab.pieces)]
    return {record.id: record for record in client.records_of(ids)}


def score_run(client: Client, slabs: Sequence[Slab]) -> DemoScore:
    total = DemoScore()
    for slab in slabs:
        total.add(slab, family_records(client, slab))
    return total
