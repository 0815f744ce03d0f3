"""Renders pages from templates, and formats values for them. All text is escaped."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache, partial
from math import ceil, floor
from typing import Any
from urllib.parse import quote, urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from slabtrace.records import Lab, Record
from slabtrace.shades.lots import natural_key
from slabtrace.stock import Amount
from slabtrace.verdicts import either, hides_probabilities, is_novel, settling_advice
from slabtrace_app.web.menu import menu
from slabtrace_models.data.colorimetry import srgb_hex

_SPANS_S = (("d", 86_400), ("h", 3600), ("min", 60))


def url(path: str, **query: object) -> str:
    """IDs and names go in the query, where even ".." and "a/b" come through unchanged."""
    given = {name: value for name, value in query.items() if value is not None}
    return f"{path}?{urlencode(given, doseq=True, quote_via=quote)}" if given else path


def span(seconds: float) -> str:
    for unit, length in _SPANS_S:
        if seconds >= length:
            return f"{seconds // length:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"


def ago(moment: datetime) -> str:
    seconds = (datetime.now(UTC) - moment).total_seconds()
    return "just now" if seconds < 60 else f"{span(seconds)} ago"


def percent(share: float | None) -> str:
    """Rounded down, so that nothing short of certainty reads as 100%."""
    return "–" if share is None else f"{floor(round(share * 1000, 6)) / 10:.1f}%"


def error_percent(share: float) -> str:
    """Rounded up, so that no error reads as none."""
    return f"{ceil(round(share * 1000, 6)) / 10:.1f}%"


def area(amount: Amount) -> str:
    """In m². Where pieces with no size are left out, it is a lower bound, so it is rounded down."""
    if amount.unsized:
        return f"≥ {floor(round(amount.area_m2 * 10, 6)) / 10:,.1f}"
    return f"{amount.area_m2:,.1f}"


def is_decided(slab: Record) -> bool:
    return slab.status == "confirmed" and any(r.startswith("Decided by") for r in slab.reasons)


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def listed(ids: Sequence[str], most: int = 3) -> str:
    ids = sorted(ids, key=natural_key)
    return ", ".join(ids[:most]) + f" and {len(ids) - most:,} more" * (len(ids) > most)


def size(size_mm: Sequence[float]) -> str:
    """A size from a photo has no thickness, which is stored as 0."""
    return " × ".join(f"{side:g}" for side in size_mm if side) + " mm"


def last_full_start(start: int, count: int, total: int) -> int:
    """Where a page has been emptied, the last one that has entries."""
    return start if start < total else max(total - 1, 0) // count * count


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


@lru_cache(maxsize=4096)
def colour(lab: Lab) -> str:
    return srgb_hex(lab)


templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.globals["url"] = url
templates.tests |= {"decided": is_decided, "novel": is_novel, "unusual": hides_probabilities}
templates.filters |= {
    "ago": ago,
    "area": area,
    "colour": colour,
    "counted": counted,
    "either": either,
    "naturally": partial(sorted, key=natural_key),
    "settling_advice": settling_advice,
    "error_percent": error_percent,
    "percent": percent,
    "sentence": sentence,
    "span": span,
    "number": lambda value, digits=0: f"{value:,.{digits}f}",
    "size": size,
}


def page(request: Request, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    account, app_state = request.state.account, request.app.state.app_state
    is_operator = bool(account and account.role == "operator")
    shared = {
        "account": account,
        "may_decide": is_operator,
        "menu": menu(is_operator),
        "to_review": app_state.backlog.count() if account and status == 200 else 0,
        "path": request.scope["path"],
        "status": status,
        "answers": app_state.alert_answers if is_operator else lambda *_: [],
        "now_ms": round(time.time() * 1000),
        "simulated": app_state.simulated,
    }
    return HTMLResponse(templates.get_template(template).render(shared | values), status)
