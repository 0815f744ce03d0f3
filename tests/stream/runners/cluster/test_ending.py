"""A bridge or worker ends with the right status, whatever its threads are doing."""

import subprocess
import sys

import pytest

_WITH_A_STUCK_THREAD = """
import asyncio, signal, sys, threading, types
from slabtrace.errors import Unavailable
from slabtrace_app.cli import main

def cancelled():
    raise asyncio.CancelledError

def run(*_):
    thread = threading.Thread(target=cancelled)
    thread.start()
    thread.join()
    threading.Thread(target=threading.Event().wait).start()
    {ending}

module = sys.modules["slabtrace_stream.runners.cluster.{job}"] = types.ModuleType("{job}")
module.run_{job} = run
main()
"""


@pytest.mark.parametrize(
    ("job", "ending", "status", "words"),
    [
        ("bridge", "signal.raise_signal(signal.SIGTERM)", 0, ""),
        ("worker", "raise Unavailable('no Kafka')", 1, "slabtrace: no Kafka"),
        ("worker", "raise KeyError('a fault')", 1, "KeyError: 'a fault'"),
    ],
)
def test_a_stuck_thread_does_not_keep_the_process(job, ending, status, words):
    program = _WITH_A_STUCK_THREAD.format(job=job, ending=ending)
    command = [sys.executable, "-c", program, job]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == status, done.stderr
    assert words in done.stderr
    assert "CancelledError" not in done.stderr
