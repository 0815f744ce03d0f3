from contextlib import closing
from types import SimpleNamespace

import pytest

from slabtrace_edge.delivery import clock, outbox
from slabtrace_edge.delivery.clock import ClockCorrection
from slabtrace_edge.delivery.outbox import Outbox, OutboxEntry

START = 1_800_000_000.0
YEAR_S = 365 * 86_400


class Station:
    """A machine whose clock is `wrong_s` ahead. `sent` has each entry's stated and true time."""

    def __init__(self, box):
        self.true_s, self.wrong_s, self.sent, self.outbox = START, 0, [], box

    def restart(self):
        self.clock = ClockCorrection(self.outbox)

    def send(self, after_s=1.0):
        self.true_s += after_s
        self.clock.before_put()
        self.outbox.put([OutboxEntry("m", "move", b"{}")])
        self.sent.append((self.true_s + self.wrong_s, self.true_s))

    def hear(self, readings=2, delay_s=0.0):
        for _ in range(readings):
            self.true_s += 1
            self.clock.server.add_reading(self.true_s - delay_s)

    def corrected(self):
        refs = self.outbox.refs(frames=False, after=0, limit=1000)
        return [s + self.clock.offset_s(ref) for ref, (s, _) in zip(refs, self.sent, strict=True)]

    def assert_true_times(self):
        assert self.corrected() == pytest.approx([true for _, true in self.sent], abs=0.01, rel=0)


@pytest.fixture
def station(tmp_path, monkeypatch):
    with closing(Outbox(tmp_path / "outbox")) as box:
        machine = Station(box)
        wall = SimpleNamespace(time=lambda: machine.true_s + machine.wrong_s, monotonic=lambda: 0)
        for module in (clock, outbox):
            monkeypatch.setattr(module, "time", wall)
        monkeypatch.setattr(clock, "uptime_s", lambda: machine.true_s - START + 1000)
        machine.restart()
        yield machine


@pytest.mark.parametrize("wrong_s", [0, 120, -120, YEAR_S, -START + 60])
def test_a_backlog_gets_the_servers_time_once_that_is_heard(station, wrong_s):
    station.wrong_s = wrong_s
    station.send()
    station.restart()
    station.send(after_s=3600)
    assert station.clock.awaits_server()
    station.hear()
    assert not station.clock.awaits_server()
    station.send()
    station.assert_true_times()
    assert bool(station.clock.warning()) == bool(wrong_s)


@pytest.mark.parametrize("heard_before", [False, True])
def test_each_message_keeps_its_own_offset_when_the_clock_is_set(station, heard_before):
    for station.wrong_s in (-START + 60, YEAR_S, 0, 120):
        station.hear(2 * heard_before)
        station.send()
    station.hear()
    station.assert_true_times()
    station.restart()
    station.assert_true_times()


def test_a_delayed_reading_moves_nothing(station):
    station.hear(1, delay_s=12)
    assert station.clock.awaits_server()
    station.hear(1)
    station.send()
    station.hear(20, delay_s=30)
    station.send()
    station.assert_true_times()


def test_a_small_step_back_keeps_the_stations_order(station):
    station.wrong_s = 4
    station.hear()
    for number in range(40):
        station.wrong_s = 4 if number < 5 else 0
        station.send(after_s=0.01 if number < 20 else 3)
    times = station.corrected()
    assert times == sorted(times)
    assert times[-1] == pytest.approx(station.true_s, abs=0.5, rel=0)
