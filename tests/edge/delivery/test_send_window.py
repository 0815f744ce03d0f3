from collections import deque

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slabtrace_edge.delivery.outbox import EntryRef
from slabtrace_edge.delivery.send_window import SendWindow, WindowLimits

PACE = WindowLimits(entries=8, size=1000, first_wait_s=1, longest_wait_s=8)


def deliver(sizes, *, lost=(), each_s=0.0, away_s=0.0):
    """Sends to a server that works in order. Gives the sendings and the time that it took."""
    window, server, sendings = SendWindow(PACE), deque(), []
    waiting = {str(n): EntryRef(n, str(n), size) for n, size in enumerate(sizes)}
    fresh, now, began = list(waiting.values()), 0.0, 0.0
    while waiting:
        new = window.admitted(fresh)
        del fresh[: len(new)]
        for ref in window.overdue(now, 99) + new:
            window.sent(ref, "", now)
            if len(sendings) not in lost and now >= away_s:
                server.append(ref.id)
            sendings.append(ref.id)
        flying = [ref for ref in waiting.values() if ref not in fresh]
        assert len(flying) <= PACE.entries
        assert len(flying) == 1 or sum(ref.size for ref in flying) <= PACE.size
        now += 0.25
        if server and now - began >= each_s:
            began = now
            if ref := window.answered(server.popleft(), now):
                del waiting[ref.id]
        assert now < 10_000
    return sendings, now


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 1500), max_size=30), st.sets(st.integers(0, 50)))
def test_everything_arrives_within_the_window_whatever_is_lost(sizes, lost):
    sendings, _ = deliver(sizes, lost=lost)
    assert len(set(sendings)) == len(sizes)


@pytest.mark.parametrize("each_s", [0.5, 1.5, 3, 10])
def test_slow_server_is_not_flooded(each_s):
    sendings, _ = deliver([10] * 100, each_s=each_s)
    assert len(sendings) <= 120


def test_absent_server_gets_one_probe_at_a_time_and_the_rest_soon_after_it_returns():
    sendings, took_s = deliver([10] * 8, away_s=800)
    assert len(sendings) < 800 / PACE.longest_wait_s + 20
    assert took_s < 800 + 2 * PACE.longest_wait_s


def test_two_letters_with_one_id_take_turns():
    first, second = EntryRef(1, "same", 1), EntryRef(2, "same", 1)
    window = SendWindow(PACE)
    assert window.admitted([first, second]) == [first]
    window.sent(first, "", 0)
    assert window.admitted([second]) == []
