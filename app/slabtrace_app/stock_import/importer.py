"""Plans an import, and numbers its messages. The command and the page both send them."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from hashlib import sha256

from msgspec import Struct

from slabtrace.client import Client
from slabtrace.errors import BadInput
from slabtrace.messages import Frame, Message
from slabtrace.names import variety_key
from slabtrace.storage.facts import Photo, unretracted
from slabtrace_app.stock_import.changes import changes_for
from slabtrace_app.stock_import.columns import Column, require_headings
from slabtrace_app.stock_import.history import ImportHistory, PastImport
from slabtrace_app.stock_import.photos import PhotoMatch, match_photos
from slabtrace_app.stock_import.reading import ListOptions, Sheet
from slabtrace_app.stock_import.stock_list import RowNote, parse
from slabtrace_models.data.images import check_image


class ImportSummary(Struct, kw_only=True):
    """`slabs` and `area_m2` are the totals of the rows that are taken.

    `id` is null unless something was imported. `unknown_varieties` are those that the catalogue
    lacks, each with the variety that it may be a misspelling of.
    """

    id: str | None = None
    slabs: int
    area_m2: float
    new: int
    changed: int
    unchanged: int
    varieties: dict[str, int]
    unknown_varieties: dict[str, str | None]
    refused: list[RowNote]
    notes: list[RowNote]
    photos: list[PhotoMatch]
    columns: list[Column]


class PlannedImport:
    """Raises BadInput where only the user can say how to read the list. It changes nothing."""

    def __init__(
        self,
        client: Client,
        sheets: Sequence[Sheet],
        options: ListOptions,
        photos: Sequence[str],
        by: str,
    ) -> None:
        if len(sheets) > 1:
            names = ", ".join(repr(sheet.name) for sheet in sheets)
            raise BadInput(f"any of the sheets {names} could be the list: choose one (--sheet)")
        require_headings(sheets[0].columns, options.columns)
        self.stock = parse(sheets[0].columns, sheets[0].rows)
        self._history, self._by = ImportHistory(client.redis), by
        self._changes = changes = changes_for(client, self.stock, by)
        refused_rows, catalogue = {note.row for note in changes.refused}, client.catalogue()
        slabs = [slab for slab in self.stock.slabs if slab.row not in refused_rows]
        listed = [slab.variety for slab in slabs if slab.variety]
        spellings = {variety_key(name): name for name in reversed(listed)}
        varieties = Counter(spellings[variety_key(name)] for name in listed)
        unknown = [
            name for name in varieties if catalogue.varieties and not catalogue.by_name(name)
        ]
        self.summary = ImportSummary(
            slabs=len(slabs),
            area_m2=round(sum(s.size_mm[0] * s.size_mm[1] for s in slabs if s.size_mm) / 1e6, 4),
            new=changes.new,
            changed=changes.changed,
            unchanged=len(slabs) - changes.new - changes.changed,
            varieties=dict(varieties.most_common()),
            unknown_varieties={n: getattr(catalogue.nearest(n), "name", None) for n in unknown},
            refused=sorted([*self.stock.refused, *changes.refused], key=lambda note: note.row),
            notes=sorted([*self.stock.notes, *changes.notes], key=lambda note: note.row),
            photos=match_photos(photos, [slab.id for slab in slabs]),
            columns=sheets[0].columns,
        )

    def begin(self, file: str) -> tuple[str, list[Message]]:
        """Enters the import in the history. Gives its ID, and the messages for its rows."""
        entry = PastImport(file=file, by=self._by, rows=self.summary.slabs)
        self._history.save(entry)
        messages, now = self._changes.messages, datetime.now(UTC)
        if messages:
            self.summary.id = entry.id
            ids = self._history.allocate_ids(entry.id, len(messages))
            for number, message in enumerate(messages):
                message.id, message.time = ids[number], now + timedelta(microseconds=number)
        return entry.id, messages


def frame_for(
    client: Client, import_id: str, slab: str, image: bytes, mm_per_pixel: float | None
) -> Frame | None:
    """The message for one photo of an import, or None if the slab has that photo already."""
    check_image(image)
    name = sha256(image).hexdigest()
    for dossier in client.dossiers_of([slab]):
        for fact in unretracted(dossier.facts):
            if isinstance(fact.message, Photo) and fact.message.image == name:
                return None
    (id_,) = ImportHistory(client.redis).allocate_ids(import_id, 1)
    return Frame(id=id_, time=datetime.now(UTC), slab=slab, mm_per_pixel=mm_per_pixel)
