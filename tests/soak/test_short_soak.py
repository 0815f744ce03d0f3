"""`make soak` in short: one fault of each sort, but for the slow poison frame."""

import subprocess
import sys

import pytest

from tests.support.maven import missing_tools

needs_kafka = pytest.mark.skipif(bool(missing_tools()), reason=str(missing_tools()))


@pytest.mark.timeout(600)
@pytest.mark.parametrize("runner", ["local", pytest.param("faust", marks=needs_kafka)])
def test_nothing_acked_is_lost_or_doubled(runner, pytestconfig):
    command = [sys.executable, "-m", "tests.soak", f"--runner={runner}"]
    done = subprocess.run(
        [*command, "--messages=2700", "--faults=10", "--without=poison"],
        cwd=pytestconfig.rootpath,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-6000:]
    assert "messages, none lost or doubled, under 10 faults" in done.stdout
