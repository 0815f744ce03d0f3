"""The driver for each `model` in a station's settings."""

from collections.abc import Callable

from slabtrace.errors import BadInput
from slabtrace_edge.instruments.base import Instrument
from slabtrace_edge.instruments.cm700d import Cm700d
from slabtrace_edge.instruments.cm2600d import Cm2600d
from slabtrace_edge.instruments.line import LineInstrument
from slabtrace_edge.settings import InstrumentSettings

DRIVERS: dict[str, Callable[[InstrumentSettings], Instrument]] = {
    "cm-700d": Cm700d,
    "cm-600d": Cm700d,
    "cm-2600d": Cm2600d,
    "cm-2500d": Cm2600d,
    "line": LineInstrument,
}


def driver_for(settings: InstrumentSettings) -> Instrument:
    """The port opens on first use."""
    driver = DRIVERS.get(settings.model.strip().lower())
    if driver is None:
        raise BadInput(f"no driver for the model {settings.model!r}; use {', '.join(DRIVERS)}")
    return driver(settings)
