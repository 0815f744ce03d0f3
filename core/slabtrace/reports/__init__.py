"""Reports: stock on a date, production and shipments in a period, yield by block, and ageing."""

from collections.abc import Callable
from datetime import date, timedelta
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from slabtrace.client import Client
from slabtrace.errors import BadInput
from slabtrace.reports import rows

__all__ = ["Report", "ReportName", "report"]

ReportName = Literal["stock", "production", "shipments", "yield", "ageing"]

_DEFAULT_DAYS = 30
_YEARS = range(1971, 9998)
_AMOUNT = ("pieces", "area_m2", "unsized")
_YIELD = ("slabs", "slab_m2", "in_stock_m2", "shipped_m2", "scrapped_m2", "cutting_waste_m2")


class _Definition(NamedTuple):
    rows: Callable[[Client, date, date], list[rows.Row]]
    columns: tuple[str, ...]
    summed: tuple[str, ...] = _AMOUNT


_REPORTS: dict[ReportName, _Definition] = {
    "stock": _Definition(rows.stock_on, ("variety", *_AMOUNT)),
    "production": _Definition(rows.production, ("date", "step", "variety", *_AMOUNT)),
    "shipments": _Definition(
        rows.shipments, ("date", "step", "order", "customer", "variety", *_AMOUNT)
    ),
    "yield": _Definition(
        rows.yields, ("block", "variety", "block_m3", *_YIELD, "yield_percent", "m2_per_m3"), _YIELD
    ),
    "ageing": _Definition(rows.ageing, ("variety", "age", *_AMOUNT)),
}


class Report(Struct, kw_only=True):
    """Each row has a value for each column. `area_m2` leaves out the `unsized` pieces."""

    name: ReportName
    first: date
    last: date
    columns: list[str]
    rows: list[dict[str, Any]]
    totals: dict[str, float]


def report(
    client: Client, name: ReportName, first: date | None = None, last: date | None = None
) -> Report:
    """Both days are included, and the default is the 30 days up to today.

    The stock is that at the end of `last`. Ageing is of the present stock.
    """
    if name not in _REPORTS:
        raise BadInput(f"there is no report {name!r:.40}; there are {', '.join(_REPORTS)}")
    for day in filter(None, (first, last)):
        if day.year not in _YEARS:
            raise BadInput(f"{day} is not in the years {_YEARS[0]} to {_YEARS[-1]}")
    last = date.today() if last is None or name == "ageing" else last
    first = last if name in ("stock", "ageing") else first or last - timedelta(_DEFAULT_DAYS - 1)
    if first > last:
        raise BadInput(f"the period starts on {first}, after its end on {last}")
    find, columns, summed = _REPORTS[name]
    found = [dict(zip(columns, row, strict=True)) for row in find(client, first, last)]
    totals = {column: round(sum(row[column] or 0 for row in found), 4) for column in summed}
    return Report(
        name=name, first=first, last=last, columns=list(columns), rows=found, totals=totals
    )
