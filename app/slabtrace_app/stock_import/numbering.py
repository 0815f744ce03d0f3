"""Makes IDs for slabs and bundles that a stock list numbers within each block."""

import re
from collections.abc import Sequence

from slabtrace.errors import BadInput
from slabtrace_app.stock_import.entries import Entry

# A letter marks a part of a slab, as in 3A.
_ORDINAL = re.compile(r"(\d{1,3})[A-Za-z]?")
# More repeats than this share of the rows are not typing mistakes.
_MOST_REPEATS = 0.2


def with_full_ids(entries: Sequence[Entry]) -> list[Entry]:
    """Raises BadInput where the slabs are numbered within something that is not known."""
    rows = [entry.cells for entry in entries if not entry.fault]
    of_blocks = [cells for cells in rows if "block" in cells]
    slabs = _are_ordinals([cells["slab"] for cells in of_blocks])
    if not slabs:
        _require_distinct([cells["slab"] for cells in rows])
    bundled = [cells for cells in of_blocks if "bundle" in cells]
    start_at_one = {cells["block"] for cells in bundled if _ordinal(cells["bundle"]) == 1}
    bundles = 2 * len(start_at_one) > len({cells["block"] for cells in bundled})
    return [entry if entry.fault else _completed(entry, slabs, bundles) for entry in entries]


def _completed(entry: Entry, slabs: bool, bundles: bool) -> Entry:
    cells, block = dict(entry.cells), entry.cells.get("block")
    if slabs and _ordinal(cells["slab"]) is not None:
        if not block:
            return entry._replace(fault=f"it has the slab number {cells['slab']}, but no block")
        cells["slab"] = f"{block}/{cells['slab']}"
    if bundles and block and _ordinal(cells.get("bundle", "")) is not None:
        cells["bundle"] = f"{block}/bundle-{cells['bundle']}"
    return entry._replace(cells=cells)


def _ordinal(text: str) -> int | None:
    return int(found[1]) if (found := _ORDINAL.fullmatch(text)) else None


def _are_ordinals(texts: Sequence[str]) -> bool:
    return 2 * sum(number is not None and number < 100 for number in map(_ordinal, texts)) > len(
        texts
    )


def _require_distinct(slabs: Sequence[str]) -> None:
    if _are_ordinals(slabs) and len(slabs) - len(set(slabs)) > _MOST_REPEATS * len(slabs):
        raise BadInput(
            "the slabs' numbers repeat, so they are no IDs. Say which column they count within "
            "(--column 'HEADING=block'), or which has the IDs (--column 'HEADING=slab')"
        )
