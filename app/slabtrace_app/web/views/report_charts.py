"""A report's rows as the stacked bars of a chart."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any, NamedTuple

from slabtrace.reports import Report
from slabtrace.reports.rows import AGES

_MOST_BARS = 24
# A longer period has a column for each month, and a far longer one for each year.
_MOST_DAYS, _MOST_DAYS_BY_MONTH = 92, 3660
_YIELD_SERIES = {
    "Shipped": "shipped_m2",
    "In stock": "in_stock_m2",
    "Scrapped": "scrapped_m2",
    "Cutting waste": "cutting_waste_m2",
}
_SERIES = {
    "stock": ["In stock"],
    "production": ["Received", "Sawn", "Cut"],
    "shipments": ["Shipped", "Returned"],
    "yield": list(_YIELD_SERIES),
    "ageing": list(AGES),
}


class BarChart(NamedTuple):
    """`bars` has a value of each series by label, in pieces where none has a size."""

    unit: str
    series: list[str]
    bars: dict[str, list[float]]
    is_over_time: bool
    left_out: int

    @property
    def longest(self) -> float:
        return max(map(sum, self.bars.values()), default=0) or 1

    @property
    def totals(self) -> list[float]:
        return [sum(values) for values in zip(*self.bars.values(), strict=True)]


def bar_chart(report: Report) -> BarChart:
    series = _SERIES[report.name]
    in_m2 = report.name == "yield" or any(row["area_m2"] for row in report.rows)
    bars: dict[str, list[float]] = defaultdict(lambda: [0.0] * len(series))
    for row in report.rows:
        for label, name, value in _values(report, row, "area_m2" if in_m2 else "pieces"):
            bars[label][series.index(name)] += abs(value or 0)
    unit = "m²" if in_m2 else "pieces"
    if "date" in report.columns:
        return BarChart(unit, series, {label: bars[label] for label in _periods(report)}, True, 0)
    largest = sorted(bars, key=lambda label: -sum(bars[label]))[:_MOST_BARS]
    return BarChart(unit, series, {k: bars[k] for k in largest}, False, len(bars) - len(largest))


def _values(report: Report, row: dict[str, Any], column: str) -> Iterator[tuple[str, str, float]]:
    if report.name == "yield":
        yield from ((row["block"], name, row[field]) for name, field in _YIELD_SERIES.items())
    elif "date" in row:
        yield _period(report, row["date"]), row["step"].capitalize(), row[column]
    else:
        yield row["variety"] or "No variety", row.get("age", "In stock"), row[column]


def _period(report: Report, day: date) -> str:
    days = (report.last - report.first).days
    return day.isoformat()[: 10 if days < _MOST_DAYS else 7 if days < _MOST_DAYS_BY_MONTH else 4]


def _periods(report: Report) -> list[str]:
    days = (report.last - report.first).days
    steps = [*range(0, days, 1 if days < _MOST_DAYS_BY_MONTH else 365), days]
    return list(dict.fromkeys(_period(report, report.first + timedelta(n)) for n in steps))
