"""The base class of instrument drivers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Literal, NamedTuple

from slabtrace.errors import BadInput
from slabtrace.messages import check_curve
from slabtrace_edge.devices.serial_port import DeviceError, SerialPort
from slabtrace_edge.settings import InstrumentSettings
from slabtrace_models.readers import NamedSpectrum

CalibrationStep = Literal["zero", "white"]


class InstrumentStatus(NamedTuple):
    """`fault` says why it cannot measure now; `warnings` do not stop it."""

    description: str
    fault: str | None = None
    warnings: tuple[str, ...] = ()


class Instrument(ABC):
    """A call gives a whole, fresh result or raises DeviceError, and the next starts clean."""

    default_baud = 9600
    rtscts = False
    calibration_steps: tuple[CalibrationStep, ...] = ()

    def __init__(self, settings: InstrumentSettings) -> None:
        self.settings = settings
        self.warnings: tuple[str, ...] = ()
        self._port = SerialPort(
            settings.port, settings.baud or self.default_baud, rtscts=self.rtscts
        )

    def close(self) -> None:
        self._port.close()

    @abstractmethod
    def condition(self) -> InstrumentStatus: ...

    @abstractmethod
    def measure(self, abandoned: Callable[[], bool] = bool) -> NamedSpectrum:
        """One reading, made after this call began. A wait for a person ends once `abandoned`."""

    def calibrate(self, step: CalibrationStep) -> None:
        raise DeviceError(f"do the {step} calibration on the instrument itself")

    def _reading(
        self,
        wavelengths_nm: list[float],
        values: list[str],
        full_scale: float,
        specular: str | None,
    ) -> NamedSpectrum:
        if len(values) != len(wavelengths_nm):
            raise DeviceError(
                f"garbled reading: {len(values)} values, where {len(wavelengths_nm)} are expected"
            )
        try:
            reflectance = [round(float(value) / full_scale, 12) for value in values]
            check_curve(wavelengths_nm, reflectance)
        except BadInput as error:
            raise DeviceError(f"impossible reading: {error}") from None
        except ValueError as error:
            raise DeviceError(f"garbled reading: {error}") from None
        return NamedSpectrum(self.settings.model, wavelengths_nm, reflectance, specular)
