"""Reflectance of granite's minerals: a grey body, coloured by a few absorbers (Beer-Lambert).

R(λ) = albedo · exp(-Σ amount · absorbance(λ))
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

WAVELENGTHS_NM: Floats = np.arange(400.0, 701.0, 10.0)


def band(centre_nm: float, width_nm: float) -> Floats:
    return np.exp(-0.5 * ((WAVELENGTHS_NM - centre_nm) / width_nm) ** 2)


def _edge(middle_nm: float, width_nm: float) -> Floats:
    """Absorbs below `middle_nm`."""
    return np.asarray(1 / (1 + np.exp((WAVELENGTHS_NM - middle_nm) / width_nm)))


CHARGE_TRANSFER = np.exp((400 - WAVELENGTHS_NM) / 90)
HEMATITE = 0.85 * _edge(572, 14) + 0.15 * _edge(500, 80)
GOETHITE = 0.55 * _edge(545, 20) + 0.35 * _edge(440, 18) + 0.15 * band(485, 16)
FERROUS_IRON = band(720, 75)


class Mineral(NamedTuple):
    """A polished grain. Hematite dust reddens it, goethite yellows it, ferrous iron greens it."""

    albedo: float
    charge_transfer: float = 0.15
    hematite: float = 0
    goethite: float = 0
    ferrous_iron: float = 0

    def reflectance(self) -> Floats:
        absorbance = (
            self.charge_transfer * CHARGE_TRANSFER
            + self.hematite * HEMATITE
            + self.goethite * GOETHITE
            + self.ferrous_iron * FERROUS_IRON
        )
        return self.albedo * np.exp(-absorbance)


# Light goes deep into clear quartz and little returns, so it is far darker than its powder.
QUARTZ = Mineral(0.24, 0.12)
PLAGIOCLASE = Mineral(0.56, 0.20)
MICROCLINE = Mineral(0.48, 0.22, hematite=0.04)
PINK_PERTHITE = Mineral(0.44, 0.25, hematite=0.50)
RED_PERTHITE = Mineral(0.26, 0.25, hematite=1.35)
LABRADORITE = Mineral(0.09, 0.05)
BIOTITE = Mineral(0.028, 0.45, goethite=0.15, ferrous_iron=0.08)
HORNBLENDE = Mineral(0.030, 0.35, ferrous_iron=0.10)
CHLORITE = Mineral(0.14, 0.65, ferrous_iron=0.40)
GARNET = Mineral(0.09, 0.30, hematite=0.6)
