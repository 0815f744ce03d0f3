"""The list of a supervisor's processes, by which they are stopped even if it was killed.

Run as a program, this is the watchdog, named "keeper" in the PID file: it waits for the
supervisor's end of a pipe to close, which happens however the supervisor ends, and then stops
whatever is left.
"""

import os
import signal
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
import psutil
from msgspec import Struct

GRACE_S = 15

# The system reports a start time from its boot time, which moves when the clock is adjusted.
_START_TOLERANCE_S = 1.5


class ProcessId(Struct):
    """A process ID is reused in time; together with the start time it names one process."""

    pid: int
    started: float
    rank: int = 0

    @classmethod
    def of(cls, pid: int, rank: int = 0) -> "ProcessId":
        return cls(pid, psutil.Process(pid).create_time(), rank)

    def is_alive(self) -> bool:
        try:
            process = psutil.Process(self.pid)
            same = abs(process.create_time() - self.started) < _START_TOLERANCE_S
            return same and process.status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            return False

    def send(self, number: signal.Signals) -> None:
        if self.is_alive():
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)


class PidFile(Struct):
    supervisor: ProcessId
    children: dict[str, ProcessId]
    version: int = 1


def read_pid_file(path: Path) -> PidFile | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=PidFile)
    except (FileNotFoundError, msgspec.DecodeError):
        return None


def stop_in_order(entries: Sequence[ProcessId]) -> None:
    """The highest rank goes first, so that a job can still finish its write."""
    others = [entry for entry in entries if entry.pid != os.getpid()]
    for rank in sorted({entry.rank for entry in others}, reverse=True):
        group = [entry for entry in others if entry.rank == rank]
        for number in (signal.SIGTERM, signal.SIGKILL):
            for entry in group:
                entry.send(number)
            deadline = time.monotonic() + GRACE_S
            while any(entry.is_alive() for entry in group) and time.monotonic() < deadline:
                time.sleep(0.02)


def stop_leftovers(pid_path: Path) -> None:
    """A PID file whose supervisor lives came with a copy of a running plant's folder."""
    pid_file = read_pid_file(pid_path)
    if pid_file and not pid_file.supervisor.is_alive():
        stop_in_order(list(pid_file.children.values()))


def _keep(pid_path: Path) -> None:
    sys.stdin.buffer.read()
    pid_file = read_pid_file(pid_path)
    if pid_file and any(entry.pid == os.getpid() for entry in pid_file.children.values()):
        stop_in_order(list(pid_file.children.values()))
    # The children share this group, so this also ends one that was started but not yet listed.
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    _keep(Path(sys.argv[1]))
