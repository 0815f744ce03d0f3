"""Calibrates each fixed camera's shades against the spectra of the stone that it photographed."""

import time
from collections.abc import Sequence

from slabtrace.records import Lab
from slabtrace.shades.camera import fit_calibration
from slabtrace.shades.difference import delta_e
from slabtrace.storage import keys
from slabtrace.storage.connection import Redis
from slabtrace.storage.dossiers import DOSSIER, Dossier
from slabtrace.storage.facts import Fact, Photo, unretracted
from slabtrace_stream.ledger import Ledger

# A camera's latest stones give its calibration, and a new one reaches back to the larger number.
STONES_FITTED, STONES_KEPT = 500, 50_000
# Spectra may come long after the photos, so fitting follows the clock.
INTERVAL_S = 60
# A smaller change is not worth working out every record again.
MIN_CHANGE_DELTA_E = 0.5


class CameraCalibrator:
    """Knows a camera from its first photo since the process started."""

    def __init__(self, redis: Redis, ledger: Ledger) -> None:
        self._redis = redis
        self._ledger = ledger
        self._due: dict[str, float] = {}

    def note(self, frames: Sequence[Fact]) -> None:
        for fact in frames:
            if fact.lab_100 and isinstance(fact.message, Photo):
                stones = keys.photographed(fact.station)
                self._redis.zadd(stones, {fact.message.slab: fact.time.timestamp()}, gt=True)
                self._due.setdefault(fact.station, 0)

    def step(self) -> bool:
        """Fits the cameras that are due. True if a calibration changed."""
        now = time.monotonic()
        due = [station for station, at in self._due.items() if at <= now]
        self._due |= dict.fromkeys(due, now + INTERVAL_S)
        return sum(map(self._calibrate, due)) > 0

    def _calibrate(self, station: str) -> bool:
        stones = keys.photographed(station)
        self._redis.zremrangebyrank(stones, 0, -STONES_KEPT - 1)
        latest = self._redis.zrange(stones, -STONES_FITTED, -1)
        packed = self._redis.hmget(keys.DOSSIERS, latest) if latest else []
        pairs = [p for data in packed if data and (p := _pair(DOSSIER.unpack(data), station))]
        fitted, current = fit_calibration(pairs), self._ledger.camera(station)
        if fitted is None or all(
            delta_e(fitted.apply(lab), current.apply(lab)) < MIN_CHANGE_DELTA_E for lab, _ in pairs
        ):
            return False
        slabs = [slab.decode() for slab in self._redis.zrange(stones, 0, -1)]
        self._ledger.use_camera(station, fitted, slabs)
        return True


def _pair(dossier: Dossier, station: str) -> tuple[Lab, Lab] | None:
    """A stone's shade by this camera and by its own spectra, dry and in the same finish."""
    record = dossier.record
    if record is None or record.lab is None or record.shade_source != "own":
        return None
    for fact in sorted(unretracted(dossier.facts), key=Fact.order, reverse=True):
        photo = fact.message
        if (
            isinstance(photo, Photo)
            and (fact.station, photo.wet) == (station, False)
            and photo.finish in (None, record.finish)
            and fact.lab
        ):
            return fact.lab, record.lab
    return None
