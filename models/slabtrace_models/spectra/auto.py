"""The default for spectra."""

from slabtrace_models.arrays import Floats, Ints
from slabtrace_models.novelty import fit_gauge
from slabtrace_models.spectra.machines import Affine, Machine, OnLogs, logarithm
from slabtrace_models.spectra.paper import SpectralClassifier


class Discriminant(SpectralClassifier):
    def _machine(self, X: Floats, labels: Ints) -> Machine:
        gauge = fit_gauge(logarithm(X), labels, 1e-4)
        matrix = gauge.whitener @ gauge.means.T
        return OnLogs(Affine(matrix, -gauge.centre @ matrix - (gauge.means**2).sum(axis=1) / 2))
