"""Reads and writes lines of text over a serial port that may be unplugged at any moment."""

import errno
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager

import serial

from slabtrace.errors import SlabtraceError

_LINE = re.compile(rb"[\r\n]*([^\r\n]+)[\r\n]")
_LONGEST_LINE = 128 * 1024
_QUIET_S = 0.05


class DeviceError(SlabtraceError):
    """An instrument, camera or scanner gave nothing that can be used."""


class SerialPort:
    """Opens itself when it is used, so a device that is plugged in again just works."""

    def __init__(
        self, path: str, baud: int, *, rtscts: bool = False, encoding: str = "utf-8"
    ) -> None:
        self.path = path
        self._encoding = encoding
        self._serial = serial.Serial(
            baudrate=baud, rtscts=rtscts, timeout=_QUIET_S, write_timeout=2, exclusive=True
        )
        self._serial.port = path
        self._pending = b""
        self._torn = False

    def close(self) -> None:
        self._serial.close()
        self._pending, self._torn = b"", False

    def write_line(self, text: str) -> None:
        with self._open() as port:
            port.write(f"{text}\r\n".encode())

    def read_line(self, timeout_s: float) -> str | None:
        """A whole line, ended by CR, LF or both. None where none came in time."""
        deadline = time.monotonic() + timeout_s
        while True:
            if self._torn and (end := re.search(rb"[\r\n]", self._pending)):
                self._pending, self._torn = self._pending[end.end() :], False
            if found := _LINE.match(self._pending):
                self._pending = self._pending[found.end() :]
                return found[1].decode(self._encoding, errors="replace")
            if time.monotonic() >= deadline:
                return None
            self._fill()

    def discard(self, *, to_line_end: bool) -> bool:
        """Drops what has come, and if asked the rest of a line that has begun. True if any had."""
        deadline = time.monotonic() + 1
        while self._fill() and time.monotonic() < deadline:
            pass
        dropped, self._pending = self._pending, b""
        if dropped:
            self._torn = to_line_end and not dropped.endswith((b"\r", b"\n"))
        return bool(dropped.strip())

    def _fill(self) -> bool:
        with self._open() as port:
            data = port.read(port.in_waiting or 1)
        self._pending += data
        if len(self._pending) > _LONGEST_LINE:
            self.close()
            raise DeviceError(f"{self.path} sends an endless line: check the baud rate")
        return bool(data)

    @contextmanager
    def _open(self) -> Iterator[serial.Serial]:
        try:
            if not self._serial.is_open:
                self._serial.open()
            yield self._serial
        except Exception as error:  # pyserial lets each system's own error types through
            self.close()
            number = getattr(error, "errno", None)
            if number == errno.EAGAIN or "PermissionError" in str(error):  # the latter on Windows
                raise DeviceError(f"{self.path} is in use: is the station running?") from None
            cause = os.strerror(number) if number else error
            raise DeviceError(f"{self.path} is unplugged or cannot be used: {cause}") from None
