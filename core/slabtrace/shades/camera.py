"""Maps a fixed camera's shades to a spectrophotometer's, from stone that both have measured."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from slabtrace.records import Lab

MIN_STONES = 5
# The ridge keeps a gain near 1 unless the stones' shades span more than about this many units.
_RIDGE_UNITS = 4.0
# A stone further off than this many times the median counts for less (Huber's weights, squared).
_HUBER_MEDIANS, _ROUNDS = 1.5, 10


class CameraCalibration(Struct, frozen=True):
    """An affine map of L*a*b*: each of `rows` has three gains and an offset.

    It changes nothing by default.
    """

    rows: tuple[tuple[float, ...], ...] = ((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0))

    def apply(self, lab: Lab) -> Lab:
        lightness, a, b = (
            round(row[0] * lab[0] + row[1] * lab[1] + row[2] * lab[2] + row[3], 2)
            for row in self.rows
        )
        return lightness, a, b


def fit_calibration(pairs: Sequence[tuple[Lab, Lab]]) -> CameraCalibration | None:
    """From each stone's shade by the camera and by its spectra. None for too few stones.

    >>> pairs = [((50 + n, 2, 5), (47 + n, 3, 5)) for n in range(5)]
    >>> fit_calibration(pairs).apply((60, 2, 5))
    (57.0, 3.0, 5.0)
    """
    if len(pairs) < MIN_STONES:
        return None
    camera, spectra = np.array(pairs, float).transpose(1, 0, 2)
    mean = camera.mean(axis=0)
    design, shifts = np.column_stack([camera - mean, np.ones(len(camera))]), spectra - camera
    ridge = np.diag([_RIDGE_UNITS**2] * 3 + [0])
    residuals = shifts - np.median(shifts, axis=0)
    for _ in range(_ROUNDS):
        errors = np.linalg.norm(residuals, axis=1).clip(1e-3)
        weighted = design.T * np.minimum(1, _HUBER_MEDIANS * np.median(errors) / errors) ** 2
        fitted = np.linalg.solve(weighted @ design + ridge, weighted @ shifts)
        residuals = shifts - design @ fitted
    rows = np.column_stack([np.eye(3) + fitted[:3].T, fitted[3] - mean @ fitted[:3]])
    return CameraCalibration(tuple(map(tuple, rows.round(6).tolist())))
