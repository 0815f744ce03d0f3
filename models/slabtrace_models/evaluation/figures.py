"""The report's plots as coordinates, and its pictures as data URLs."""

import base64
import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from slabtrace.errors import BadInput
from slabtrace_models.data.arrays import Floats
from slabtrace_models.data.colorimetry import lab, srgb_hex
from slabtrace_models.data.images import decode_image
from slabtrace_models.data.samples import Curve, Picture
from slabtrace_models.spectra.smoothing import BasisSmoother

_CURVES_A_VARIETY = 5
_POINTS_A_CURVE = 400
_THUMBNAIL_PX = 240


class CurvePlot(NamedTuple):
    """Lines are SVG point lists in a box 100 wide and 100 high."""

    range_nm: tuple[float, float]
    top: float
    raw: list[str]
    smooth: list[str]
    colour: str | None


def curve_plot(curves: Sequence[Curve]) -> CurvePlot:
    """An even sample of one variety's curves on its first grid, before and after smoothing."""
    grid = tuple(curves[0].wavelengths_nm)
    alike = [curve.reflectance for curve in curves if tuple(curve.wavelengths_nm) == grid]
    picks = np.unique(np.linspace(0, len(alike) - 1, _CURVES_A_VARIETY).astype(int))
    nm, raw = np.array(grid), np.array([alike[pick] for pick in picks])
    top = float(np.ceil(max(0.01, raw.max()) * 10.2) / 10)

    def line(values: Floats) -> str:
        points = np.c_[(nm - nm[0]) / (nm[-1] - nm[0]), 1 - values / top] * 100
        return " ".join(f"{x:.1f},{y:.1f}" for x, y in points[:: 1 + len(nm) // _POINTS_A_CURVE])

    colour = lab(grid, raw.mean(axis=0))
    return CurvePlot(
        (grid[0], grid[-1]),
        top,
        list(map(line, raw)),
        list(map(line, BasisSmoother(nm).fit(raw).smooth(raw))),
        None if colour is None else srgb_hex(colour),
    )


def thumbnail(picture: Picture) -> str | None:
    """None for a file that cannot be shown; the report gives its reason among the unscored."""
    try:
        rgb = decode_image(picture.read(), _THUMBNAIL_PX)
    except BadInput:
        return None
    file = io.BytesIO()
    Image.fromarray(rgb).save(file, "JPEG", quality=80)
    return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()
