"""Picks out the rows of a stock list that are about slabs, and reads their cells by field."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from slabtrace.errors import BadInput
from slabtrace.names import normalise_name
from slabtrace_app.stock_import.columns import ATTRIBUTE, HEADINGS, Column, heading_words, is_header
from slabtrace_models.readers.tables import Row

_TOTAL_WORD = r"(grand |sub-? ?)?total(es?|s)?|totaux|sum|(gesamt|zwischen)?summe|gesamt|toplam"
_TOTAL = re.compile(rf"({_TOTAL_WORD})\W*", re.IGNORECASE)
_TOTAL_OF = re.compile(rf"({_TOTAL_WORD})[ :].*|.* ({_TOTAL_WORD}):?", re.IGNORECASE)
# A subtotal may count the slabs and add up their lengths, but has none of these.
_DESCRIPTIVE = ("block", "variety", "thickness", "size", "finish", "bundle", "location")
_BLANK = re.compile(r"[-–—?]*|n/a|none", re.IGNORECASE)
_DITTO = re.compile(r"[\"”“„″〃]|''|,,|-\"-|idem|ditto", re.IGNORECASE)
# What a spreadsheet leaves of a failed formula, and of a long number.
_LOST = re.compile(r"#(N/A|NV|[^\W\d][\w/]+[!?]|#+)|\d[.,]\d+E\+[1-9]\d")
_DIGIT = re.compile(r"\d")


class Entry(NamedTuple):
    """A row's cells that are not blank: `cells` by field, and `attributes` by heading.

    `fault` says why the row is no slab, if that is known already.
    """

    row: int
    cells: dict[str, str]
    attributes: dict[str, str]
    fault: str | None


def entries(columns: Sequence[Column], rows: Sequence[Row]) -> list[Entry]:
    """Skips totals and repeats of the header. A ditto mark takes the cell above it."""
    above, found = Row(0, []), []
    for row in rows:
        texts = [above.at(n) if _DITTO.fullmatch(t) else t for n, t in enumerate(row.cells)]
        filled = [(c, t) for c, t in zip(columns, texts, strict=False) if not _BLANK.fullmatch(t)]
        cells = {column.field: text for column, text in filled if column.field in HEADINGS}
        if not any(row.cells) or _is_total(row, cells) or _repeats_header(columns, row, cells):
            continue
        above = Row(row.number, texts)
        attributes = {c.heading: normalise_name(text) for c, text in filled if c.field == ATTRIBUTE}
        found.append(Entry(row.number, cells, attributes, _fault(cells, texts[len(columns) :])))
    return list(_with_remarks_refused(found))


def _with_remarks_refused(found: Sequence[Entry]) -> Iterator[Entry]:
    """A heading or a footer stands alone in the slab column, and is unlike the other rows' IDs."""
    full = (e for e in found if not e.fault and len(e.cells) + len(e.attributes) > 1)
    id_shapes = {_shape(entry.cells["slab"]) for entry in full}
    for entry in found:
        if id_shapes and not entry.fault and _shape(text := entry.cells["slab"]) not in id_shapes:
            yield entry._replace(fault=f"it has only {text!r:.40}, which is unlike the other IDs")
        else:
            yield entry


def _shape(text: str) -> tuple[bool, bool]:
    return " " in text, bool(_DIGIT.search(text))


def _is_total(row: Row, cells: dict[str, str]) -> bool:
    """A longer label, such as "Total White", may also be a value in a slab's row."""
    label = next(filter(None, row.cells))
    if _TOTAL.fullmatch(label) or _TOTAL.fullmatch(cells.get("slab", "")):
        return True
    if not _TOTAL_OF.fullmatch(label):
        return False
    slab = cells.get("slab", label)
    is_described = any(cells.get(field, label) != label for field in _DESCRIPTIVE)
    return slab == label or (slab.isdecimal() and not is_described)


def _repeats_header(columns: Sequence[Column], row: Row, cells: dict[str, str]) -> bool:
    """Raises BadInput for another header, whose rows may have other columns or units."""
    pairs = [(column.heading, text) for column, text in zip(columns, row.cells, strict=False)]
    if _DIGIT.search(cells.get("slab", "")):  # spares the rows of slabs the costlier tests
        return all(heading == text for heading, text in pairs)
    if all(heading_words(heading) == heading_words(text) for heading, text in pairs):
        return True
    if is_header(row.cells):
        raise BadInput(f"row {row.number} is another header; give each table a sheet of its own")
    return False


def _fault(cells: dict[str, str], surplus: Sequence[str]) -> str | None:
    if extra := next(filter(None, surplus), None):
        return f"it has more cells than the header: {extra!r:.40}"
    if "slab" not in cells:
        return "it has no slab ID"
    for field, text in cells.items():
        if _LOST.fullmatch(text):
            return f"the spreadsheet has lost its {field}, and gives {text!r:.40}"
    return None
