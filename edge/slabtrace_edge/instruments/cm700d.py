"""The driver for the Konica Minolta CM-700d and CM-600d."""

from typing import ClassVar

from slabtrace_edge.instruments.base import CalibrationStep
from slabtrace_edge.instruments.konica import LOW_BATTERY, NOT_CALIBRATED, Konica
from slabtrace_models.readers import NamedSpectrum

_CALIBRATED = 3
# The sources agree on MDR's argument only in the mode that measures both SCI and SCE.
_BOTH_MODES = 3


class Cm700d(Konica):
    default_baud = 115_200
    calibration_commands: ClassVar[dict[CalibrationStep, str]] = {"zero": "ZRC", "white": "CAL"}
    models: ClassVar[dict[str, str]] = {"0100": "CM-700d"}
    wavelengths_nm: ClassVar[list[float]] = [400.0 + 10 * band for band in range(31)]

    def _state(self) -> tuple[bool, str | None]:
        ready, battery, calibration, *_, advised = self._status(8)
        if battery == 1:
            self._warn(LOW_BATTERY)
        if advised:
            self._warn("a new calibration is advised")
        if battery > 1:
            return ready == 1, "the battery has failed"
        return ready == 1, None if calibration == _CALIBRATED else NOT_CALIBRATED

    def calibrate(self, step: CalibrationStep) -> None:
        # A change of mode after the calibration might void it.
        self._greet()
        self._set_mode()
        super().calibrate(step)

    def _spectrum(self) -> NamedSpectrum:
        self._set_mode()
        self._ask("MES,1")
        self._state()
        specular = self.settings.specular or "SCI"
        values = self._ask("MDR,1" if specular == "SCI" else "MDR,2")
        return self._reading(self.wavelengths_nm, values, 10_000, specular)

    def _set_mode(self) -> None:
        """One command must be one whole measurement, with no delay in which the slab can change."""
        area, mode, delay, averages, presses = self._numbers("CPR", 5)
        if (mode, delay, presses) != (_BOTH_MODES, 0, 1):
            self._ask(f"CPS,{area},{_BOTH_MODES},0,{averages},1")
