import numpy as np
import pytest

from slabtrace.records import Drift
from slabtrace_stream.learning.drift import Observation, drifting
from slabtrace_stream.learning.drift_monitor import WINDOW_SLABS, DriftMonitor
from tests.support.line import message
from tests.support.teaching import STONES, measured


def work(line, name, gains):
    """A window of coded slabs passes every station."""
    deliveries = []
    for n in range(WINDOW_SLABS):
        slab, stone = f"{name}-{n}", STONES[n % 3]
        deliveries.append(message("label", 1, slab=slab, variety=stone))
        for station, gain in gains.items():
            deliveries += measured(slab, stone, readings=1, gain=gain, station=station)
    line.send(*deliveries)


@pytest.mark.parametrize("steady", [["a"], ["a", "b"]])
def test_station_whose_white_slips_is_named_once_until_it_is_mended(line, steady):
    monitor, gains = DriftMonitor(line.redis), dict.fromkeys([*steady, "z"], 1)
    work(line, "calm", gains)
    monitor.check()
    assert line.client.drifts() == []
    for name in ("slipped", "still"):
        work(line, name, gains | {"z": 1.1})
        monitor.check()
        DriftMonitor(line.redis).check()
        (drift,) = line.client.drifts()
        assert (drift.station, "ΔE" in drift.text) == ("z", True)
    work(line, "mended", gains)
    monitor.check()
    assert line.client.drifts() == []
    assert [event.station for event in line.events(Drift)] == ["z"]


def test_station_that_disagrees_with_the_codes_is_named(line):
    for n in range(30):
        stone, other = STONES[n % 3], STONES[(n + n % 4) % 3]
        line.send(
            message("label", 1, slab=f"s{n}", variety=stone),
            *measured(f"s{n}", stone, station="a"),
            *measured(f"s{n}", other if n % 2 == 0 else "Stranger", station="z"),
        )
    DriftMonitor(line.redis).check()
    assert "agrees with the code" in {d.station: d.text for d in line.client.drifts()}["z"]


def test_stations_that_see_other_stone_raise_no_alert():
    rng = np.random.default_rng(0)

    def observations(station, varieties, finish, darker=0):
        for n in range(WINDOW_SLABS):
            variety = rng.choice(varieties)
            lab = tuple(rng.normal((10 * variety - darker, 0, 0), (3, 1, 1)))
            names = f"{station}{n}", f"{station}{n // 2}", str(variety)
            yield Observation(station, "spectrum", *names, finish, lab, rng.random() < 0.85)

    for _ in range(100):
        seen = [*observations("a", [3, 4, 5], None), *observations("b", [4, 5, 6], None)]
        assert drifting([*seen, *observations("c", [4, 5], "wet", darker=9)]) == {}
