"""Reads a plant's records, events and stock. See docs/python.md."""

from typing import TYPE_CHECKING

from slabtrace.lazy import lazy_exports

if TYPE_CHECKING:
    from slabtrace.client import Client
    from slabtrace.errors import BadInput, EventsExpired, NotFound, SlabtraceError, Unavailable
    from slabtrace.records import Alert, Container, Event, OrderRecord, Record
    from slabtrace.stock import Filter, Stock
    from slabtrace.verdicts import Verdict

__all__ = [
    "Alert",
    "BadInput",
    "Client",
    "Container",
    "Event",
    "EventsExpired",
    "Filter",
    "NotFound",
    "OrderRecord",
    "Record",
    "SlabtraceError",
    "Stock",
    "Unavailable",
    "Verdict",
]

__getattr__ = lazy_exports(
    __name__,
    {
        "client": ["Client"],
        "errors": ["BadInput", "EventsExpired", "NotFound", "SlabtraceError", "Unavailable"],
        "records": ["Alert", "Container", "Event", "OrderRecord", "Record"],
        "stock": ["Filter", "Stock"],
        "verdicts": ["Verdict"],
    },
)
