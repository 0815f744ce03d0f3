import os
import signal
import subprocess
import sys

import pytest

from slabtrace.errors import SlabtraceError
from slabtrace_app.servers.setup.state import write_json
from slabtrace_app.servers.supervision import processes, supervisor
from slabtrace_app.servers.supervision.processes import PidFile, ProcessId, read_pid_file
from slabtrace_app.servers.supervision.supervisor import Child, Supervisor
from tests.support.waiting import wait_for


@pytest.fixture
def pid_path(tmp_path):
    return tmp_path / "pids.json"


@pytest.fixture
def sleeper():
    with subprocess.Popen(["sleep", "300"]) as process:
        yield process
        process.kill()


def script(folder, name, on_term, rank):
    text = f"trap '{on_term}' TERM; touch {name}; while :; do sleep 0.05; done"
    return Child(name, ["sh", "-c", text], rank, folder=folder)


def test_stop_goes_by_rank_and_kills_what_ignores_it(tmp_path, pid_path, monkeypatch):
    monkeypatch.setattr(processes, "GRACE_S", 2)
    with Supervisor(pid_path) as running:
        running.start(script(tmp_path, "server", "echo server >> order; exit", rank=0))
        running.start(script(tmp_path, "job", "sleep 0.2; echo job >> order; exit", rank=2))
        running.start(script(tmp_path, "deaf", "", rank=2))
        running.wait_until(lambda: all((tmp_path / n).exists() for n in ("server", "job", "deaf")))
        entries = read_pid_file(pid_path).children.values()
    assert (tmp_path / "order").read_text().split() == ["job", "server"]
    assert not any(entry.is_alive() for entry in entries)


def test_child_that_cannot_start_is_named_with_its_last_words(tmp_path, pid_path, caplog):
    command = ["sh", "-c", "echo disk is full; exit 3"]
    with Supervisor(pid_path) as running:
        running.start(Child("broken", command, 0, log_file=tmp_path / "log"))
        with pytest.raises(SlabtraceError, match=r"(?s)broken does not start.*disk is full"):
            running.wait_until(lambda: False)
    assert [record.args[2] for record in caplog.records][:3] == [0.1, 0.2, 0.4]


@pytest.mark.parametrize("name", ["sleeper", "keeper"])
def test_killed_process_is_started_again(pid_path, name):
    with Supervisor(pid_path) as running:
        running.start(Child("sleeper", ["sleep", "300"], 0))
        first = read_pid_file(pid_path).children[name]
        first.send(signal.SIGKILL)
        wait_for(lambda: read_pid_file(pid_path).children[name] != first)
        entries = read_pid_file(pid_path).children.values()
        assert all(entry.is_alive() for entry in entries)
    assert not any(entry.is_alive() for entry in entries)


def test_long_log_is_set_aside(tmp_path, pid_path, monkeypatch):
    monkeypatch.setattr(supervisor, "MAX_LOG_BYTES", 5)
    log_file = tmp_path / "talker.log"
    with Supervisor(pid_path) as running:
        running.start(
            Child("talker", ["sh", "-c", "echo long line; exec sleep 300"], 0, None, log_file)
        )
        wait_for((tmp_path / "talker.old").exists)
    assert (log_file.read_text(), (tmp_path / "talker.old").read_text()) == ("", "long line\n")


@pytest.mark.parametrize(
    ("supervisor_lives", "pid_reused", "stopped"),
    [(False, False, True), (False, True, False), (True, False, False)],
    ids=["leftover", "stranger with the same pid", "copy of a running plant"],
)
def test_start_stops_only_true_leftovers(pid_path, sleeper, supervisor_lives, pid_reused, stopped):
    last = ProcessId.of(os.getpid()) if supervisor_lives else ProcessId(os.getpid(), started=0)
    child = ProcessId(sleeper.pid, ProcessId.of(sleeper.pid).started - 60 * pid_reused)
    write_json(pid_path, PidFile(last, {"redis": child}))
    with Supervisor(pid_path):
        assert (sleeper.poll() is not None) == stopped


def test_help_loads_none_of_the_servers():
    code = "import sys, slabtrace_app.cli; sys.exit('slabtrace_app.servers' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
