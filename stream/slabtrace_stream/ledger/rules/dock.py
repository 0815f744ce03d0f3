"""The check at the dock: pure rules for what may be packed and shipped for an order."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from slabtrace.records import Alert, LoadPiece, OrderRecord
from slabtrace.stock import same_thickness
from slabtrace_stream.ledger.rules.dock_shade import ShadeComparison

Tolerance = Callable[[str | None], float | None]


def check(
    pieces: Sequence[LoadPiece], order: OrderRecord | None, tolerance: Tolerance
) -> list[Alert]:
    """What is wrong with all the packed and shipped pieces of an order, or with a load of none.

    `tolerance` gives a variety's largest CIEDE2000, which the order's own outranks. Where there is
    neither, the load's own blocks suggest one.
    """
    alerts = [alert for piece in pieces for alert in _piece_alerts(piece, order)]
    for comparison in compare_shades(pieces, order, tolerance):
        alerts += comparison.alerts
    return sorted(alerts, key=lambda alert: (alert.slab, alert.kind))


def compare_shades(
    pieces: Sequence[LoadPiece], order: OrderRecord | None, tolerance: Tolerance
) -> Iterator[ShadeComparison]:
    """One comparison for each variety and finish. A camera's shades have one of their own."""
    comparable: dict[tuple[str | None, str | None, bool], list[LoadPiece]] = defaultdict(list)
    for piece in pieces:
        if piece.lab is not None:
            comparable[piece.variety, piece.finish, piece.shade_source == "camera"].append(piece)
    for (variety, _, _), group in comparable.items():
        yield ShadeComparison(group, (order.max_delta_e if order else None) or tolerance(variety))


def _piece_alerts(piece: LoadPiece, order: OrderRecord | None) -> Iterator[Alert]:
    id_ = piece.id
    if piece.held:
        reason = f": {piece.held.reason}" if piece.held.reason else ""
        yield Alert("held", f"{id_} was put on hold by {piece.held.by}{reason}", id_)
    if order is None:
        return
    if piece.reserved not in (None, order.id):
        text = f"{id_} is reserved for order {piece.reserved}, not for {order.id}"
        yield Alert("wrong_order", text, id_)
    if order.variety and piece.variety and piece.variety != order.variety:
        text = f"{id_} is {piece.variety}, and order {order.id} is for {order.variety}"
        yield Alert("wrong_variety", text, id_)
    asked, actual = order.thickness_mm, piece.thickness_mm
    if asked and actual and not same_thickness(actual, asked):
        text = f"{id_} is {actual:g} mm thick, and order {order.id} is for {asked:g} mm"
        yield Alert("wrong_thickness", text, id_)
