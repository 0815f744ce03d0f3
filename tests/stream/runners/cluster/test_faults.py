"""Whatever fails, no message is lost or counted twice."""

import re
import signal
import subprocess
import sys
from collections import Counter
from datetime import timedelta
from urllib.request import urlopen

import pytest

from slabtrace.messages import Label, Move, Spectrum
from slabtrace.records import SlabChanged
from slabtrace.storage import keys, streams
from slabtrace_edge.agent import Agent
from tests.support.cluster import Rig
from tests.support.line import GRID, START, model_file, reflectance
from tests.support.plant import children, kill_child
from tests.support.waiting import wait_for

SLABS, SHARE = 200, 2000
WORKERS = ("worker-readings",) * 2
BROKEN_WORKER = """
from slabtrace_app.cli import main
from slabtrace_stream.pipeline.pipeline import Pipeline

Pipeline.process = lambda *_: 1 / 0
main()
"""


def numbered(n):
    """Each slab gets a label, a move and 48 readings."""
    common = {"id": str(n), "time": START + timedelta(seconds=n), "slab": f"S{n % SLABS}"}
    if n < SLABS:
        return Label(**common, variety="Red")
    if n // SLABS == 25:
        return Move(**common, location="yard")
    return Spectrum(**common, wavelengths_nm=GRID, reflectance=reflectance("Red", 3))


@pytest.mark.timeout(900)
def test_kill_9_a_rebalance_and_outages_lose_and_double_nothing(kafka, tmp_path):
    """Two workers, 10,000 messages, and a fault in the middle of each 2,000."""
    with (
        Rig(tmp_path / "plant", kafka.url, model_file()) as rig,
        Agent("saw", rig.station("saw"), tmp_path / "outbox") as agent,
    ):
        rig.start("bridge", "bridge", "--lane", "readings")
        for worker in ("first", "second"):
            rig.start(worker, "worker", "--lane", "readings")
        rig.wait_for_roles("bridge-readings", *WORKERS)
        messages = map(numbered, range(5 * SHARE))

        def send(count):
            agent.send_many([next(messages) for _ in range(count)])

        def in_mid_stream(fault):
            send(SHARE // 2)
            wait_for(lambda: agent.outbox.count < SHARE // 2, "the first ack")
            fault()
            send(SHARE // 2)

        def settle():
            assert agent.drain(200) == []
            wait_for(rig.is_drained, "the workers", timeout_s=200)

        in_mid_stream(lambda: rig.restart("bridge", signal.SIGKILL))
        in_mid_stream(lambda: rig.restart("second", signal.SIGTERM))  # it leaves, and joins again
        settle()
        rig.wait_for_roles(*WORKERS)

        # The station forgets these while Redis hangs, so Kafka and the offsets alone save them.
        workers = rig.heartbeats("worker-readings")
        children(rig.plant)["redis"].send(signal.SIGSTOP)
        try:
            send(SHARE)
            assert agent.drain(200) == []
            wait_for(lambda: any(map(has_been_stuck_past_a_commit, workers)), "the lag to show")
            rig.restart("first", signal.SIGKILL)
        finally:
            kill_child(rig.plant, "redis")
        in_mid_stream(lambda: rig.restart("second", signal.SIGKILL))
        settle()

        in_mid_stream(kafka.kill)
        try:
            wait_for(lambda: any(p.trouble for p in rig.heartbeats("bridge-readings")), "trouble")
            assert agent.outbox.count >= SHARE // 2
        finally:
            kafka.start()
        settle()
        check_ledger(rig.client)


def has_been_stuck_past_a_commit(heartbeat):
    with urlopen(f"{heartbeat.url}/metrics") as answer:
        lag_s = re.search(r"^slabtrace_lag_seconds{.*} (.*)$", answer.read().decode(), re.MULTILINE)
    return float(lag_s[1]) > 2.5


def check_ledger(client):
    dossiers = client.dossiers_of([f"S{n}" for n in range(SLABS)])
    ids = sorted(int(fact.message.id) for dossier in dossiers for fact in dossier.history())
    assert ids == list(range(5 * SHARE))
    states = Counter((r.readings, r.status, r.location) for r in client.records())
    assert states == {(48, "confirmed", "yard"): SLABS}
    assert client.rejected() == []
    changes = [e for e in client.events("0", follow=False) if isinstance(e, SlabChanged)]
    assert len({repr(event.record) for event in changes}) == len(changes)
    assert len(streams.read(client.redis, keys.LABELLED, "0", count=20_000)) == 48 * SLABS


def test_a_worker_that_meets_the_unexpected_ends_and_commits_nothing(kafka, tmp_path):
    """Faust on its own would pass over the message, and carry on."""
    with (
        Rig(tmp_path / "plant", kafka.url) as rig,
        Agent("saw", rig.station("saw"), tmp_path / "outbox") as agent,
    ):
        rig.start("bridge", "bridge", "--lane", "readings")
        agent.send(numbered(0))
        arguments = ["--plant", rig.plant.folder, "worker", "--lane", "readings"]
        command = [sys.executable, "-c", BROKEN_WORKER, *arguments]
        done = subprocess.run(command, capture_output=True, text=True, timeout=240)
        assert (done.returncode, "ZeroDivisionError" in done.stderr) == (1, True)
        assert agent.drain(90) == []
        assert not rig.is_drained()
