"""The kernels of the functional SVM."""

from typing import Literal

import numpy as np
from msgspec import Struct

from slabtrace_models.data.arrays import Floats, squared_distances

KernelName = Literal["puk", "gaussian", "polynomial", "linear"]


class Kernel(Struct, frozen=True):
    """With d = ‖x − y‖:

    puk         (1 + 4 d² (2^(1/ω) − 1) / σ²)^−ω, Pearson VII: one half at d = σ / 2
    gaussian    2^(−4 d² / σ²), which is that as ω grows without end
    polynomial  (1 + ⟨x, y⟩ / σ²)^ω
    linear      ⟨x, y⟩ / σ²
    """

    name: KernelName = "puk"
    sigma: float = 1.0
    omega: float = 1.0

    def __call__(self, rows: Floats, others: Floats) -> Floats:
        if self.name in ("linear", "polynomial"):
            products = rows @ others.T / self.sigma**2
            return products if self.name == "linear" else (1 + products) ** int(self.omega)
        values = squared_distances(rows, others)
        if self.name == "gaussian":
            values *= -4 / self.sigma**2
            return np.exp2(values, out=values)
        values *= 4 * (2 ** (1 / self.omega) - 1) / self.sigma**2
        values += 1
        if self.omega != 1:
            values **= self.omega
        return np.reciprocal(values, out=values)
