"""The fitted arrays from which spectral predictors are built."""

from msgspec import Struct

from slabtrace_models.data.arrays import Floats


class Affine(Struct, frozen=True, tag=True):
    matrix: Floats
    offset: Floats

    def __call__(self, rows: Floats) -> Floats:
        return rows @ self.matrix + self.offset


class EnsembleMember(Struct, frozen=True):
    """One fitted kernel model. Its `centres` lie on the unit sphere."""

    bands: Floats
    views: tuple[str, ...]
    embed: Affine
    centres: Floats
    width: float
    vote: Affine
