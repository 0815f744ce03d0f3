"""Turns the rows of a stock list into slabs, and names each row that cannot be one."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct

from slabtrace.errors import BadInput
from slabtrace.messages import SizeMm, check_attributes, check_id, check_text
from slabtrace.names import name_key, normalise_name
from slabtrace_app.stock_import.columns import ATTRIBUTE, SIDES, Column, heading_words, headings_of
from slabtrace_app.stock_import.entries import Entry, entries
from slabtrace_app.stock_import.lengths import length_mm, split_unit
from slabtrace_app.stock_import.numbering import with_full_ids
from slabtrace_models.readers.tables import Row

_ROCK_TYPE = re.compile(
    r"granit[eo]?|marble|m[aá]rmo(l|re?)?|marbre|mermer|quartz(ite)?|quarzite?|[cq]uar(c|tz)it[ao]"
    r"|limestone|sandstone|soapstone|dolomite|travertin[eo]?|onyx|slate|basalt|porcelain"
)
_NAMES_VARIETY = {"color", "colour", "cor", "colore", "farbe", "product", "item", "name", "stone"}
_COUNTS = {"qty", "quantity", "pcs", "pieces", "slabs", "cantidad", "qtd", "anzahl", "adet"}
# A block may be thicker than it is wide, but not by this much.
_MOST_THICKNESS_BY_SIDE = 5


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
    data = with_full_ids(entries(columns, rows))
    units = {column.field: column.unit for column in columns}
    sound = [entry for entry in data if not entry.fault]
    _require_units(columns, [entry.cells for entry in sound])
    _require_variety_column(columns, [entry.cells for entry in sound])
    result = StockList(has_bundles="bundle" in units)
    by_id: dict[str, ListedSlab] = {}
    for entry in data:
        try:
            slab = _slab(entry, units)
            first = by_id.setdefault(slab.id, slab)
            if first is not slab:
                raise BadInput(f"the slab {slab.id} is listed in row {first.row} already")
        except BadInput as error:
            result.refused.append(RowNote(entry.row, str(error)))
    result.slabs = list(by_id.values())
    result.notes = [*_keep_bundles_in_one_place(result.slabs), *_counts(columns, result.slabs)]
    return result


def _require_slab_column(columns: Sequence[Column], rows: Sequence[Row]) -> None:
    if not any(column.field == "slab" for column in columns):
        raise BadInput(
            f"no column gives the slabs' IDs. Say which of {headings_of(columns)} does "
            "(--column 'HEADING=slab')"
        )
    slab = next(column.heading for column in columns if column.field == "slab")
    if slab and any(column.heading == slab and column.field == ATTRIBUTE for column in columns):
        raise BadInput(f"it has two columns {slab!r}; put the tables below each other")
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


def _require_variety_column(columns: Sequence[Column], data: Sequence[dict[str, str]]) -> None:
    """Many lists give the type of rock as the material, and the variety as its colour."""
    names = [name_key(cells["variety"]) for cells in data if "variety" in cells]
    others = [
        column
        for column in columns
        if column.field == ATTRIBUTE and _NAMES_VARIETY.intersection(heading_words(column.heading))
    ]
    if others and 2 * sum(bool(_ROCK_TYPE.fullmatch(name)) for name in names) > len(names):
        raise BadInput(
            f"its varieties are types of rock. Say whether "
            f"{headings_of(others)} gives the variety (--column 'HEADING=variety'), or is to be "
            "left out (--column 'HEADING=ignore')"
        )


def _slab(entry: Entry, units: dict[str, str | None]) -> ListedSlab:
    row, cells, attributes, fault = entry
    if fault:
        raise BadInput(fault)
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
    given = _joined_sides(cells["size"], units["size"]) if "size" in cells else {}
    given |= {side: (cells[side], units[side]) for side in SIDES if side in cells}
    if not given.keys() - {"thickness"}:
        return None
    if absent := [side for side in SIDES if side not in given]:
        raise BadInput(f"its size has no {absent[0]}")
    length, width, thickness = (length_mm(side, *given[side]) for side in SIDES)
    if thickness > _MOST_THICKNESS_BY_SIDE * min(length, width):
        raise BadInput(
            f"it would be {length:g} mm long, {width:g} mm wide and {thickness:g} mm thick; "
            "check the order and the units"
        )
    return length, width, thickness


def _joined_sides(size: str, column_unit: str | None) -> dict[str, tuple[str, str | None]]:
    """Each side's text, and its unit unless the text has one."""
    parts = re.split(r"\s*[x×*]\s*", size, flags=re.IGNORECASE)
    if len(parts) > len(SIDES):
        raise BadInput(f"its size {size!r:.40} has more than three numbers")
    unit = split_unit(size)[1] or column_unit
    if len(parts) == len(SIDES) and column_unit not in (None, unit) and not split_unit(parts[0])[1]:
        # Where slabs are measured in inches, their thickness is still metric.
        if column_unit != "in":
            raise BadInput(f"its size {size!r:.40} may be in {column_unit} or in {unit}")
        unit = column_unit
    return {side: (text, unit) for side, text in zip(SIDES, parts, strict=False)}


def _counts(columns: Sequence[Column], slabs: Sequence[ListedSlab]) -> Iterator[RowNote]:
    """Names the rows that stand for several slabs. A quantity with decimals is an area."""
    for heading in (c.heading for c in columns if "".join(heading_words(c.heading)) in _COUNTS):
        counts = {slab.row: slab.attributes.get(heading, "1") for slab in slabs}
        if all(count.isdecimal() for count in counts.values()):
            for row, count in counts.items():
                if int(count) > 1:
                    yield RowNote(row, f"it is taken for one slab, though its {heading} is {count}")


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
