"""Turns the rows of a stock list into slabs, and names each row that cannot be one."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec import Struct

from slabtrace.errors import BadInput
from slabtrace.messages import SizeMm, check_attributes, check_id, check_text
from slabtrace.names import name_key, normalise_name
from slabtrace_app.stock_import.columns import ATTRIBUTE, HEADINGS, SIDES, Column, headings_of
from slabtrace_app.stock_import.lengths import length_mm, split_unit
from slabtrace_models.readers.tables import Row

_TOTAL = re.compile(r"(grand |sub-? ?)?(total[es]?|totaux|sum(me)?|gesamt|toplam)\b", re.IGNORECASE)
_BLANK = re.compile(r"[-–—]*|n/a", re.IGNORECASE)


class ListedSlab(Struct, kw_only=True):
    """What one row says. None stands for an empty cell, which says nothing."""

    row: int
    id: str
    block: str | None = None
    variety: str | None = None
    size_mm: SizeMm | None = None
    finish: str | None = None
    bundle: str | None = None
    location: str | None = None
    attributes: dict[str, str] = {}


class RowNote(Struct):
    row: int
    reason: str


class StockList(Struct):
    """`refused` rows are left out. The rows in `notes` go in, but not quite as they stand."""

    slabs: list[ListedSlab] = []
    refused: list[RowNote] = []
    notes: list[RowNote] = []
    has_bundles: bool = False


def parse(columns: Sequence[Column], rows: Sequence[Row]) -> StockList:
    """Raises BadInput where the columns leave a question that only the user can answer."""
    _require_slab_column(columns, rows)
    data = [(number, *_cells(columns, row)) for number, row in rows if _is_data(columns, row)]
    units = {column.field: column.unit for column in columns}
    _require_units(columns, [cells for _, cells, _ in data])
    by_block = _is_numbered_by_block([cells for _, cells, _ in data])
    result = StockList(has_bundles="bundle" in units)
    by_id: dict[str, ListedSlab] = {}
    for number, cells, attributes in data:
        try:
            slab = _slab(number, _with_full_ids(cells) if by_block else cells, attributes, units)
            first = by_id.setdefault(slab.id, slab)
            if first is not slab:
                raise BadInput(f"the slab {slab.id} is listed in row {first.row} already")
        except BadInput as error:
            result.refused.append(RowNote(number, str(error)))
    result.slabs = list(by_id.values())
    result.notes = _keep_bundles_in_one_place(result.slabs)
    return result


def _require_slab_column(columns: Sequence[Column], rows: Sequence[Row]) -> None:
    if not any(column.field == "slab" for column in columns):
        raise BadInput(
            f"no column gives the slabs' IDs. Say which of {headings_of(columns)} does "
            "(--column 'HEADING=slab')"
        )
    if not rows:
        raise BadInput("it has a header, but no rows below it")


def _require_units(columns: Sequence[Column], data: Sequence[dict[str, str]]) -> None:
    fields = {column.field for column in columns}
    lacking = [
        column
        for column in columns
        if column.field in (*SIDES, "size") and not column.unit
        if not any(split_unit(cells.get(column.field, ""))[1] for cells in data)
        if any(column.field in cells for cells in data)
    ]
    if lacking:
        raise BadInput(
            f"no unit is given for {headings_of(lacking)}. Say whether it is mm, cm, m or in "
            f"(--unit mm, or --unit {lacking[-1].field}=cm for one column)"
        )
    if "size" not in fields and (absent := set(SIDES) - fields) and fields & {"length", "width"}:
        side = min(absent)
        raise BadInput(
            f"a size needs a {side}, and no column gives one. Say which of "
            f"{headings_of(columns)} does (--column 'HEADING={side}'), or add one"
        )


def _is_data(columns: Sequence[Column], row: Sequence[str]) -> bool:
    """Totals, and the header again on a later page, are not."""
    filled = [cell for cell in row if cell]
    named = {column.field: cell for column, cell in zip(columns, row, strict=False)}
    is_total = (
        filled and _TOTAL.match(filled[0]) and not (named.get("slab") and named.get("variety"))
    )
    is_header = all(column.heading == cell for column, cell in zip(columns, row, strict=False))
    return bool(filled) and not is_total and not is_header


def _cells(columns: Sequence[Column], row: Sequence[str]) -> tuple[dict[str, str], dict[str, str]]:
    """The cells that are not blank: the fields by name, and the attributes by heading."""
    filled = [
        (c, cell) for c, cell in zip(columns, row, strict=False) if not _BLANK.fullmatch(cell)
    ]
    fields = {column.field: cell for column, cell in filled if column.field in HEADINGS}
    if any(row[len(columns) :]):
        fields["surplus"] = next(filter(None, row[len(columns) :]))
    return fields, {c.heading: normalise_name(cell) for c, cell in filled if c.field == ATTRIBUTE}


def _is_numbered_by_block(data: Sequence[dict[str, str]]) -> bool:
    """Whether the slab column counts 1, 2, 3 within each block, and so is no ID by itself."""
    numbers = [cells["slab"] for cells in data if "slab" in cells and "block" in cells]
    return 2 * sum(_is_ordinal(text) and int(text) < 100 for text in numbers) > len(numbers)


def _is_ordinal(text: str) -> bool:
    return text.isdecimal() and len(text) <= 3


def _with_full_ids(cells: dict[str, str]) -> dict[str, str]:
    if not _is_ordinal(cells.get("slab", "")):
        return cells
    if "block" not in cells:
        raise BadInput(f"it has the slab number {cells['slab']}, but no block")
    return cells | {"slab": f"{cells['block']}/{cells['slab']}"}


def _slab(
    row: int, cells: dict[str, str], attributes: dict[str, str], units: dict[str, str | None]
) -> ListedSlab:
    if "surplus" in cells:
        raise BadInput(f"it has more cells than the header: {cells['surplus']!r:.40}")
    if "slab" not in cells:
        raise BadInput("it has no slab ID")
    ids = {key: check_id(key, cells[key]) for key in ("slab", "block", "bundle") if key in cells}
    names = {
        key: check_text(key, normalise_name(cells[key]))
        for key in ("variety", "finish", "location")
        if key in cells
    }
    if ids.get("block") == ids["slab"]:
        raise BadInput(f"{ids['slab']} is both its slab and its block")
    return ListedSlab(
        row=row,
        id=ids["slab"],
        block=ids.get("block"),
        bundle=ids.get("bundle"),
        variety=names.get("variety"),
        finish=name_key(names["finish"]) if "finish" in names else None,
        location=names.get("location"),
        size_mm=_size(cells, units),
        attributes=check_attributes(attributes),
    )


def _size(cells: dict[str, str], units: dict[str, str | None]) -> SizeMm | None:
    """From three columns, or from one such as "300 x 180 x 2", with or without the thickness."""
    joined, unit = split_unit(cells.get("size", ""))
    parts = re.split(r"\s*[x×*]\s*", joined, flags=re.IGNORECASE) if joined else []
    given = {
        side: (text, unit or units["size"]) for side, text in zip(SIDES, parts, strict=False)
    } | {side: (cells[side], units[side]) for side in SIDES if side in cells}
    if not given.keys() - {"thickness"}:
        return None
    if absent := [side for side in SIDES if side not in given]:
        raise BadInput(f"its size has no {absent[0]}")
    length, width, thickness = (length_mm(side, *given[side]) for side in SIDES)
    return length, width, thickness


def _keep_bundles_in_one_place(slabs: Sequence[ListedSlab]) -> list[RowNote]:
    """A bundle is where most of its slabs are. One that is listed elsewhere was taken out."""
    bundles = defaultdict(list)
    for slab in slabs:
        if slab.bundle:
            bundles[slab.bundle].append(slab)
    notes = []
    for bundle, members in bundles.items():
        counts = Counter(name_key(slab.location) for slab in members if slab.location)
        usual = max(counts, key=counts.__getitem__, default=None)
        place = next((s.location for s in members if name_key(s.location or "") == usual), None)
        for slab in members:
            if slab.location and name_key(slab.location) != usual:
                reason = f"{slab.id} is at {slab.location}, so not in {bundle}, which is at {place}"
                notes.append(RowNote(slab.row, reason))
                slab.bundle = None
            else:
                slab.location = place
    return notes
