"""Barcode scanners: one on a serial port, or one that types like a keyboard."""

import os
import select
from typing import Protocol

from slabtrace_edge.devices.serial_port import SerialPort
from slabtrace_edge.settings import KEYBOARD, ScannerSettings


class Scanner(Protocol):
    def read_line(self, timeout_s: float) -> str | None: ...

    def close(self) -> None: ...


class Keyboard:
    """Standard input. At its end, as under a service manager, it just stays silent."""

    def __init__(self, descriptor: int = 0) -> None:
        self._open = [descriptor]
        self._pending = b""

    def read_line(self, timeout_s: float) -> str | None:
        while b"\n" not in self._pending:
            if not select.select(self._open, [], [], timeout_s)[0]:
                return None
            data = os.read(self._open[0], 4096)
            self._pending += data.replace(b"\r", b"\n")
            if not data:
                self.close()
        line, _, self._pending = self._pending.partition(b"\n")
        return line.decode(errors="replace")

    def close(self) -> None:
        self._open = []


def scanner_for(settings: ScannerSettings) -> Scanner:
    return Keyboard() if settings.port == KEYBOARD else SerialPort(settings.port, settings.baud)
