"""The driver for any instrument that prints a reading as one line of values."""

import logging
import re
import time
from collections.abc import Callable

from slabtrace.errors import BadInput
from slabtrace_edge.devices.serial_port import DeviceError
from slabtrace_edge.instruments.base import Instrument, InstrumentStatus
from slabtrace_edge.settings import InstrumentSettings
from slabtrace_models.readers import NamedSpectrum

log = logging.getLogger(__name__)


class LineInstrument(Instrument):
    def __init__(self, settings: InstrumentSettings) -> None:
        if settings.line is None:
            raise BadInput('the model "line" needs an [instrument.line] table')
        super().__init__(settings)
        self._format = line = settings.line
        self._wavelengths_nm = [line.first_nm + line.step_nm * band for band in range(line.bands)]
        self._owed_until = 0.0

    def condition(self) -> InstrumentStatus:
        self._drop_strays()
        return InstrumentStatus(f"{self._port.path} is open")

    def measure(self, abandoned: Callable[[], bool] = bool) -> NamedSpectrum:
        self._drop_strays()
        line = self._commanded(self._format.command) if self._format.command else None
        values = split_values(line or self._pressed(abandoned))[self._format.skip_fields :]
        full_scale = self._format.full_scale
        return self._reading(self._wavelengths_nm, values, full_scale, self.settings.specular)

    def _drop_strays(self) -> None:
        if self._port.discard(to_line_end=True):
            self._owed_until = 0
            log.warning("a reading came with no slab scanned, and was not used: scan, then measure")

    def _commanded(self, command: str) -> str:
        # A reply does not say which command it answers, so one that is overdue gets its time.
        self._port.read_line(self._owed_until - time.monotonic())
        self._owed_until = 0
        self._port.write_line(command)
        line = self._port.read_line(self.settings.timeout_s)
        if line is None:
            self._owed_until = time.monotonic() + self.settings.timeout_s
            raise DeviceError(f"no reply to {command} on {self._port.path}: is it switched on?")
        return line

    def _pressed(self, abandoned: Callable[[], bool]) -> str:
        deadline = time.monotonic() + self.settings.timeout_s
        while time.monotonic() < deadline and not abandoned():
            if line := self._port.read_line(0.1):
                return line
        raise DeviceError("no reading came after the scan")


def split_values(line: str) -> list[str]:
    """Where semicolons, tabs or spaces part the values, a comma within one is a decimal comma.

    >>> split_values("1,5; 2,5;"), split_values("1.5, 2.5"), split_values("1,5  2,5")
    (['1.5', '2.5'], ['1.5', '2.5'], ['1.5', '2.5'])
    """
    line = line.strip(" \t,;")
    if re.search(r"[;\t]|[^,\s] +[^,\s]", line) and not re.search(r",\s", line):
        return [value.replace(",", ".") for value in re.split(r"\s*;\s*|\s+", line)]
    return [value.strip() for value in line.split(",")]
