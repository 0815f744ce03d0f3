"""The contents of a load's documents, and the tables of recalls, stocktakes and reports."""

from collections import defaultdict
from typing import NamedTuple

from slabtrace.client import Client
from slabtrace.config.catalogue import Variety
from slabtrace.errors import BadInput
from slabtrace.orders.recalls import Recall, RecalledStone, order_or_blank
from slabtrace.records import Alert, OrderRecord, Record
from slabtrace.reports import Report
from slabtrace.shades.lots import natural_key
from slabtrace.stock import Amount
from slabtrace.stocktake import Difference, Stocktake
from slabtrace_app.exports.table import ExportTable

_PACKING_COLUMNS = (
    *("order", "customer", "crate", "id", "variety", "finish", "length_mm", "width_mm"),
    *("thickness_mm", "area_m2", "block", "state"),
    *("traditional_name", "petrological_family", "typical_colour", "place_of_origin"),
)


class CrateLoad(NamedTuple):
    """`id` is None for the pieces that were shipped loose."""

    id: str | None
    pieces: list[Record]

    @property
    def amount(self) -> Amount:
        return Amount.of(self.id or "", self.pieces)

    @property
    def blocks(self) -> list[str]:
        return sorted({piece.block for piece in self.pieces if piece.block}, key=natural_key)


class Consignment(NamedTuple):
    """The packed and shipped pieces of an order, or one crate's latest load.

    `varieties` has the catalogue's entry for each variety in it, with its EN 12440 denomination.
    """

    name: str
    order: OrderRecord | None
    crates: list[CrateLoad]
    varieties: list[Variety]
    alerts: list[Alert]

    @property
    def whole(self) -> CrateLoad:
        return CrateLoad(None, [piece for crate in self.crates for piece in crate.pieces])


def consignment(client: Client, order: str | None, crate: str | None) -> Consignment:
    found: OrderRecord | None
    by_crate: dict[str | None, list[Record]]
    if order is not None and crate is None:
        terms = client.order(order)
        name, found, alerts = terms.id, terms, terms.alerts
        by_crate = defaultdict(list)
        for piece in client.records_of([*terms.packed, *terms.shipped]):
            by_crate[piece.container].append(piece)
    elif crate is not None and order is None:
        box = client.container(crate)
        ids, order_id, alerts = box.slabs, box.order, box.alerts
        if not ids and box.shipments:
            last = box.shipments[-1]
            ids, order_id, alerts = last.slabs, last.order, last.alerts
        name, found = box.id, order_or_blank(client, order_id) if order_id else None
        by_crate = {box.id: client.records_of(ids)} if ids else {}
    else:
        raise BadInput("give either `order` or `crate`")
    loads = [
        CrateLoad(id_, sorted(by_crate[id_], key=lambda piece: natural_key(piece.id)))
        for id_ in sorted(by_crate, key=lambda id_: (id_ is None, natural_key(id_ or "")))
    ]
    catalogue = client.catalogue()
    names = sorted({piece.variety for load in loads for piece in load.pieces if piece.variety})
    varieties = [catalogue.by_name(each) or Variety(name=each) for each in names]
    return Consignment(name, found, loads, varieties, alerts)


def packing_table(load: Consignment) -> ExportTable:
    order = (load.order.id, load.order.customer) if load.order else (None, None)
    varieties = {variety.name: variety for variety in load.varieties}
    rows = (
        (
            *(*order, crate.id, piece.id, piece.variety, piece.finish),
            *(piece.size_mm or (None, None))[:2],
            *(piece.thickness_mm, piece.area_m2, piece.block, piece.state),
            *(getattr(varieties.get(piece.variety or ""), f, None) for f in _PACKING_COLUMNS[-4:]),
        )
        for crate in load.crates
        for piece in crate.pieces
    )
    return ExportTable("packing-list", _PACKING_COLUMNS, rows)


def recall_table(recall: Recall) -> ExportTable:
    return ExportTable.of("recall", RecalledStone.__struct_fields__, recall.stones)


def stocktake_table(result: Stocktake) -> ExportTable:
    fields = Difference.__struct_fields__
    rows = (
        (result.location, finding, *(getattr(difference, field) for field in fields))
        for finding in ("missing", "misplaced", "unexpected")
        for difference in getattr(result, finding)
    )
    return ExportTable("stocktake", ("counted_at", "finding", *fields), rows)


def report_table(report: Report) -> ExportTable:
    return ExportTable(report.name, report.columns, (list(row.values()) for row in report.rows))
