"""A slab's spectra, and the band in which the plant's other slabs of a variety lie."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slabtrace.client import Client
from slabtrace.stock import Stock
from slabtrace.storage.dossiers import Dossier
from slabtrace.storage.facts import Reading, unretracted

Floats = NDArray[np.float64]

MOST_CURVES = 12
_MOST_POINTS = 120
_SLABS_IN_A_BAND = 24
_READINGS_A_SLAB = 6
_FEWEST_READINGS = 3


class Band(NamedTuple):
    """From the 5th to the 95th percentile of the readings of other `slabs`."""

    variety: str
    slabs: int
    low: Floats
    high: Floats


class Spectra(NamedTuple):
    """Readings like `latest` in finish, wetness and mode, since these change the curve."""

    latest: Reading
    wavelengths_nm: Floats
    curves: list[Floats]
    bands: list[Band]
    unmatched: list[str]


def spectra_of(client: Client, line: Sequence[Dossier], varieties: Sequence[str]) -> Spectra | None:
    """`line` has the slab, then its ancestors. None where none of them has a reading."""
    readings = [reading for dossier in line for reading in _readings(dossier)]
    if not readings:
        return None
    latest = next((reading for reading in readings if not reading.wet), readings[0])
    grid = np.array(latest.wavelengths_nm)
    if len(grid) > _MOST_POINTS:
        grid = np.linspace(grid[0], grid[-1], _MOST_POINTS)
    own = {line[0].id, *(dossier.id for dossier in line if _readings(dossier))}
    bands = {variety: _band(client, variety, own, latest, grid) for variety in varieties}
    return Spectra(
        latest,
        grid,
        _curves(readings, latest, grid, MOST_CURVES),
        bands=[band for band in bands.values() if band],
        unmatched=[variety for variety, band in bands.items() if not band],
    )


def _band(
    client: Client, variety: str, own: Collection[str], like: Reading, grid: Floats
) -> Band | None:
    """The stones in `own` and their pieces are left out, since they would only agree."""
    sample = Stock(client).spread({variety: _SLABS_IN_A_BAND})[variety]
    ids = {id_ for slab in sample for id_ in (slab.id, slab.parent) if id_ and id_ not in own}
    by_slab = [
        curves
        for dossier in client.dossiers_of(sorted(ids))
        if (record := dossier.record)
        and record.variety == variety
        and record.parent not in own
        and record.status in ("confirmed", "unverified")
        and (curves := _curves(_readings(dossier), like, grid, _READINGS_A_SLAB))
    ]
    if sum(map(len, by_slab)) < _FEWEST_READINGS:
        return None
    low, high = np.percentile(np.concatenate(by_slab), [5, 95], axis=0)
    return Band(variety, len(by_slab), low, high)


def _readings(dossier: Dossier) -> list[Reading]:
    """Newest first."""
    return [f.message for f in unretracted(dossier.facts)[::-1] if isinstance(f.message, Reading)]


def _curves(readings: list[Reading], like: Reading, grid: Floats, most: int) -> list[Floats]:
    alike = [
        reading
        for reading in readings
        if (reading.finish, reading.wet, reading.specular) == (like.finish, like.wet, like.specular)
    ]
    return [np.interp(grid, each.wavelengths_nm, each.reflectance) for each in alike[:most]]
