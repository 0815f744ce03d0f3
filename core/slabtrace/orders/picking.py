"""Picks the free stock that covers an area in the closest shade."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from msgspec import Struct

from slabtrace.client import Client
from slabtrace.errors import BadInput, NotFound
from slabtrace.records import Lab, Record, ShadeSource
from slabtrace.shades import tolerance
from slabtrace.shades.difference import spread
from slabtrace.shades.lots import (
    SLACK_M2,
    Candidate,
    closest_lot,
    complexity,
    simplest_lot,
    within_reach,
)
from slabtrace.stock import Filter, Stock

_SETTLED = ("confirmed", "unverified", "identified")
# These alerts are about a piece's neighbours, its messages or the catalogue, and say nothing
# against the stone.
_HARMLESS_ALERTS = ("mixed_crate", "off_shade", "wrong_clock", "reserved_twice", "unknown_variety")
_SHADES_OF_A_BLOCK, _BLOCKS_FOR_TOLERANCE = 8, 50


class NotEnoughStock(NotFound):
    """No thickness and finish of the variety has enough free stock."""


class LotPiece(Struct, kw_only=True):
    id: str
    area_m2: float
    location: str | None
    container: str | None
    block: str | None
    size_mm: tuple[float, float, float] | None
    lab: Lab | None
    shade_source: ShadeSource | None


class Lot(Struct, kw_only=True):
    """Pieces of one variety, thickness and finish.

    Attributes:
        spread: The largest CIEDE2000 between two pieces; None where some have no measured shade.
        tolerance: The variety's, or else the default that its blocks in stock suggest.
    """

    variety: str
    thickness_mm: float | None
    finish: str | None
    area_m2: float
    spread: float | None
    tolerance: float
    pieces: list[LotPiece]


def pick(
    client: Client,
    variety: str,
    area_m2: float,
    thickness_mm: float | None = None,
    finish: str | None = None,
    *,
    exclude: Collection[str] = (),
    match: Collection[Lab] = (),
) -> Lot:
    """The lot with the smallest spread. It reserves nothing.

    With no thickness or finish given, each is tried by itself. Pieces with no measured shade are
    used only where the others fall short. Raises NotEnoughStock where all of them do.

    Args:
        exclude: IDs to leave out.
        match: Shades that an order already has. The lot keeps near them; its spread counts them.
    """
    for name, value in (("area", area_m2), ("thickness", thickness_mm)):
        if value is not None and not 0 < value < math.inf:
            raise BadInput(f"the {name} must be a number above 0, not {value:g}")
    if not variety.strip():
        raise BadInput("name the variety to pick")
    stock = Stock(client, Filter(variety=variety, thickness_mm=thickness_mm, finish=finish))
    in_stock = stock.partial_records()
    kinds: dict[tuple[float | None, str | None], dict[str, Record]] = defaultdict(dict)
    available = free(client, in_stock)
    for record in available:
        if record.area_m2 and record.id not in exclude:
            nominal = thickness_mm or (record.thickness_mm and round(record.thickness_mm))
            kinds[nominal, record.finish][record.id] = record
    tried = ((_best_lot(records.values(), area_m2, match), kind) for kind, records in kinds.items())
    lots = [(lot, kind) for lot, kind in tried if lot]
    if not lots:
        shortage = _shortage(client, stock.within, area_m2, [k.values() for k in kinds.values()])
        raise NotEnoughStock(shortage + _passed_over(in_stock, available))
    lot, kind = min(lots, key=lambda each: _rank(each[0], match))
    name = stock.within.variety or variety
    return Lot(
        variety=name,
        thickness_mm=kind[0],
        finish=kind[1],
        area_m2=round(sum(piece.area_m2 for piece in lot), 4),
        spread=_spread(lot, match),
        tolerance=suggested_tolerance(client, name, in_stock),
        pieces=[_lot_piece(kinds[kind][piece.id]) for piece in lot],
    )


def free(client: Client, records: Iterable[Record]) -> list[Record]:
    """The stock that is not held, doubtful, reserved or packed for an order."""
    sound = [record for record in records if record.stock and is_sound(record)]
    crates = client.containers_of(list({r.container for r in sound if r.container}))
    taken = {crate.id for crate in crates if crate.order and crate.state == "in_stock"}
    return [record for record in sound if not record.reserved and record.container not in taken]


def is_sound(record: Record) -> bool:
    return (
        record.held is None
        and record.status in _SETTLED
        and all(alert.kind in _HARMLESS_ALERTS for alert in record.alerts)
    )


def suggested_tolerance(client: Client, variety: str, stock: Iterable[Record]) -> float:
    """The catalogue's for the variety, or else the default that its blocks in `stock` suggest."""
    if (listed := client.catalogue().by_name(variety)) and listed.max_delta_e:
        return listed.max_delta_e
    blocks: dict[object, set[Lab]] = defaultdict(set)
    for record in stock:
        if record.block and record.lab:
            blocks[record.block, record.finish].add(record.lab)
    measured = sorted(blocks.values(), key=len, reverse=True)[:_BLOCKS_FOR_TOLERANCE]
    samples = (sorted(labs)[:: 1 + len(labs) // _SHADES_OF_A_BLOCK] for labs in measured)
    gaps = [gap for labs in samples for gap in tolerance.differences(labs)]
    return tolerance.default_tolerance(gaps)


def _best_lot(records: Iterable[Record], area_m2: float, match: Collection[Lab]) -> list[Candidate]:
    pieces = sorted(map(_candidate, records), key=lambda piece: piece.id)
    measured = [piece for piece in pieces if piece.lab]
    if match and measured:
        measured = within_reach(measured, area_m2, list(match))
    for choose, among in ((closest_lot, measured), (simplest_lot, pieces)):
        if among and sum(piece.area_m2 for piece in among) >= area_m2 - SLACK_M2:
            return choose(among, area_m2)
    return []


def _candidate(record: Record) -> Candidate:
    is_piece = record.parent not in (None, record.block)
    slab = record.parent if is_piece and record.parent else record.id
    bundle = record.container or f"\n{record.location}"
    return Candidate(record.id, record.area_m2 or 0, record.lab, record.block, slab, bundle)


def _spread(lot: list[Candidate], match: Collection[Lab]) -> float | None:
    labs = [piece.lab for piece in lot if piece.lab]
    return round(spread([*labs, *match]), 2) if len(labs) == len(lot) else None


def _rank(lot: list[Candidate], match: Collection[Lab]) -> tuple[float, ...]:
    found = _spread(lot, match)
    return (math.inf if found is None else found, *complexity(lot))


def _lot_piece(record: Record) -> LotPiece:
    return LotPiece(**{name: getattr(record, name) for name in LotPiece.__struct_fields__})


def _shortage(client: Client, asked: Filter, area_m2: float, kinds: list[Iterable[Record]]) -> str:
    thickness = f" at {asked.thickness_mm:g} mm" if asked.thickness_mm else ""
    stone = f"{asked.finish + ' ' if asked.finish else ''}{asked.variety}{thickness}"
    if not kinds:
        catalogue, name = client.catalogue(), asked.variety or ""
        likely = None if catalogue.by_name(name) else catalogue.nearest(name)
        hint = f"; did you mean {likely.name}?" if likely else ""
        return f"there is no free stock of {stone}{hint}"
    most = max(sum(record.area_m2 or 0 for record in kind) for kind in kinds)
    scope = " in one thickness and finish" if len(kinds) > 1 else ""
    free_m2 = math.floor(round(most * 100, 6)) / 100
    return f"only {free_m2:g} m² of {stone} is free{scope}, and {area_m2:g} m² is asked for"


def _passed_over(in_stock: Iterable[Record], available: Iterable[Record]) -> str:
    """Counts the pieces that Stock shows and a pick cannot use, by the cause."""
    free_ids = {record.id for record in available}

    def cause(record: Record) -> str | None:
        if record.id in free_ids:
            return None if record.area_m2 else "with no size"
        if record.held:
            return "on hold"
        if not is_sound(record):
            return "doubtful or with an open alert"
        return "reserved" if record.reserved else "packed for an order"

    counts = Counter(filter(None, map(cause, in_stock))).most_common()
    listed = ", ".join(f"{count:,} {text}" for text, count in counts)
    return f" (pieces passed over: {listed})" if counts else ""
