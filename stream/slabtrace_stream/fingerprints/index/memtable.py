"""The newest enrolments, which each process holds in memory until they fill a segment."""

from slabtrace_models.fingerprints.descriptors import Descriptors
from slabtrace_models.fingerprints.inverted_file import InvertedFile
from slabtrace_stream.fingerprints.index.segments import IndexRow, TableName
from slabtrace_stream.fingerprints.journal import Enrolment, JournalEntry


class Memtable:
    def __init__(self) -> None:
        self._enrolled: dict[str, tuple[IndexRow, dict[TableName, Descriptors]]] = {}
        self._tables: dict[TableName, InvertedFile | None] = {}
        self.entries = 0

    def __len__(self) -> int:
        return len(self._enrolled)

    def add(self, entry: JournalEntry, enrolment: Enrolment) -> None:
        stored: dict[TableName, bytes | None] = {
            "stock": enrolment.as_parent,
            "pieces": enrolment.as_piece,
        }
        found = {name: Descriptors.loads(data) for name, data in stored.items() if data}
        counts = len(found["stock"]), len(found.get("pieces", ()))
        row = IndexRow(enrolment.image, enrolment.slab, entry.file, entry.id.decode(), *counts)
        self._enrolled[entry.file] = row, found
        self.entries += sum(counts)
        for name in found:
            self._tables.pop(name, None)

    def rows(self) -> list[IndexRow]:
        return [row for row, _ in self._enrolled.values()]

    def rows_of(self, image: str) -> list[IndexRow]:
        return [row for row in self.rows() if row.image == image]

    def table(self, name: TableName) -> InvertedFile | None:
        if name not in self._tables:
            fingerprints = [found.get(name) for _, found in self._enrolled.values()]
            images = [row.image for row in self.rows()]
            self._tables[name] = (
                InvertedFile.of(images, fingerprints) if any(fingerprints) else None
            )
        return self._tables[name]
