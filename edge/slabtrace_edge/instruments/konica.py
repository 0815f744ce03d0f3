"""Konica Minolta's serial protocol, in both dialects: a command, then `OKnn` or `ERnn` and data.

The commands are those of public third-party drivers. None was tried on a real instrument.
"""

import re
import time
from abc import abstractmethod
from collections.abc import Callable
from typing import ClassVar

from slabtrace_edge.devices.serial_port import DeviceError
from slabtrace_edge.instruments.base import CalibrationStep, Instrument, InstrumentStatus
from slabtrace_models.readers import NamedSpectrum

NOT_CALIBRATED = "not calibrated: run `slabtrace station calibrate`"
LOW_BATTERY = "the battery is low"
_WEAK_LAMP = "the lamp is weak"
_NOTES = {"02": (_WEAK_LAMP,), "03": (LOW_BATTERY,), "04": (_WEAK_LAMP, LOW_BATTERY)}
_FAULTS = {
    "OK09": "the reflectance is over its range",
    "ER00": "it does not know the command: check `model`",
    "ER02": "the battery is flat",
    "ER03": "it refuses the command's argument",
    "ER05": "the flash failed",
    "ER07": NOT_CALIBRATED,
    "ER08": "communication failed",
    "ER10": "it has no data",
    "ER11": "the calibration was done wrongly",
    "ER13": "its A/D converter failed",
    "ER17": "its clock failed",
    "ER20": "it cannot write to its memory",
    "ER22": "it has no user calibration data",
    "ER24": "it has no white calibration",
    "ER25": "the measuring area does not match",
    "ER27": "the charging circuit failed",
    "ER28": "it is not ready",
    "ER35": "it is busy",
    "ER36": "the user calibration is unfinished",
    "ER69": "the target is protected",
}
_REPLY = re.compile(r"\s*((?:OK|ER)\d\d)\s*(?:,([ -~]*))?")
_IDENTITY_FIELDS = 7
_POLL_S = 0.2
_LONGEST_WORK_S = 240
_GREETING_S = 3  # an instrument that is switched off must not hold the station up for long


class Refused(DeviceError):
    """The instrument answered with one of its error codes."""

    def __init__(self, command: str, code: str) -> None:
        words = _FAULTS.get(code, "it reports an error that this driver does not know")
        super().__init__(f"{words} ({code} after {command})")
        self.code = code


class Konica(Instrument):
    calibration_steps = ("zero", "white")
    calibration_commands: ClassVar[dict[CalibrationStep, str]]
    models: ClassVar[dict[str, str]]
    wavelengths_nm: ClassVar[list[float]]

    @abstractmethod
    def _state(self) -> tuple[bool, str | None]:
        """Whether the flash is charged, and any fault."""

    @abstractmethod
    def _spectrum(self) -> NamedSpectrum: ...

    def condition(self) -> InstrumentStatus:
        model, _rom, serial, *_ = self._greet()
        _, fault = self._state()
        name = self.models.get(model, f"model {model}")
        return InstrumentStatus(f"{name}, serial number {serial}", fault, self.warnings)

    def measure(self, abandoned: Callable[[], bool] = bool) -> NamedSpectrum:
        self._greet()
        if fault := self._charged():
            raise DeviceError(fault)
        return self._spectrum()

    def calibrate(self, step: CalibrationStep) -> None:
        self._greet()
        self._charged()
        self._ask(self.calibration_commands[step], timeout_s=3 * self.settings.timeout_s)
        self._state()

    def _charged(self) -> str | None:
        """Waits for the flash, and gives any fault."""
        deadline = time.monotonic() + self.settings.timeout_s
        while not (state := self._state())[0]:
            if time.monotonic() > deadline:
                raise DeviceError(state[1] or "the flash does not charge")
            time.sleep(_POLL_S)
        return state[1]

    def _greet(self) -> list[str]:
        """Gets in step. Replies come in order, so whatever precedes the identity is a late one."""
        self.warnings = ()
        self._port.discard(to_line_end=False)
        self._port.write_line("IDR")
        deadline = time.monotonic() + min(_GREETING_S, self.settings.timeout_s)
        failure = self._silence("IDR")
        while (line := self._port.read_line(deadline - time.monotonic())) is not None:
            try:
                if len(fields := self._parse("IDR", line)) == _IDENTITY_FIELDS:
                    return fields
            except DeviceError as error:
                failure = error
        raise failure

    def _status(self, count: int) -> list[int]:
        """The numbers that STR gives, once the instrument is no longer busy."""
        deadline = time.monotonic() + _LONGEST_WORK_S
        while True:
            try:
                return self._numbers("STR", count)
            except Refused as refusal:
                if refusal.code != "ER35" or time.monotonic() > deadline:
                    raise
            time.sleep(_POLL_S)

    def _numbers(self, command: str, count: int) -> list[int]:
        fields = self._ask(command)
        if len(fields) != count or not all(map(str.isdecimal, fields)):
            raise DeviceError(f"garbled reply to {command}: {','.join(fields)!r:.80}")
        return list(map(int, fields))

    def _ask(self, command: str, timeout_s: float | None = None) -> list[str]:
        self._port.write_line(command)
        line = self._port.read_line(timeout_s or self.settings.timeout_s)
        if line is None:
            raise self._silence(command)
        return self._parse(command, line)

    def _parse(self, command: str, line: str) -> list[str]:
        reply = _REPLY.fullmatch(line)
        if not reply:
            raise DeviceError(f"garbled reply to {command}: {line!r:.80}")
        if reply[1] in _FAULTS or reply[1].startswith("ER"):
            raise Refused(command, reply[1])
        self._warn(*_NOTES.get(reply[1][2:], ()))
        data = (reply[2] or "").rstrip(", ")
        return [field.strip() for field in data.split(",")] if data else []

    def _warn(self, *warnings: str) -> None:
        self.warnings = tuple(dict.fromkeys((*self.warnings, *warnings)))

    def _silence(self, command: str) -> DeviceError:
        return DeviceError(f"no reply to {command} on {self._port.path}: is it switched on?")
