"""Barcode scanners: one on a serial port, or one that types like a keyboard."""

import queue
import threading
from contextlib import suppress
from typing import Protocol

from slabtrace_edge.devices.serial_port import SerialPort
from slabtrace_edge.settings import KEYBOARD, ScannerSettings


class Scanner(Protocol):
    def read_line(self, timeout_s: float) -> str | None: ...

    def close(self) -> None: ...


class Keyboard:
    """Standard input. At its end, as under a service manager, it just stays silent.

    A thread reads it, since no one call waits with a timeout on every system's console and pipes.
    """

    def __init__(self, descriptor: int = 0, encoding: str = "utf-8") -> None:
        self._encoding = encoding
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=self._read, args=[descriptor], name="keyboard", daemon=True).start()

    def read_line(self, timeout_s: float) -> str | None:
        try:
            return self._lines.get(timeout=timeout_s).decode(self._encoding, errors="replace")
        except queue.Empty:
            return None

    def close(self) -> None:
        """Standard input stays open, and the thread ends with the process."""

    def _read(self, descriptor: int) -> None:
        pending = b""
        with suppress(OSError), open(descriptor, "rb", buffering=0, closefd=False) as keys:
            while data := keys.read(4096):
                *lines, pending = (pending + data.replace(b"\r", b"\n")).split(b"\n")
                for line in lines:
                    self._lines.put(line)


def scanner_for(settings: ScannerSettings) -> Scanner:
    if settings.port == KEYBOARD:
        return Keyboard(encoding=settings.encoding)
    return SerialPort(settings.port, settings.baud, encoding=settings.encoding)
