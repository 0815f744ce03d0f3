"""The driver for the Konica Minolta CM-2600d and CM-2500d."""

from typing import ClassVar

from slabtrace_edge.instruments.base import CalibrationStep
from slabtrace_edge.instruments.konica import LOW_BATTERY, NOT_CALIBRATED, Konica
from slabtrace_models.readers import NamedSpectrum

_CALIBRATED = (2, 3)


class Cm2600d(Konica):
    rtscts = True
    calibration_commands: ClassVar[dict[CalibrationStep, str]] = {"zero": "UZC", "white": "CAL"}
    models: ClassVar[dict[str, str]] = {"03": "CM-2600d", "13": "CM-2500d"}
    wavelengths_nm: ClassVar[list[float]] = [360.0 + 10 * band for band in range(39)]

    def _state(self) -> tuple[bool, str | None]:
        charging, battery, calibration, *_ = self._status(6)
        if battery:
            self._warn(LOW_BATTERY)
        return not charging, None if calibration in _CALIBRATED else NOT_CALIBRATED

    def _spectrum(self) -> NamedSpectrum:
        """MES gives one to six lines, by a mode that the sources read differently: take the first.

        The next greeting skips the others.
        """
        return self._reading(self.wavelengths_nm, self._ask("MES"), 100, self.settings.specular)
