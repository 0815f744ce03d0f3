"""Runs child processes: restarts one that dies, and leaves none behind."""

import logging
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import psutil

from slabtrace.errors import SlabtraceError
from slabtrace.limits import MEGABYTE
from slabtrace_app.servers.setup.state import write_json
from slabtrace_app.servers.supervision import processes
from slabtrace_app.servers.supervision.processes import PidFile, ProcessId

log = logging.getLogger(__name__)

# -P keeps a stray file in the working folder from standing in for a library.
PYTHON = (sys.executable, "-P", "-m")
STANDARD_ERROR = 2
TICK_S = 0.1
FIRST_DELAY_S = 0.1
LONGEST_DELAY_S = 10
STEADY_AFTER_S = 10
FAILED_STARTS = 3
MAX_LOG_BYTES = 20 * MEGABYTE


@dataclass(frozen=True)
class Child:
    """A program to keep running. Those of a higher `rank` are stopped earlier.

    `prepare` runs before each start. While `wants_reload` is true, the child is sent SIGHUP.
    Without a `log_file`, its output goes to standard error.
    """

    name: str
    command: Sequence[str]
    rank: int
    folder: Path | None = None
    log_file: Path | None = None
    prepare: Callable[[], None] = lambda: None
    wants_reload: Callable[[], bool] = lambda: False


@dataclass
class _Slot:
    child: Child
    process: subprocess.Popen[bytes] | None = None
    started_at: float = 0
    due_at: float = 0
    failures: int = 0


class Supervisor:
    """A context manager. The file `pid_path` lists the children's process IDs while it runs."""

    def __init__(self, pid_path: Path) -> None:
        self._pid_path = pid_path
        self._pid_file = PidFile(ProcessId.of(os.getpid()), {})
        self._pid_file_is_saved = True
        self._slots: dict[str, _Slot] = {}
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._watcher = threading.Thread(target=self._watch, name="supervisor", daemon=True)

    def __enter__(self) -> Self:
        processes.stop_leftovers(self._pid_path)
        self._start_keeper()
        self._watcher.start()
        return self

    def __exit__(self, *_error: object) -> None:
        self._stopping.set()
        self._watcher.join()
        children = self._pid_file.children
        processes.stop_in_order([children[name] for name in self._slots if name in children])
        for slot in self._slots.values():
            if slot.process:
                slot.process.poll()
        self._keeper.communicate()
        self._pid_path.unlink(missing_ok=True)

    def start(self, child: Child) -> None:
        with self._lock:
            slot = self._slots[child.name] = _Slot(child)
            self._spawn(slot)

    def send(self, name: str, number: signal.Signals) -> None:
        with self._lock:
            if process := self._slots[name].process:
                process.send_signal(number)

    def wait_until(self, is_ready: Callable[[], bool]) -> None:
        """Has no time limit, as a large ledger loads slowly. Fails if a child cannot start."""
        while not is_ready():
            with self._lock:
                failed = [s.child for s in self._slots.values() if s.failures >= FAILED_STARTS]
            if failed:
                raise SlabtraceError(f"{failed[0].name} does not start{_log_tail(failed[0])}")
            time.sleep(TICK_S / 2)

    def _start_keeper(self) -> None:
        """Its process group is the children's too, so Ctrl-C reaches the supervisor alone."""
        command = [*PYTHON, processes.__name__, str(self._pid_path)]
        self._keeper = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, process_group=0
        )
        self._register("keeper", self._keeper.pid, rank=-1)

    def _register(self, name: str, pid: int, rank: int) -> None:
        self._pid_file.children[name] = ProcessId.of(pid, rank)
        self._pid_file_is_saved = False
        self._save_pid_file()

    def _save_pid_file(self) -> None:
        """On a full disk it is tried again at each tick."""
        if not self._pid_file_is_saved:
            with suppress(OSError):
                write_json(self._pid_path, self._pid_file)
                self._pid_file_is_saved = True

    def _spawn(self, slot: _Slot) -> None:
        child = slot.child
        child.prepare()
        with child.log_file.open("ab") if child.log_file else nullcontext(STANDARD_ERROR) as output:
            slot.process = subprocess.Popen(
                child.command,
                cwd=child.folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                process_group=self._keeper.pid,
            )
        slot.started_at = time.monotonic()
        self._register(child.name, slot.process.pid, child.rank)

    def _watch(self) -> None:
        while not self._stopping.wait(TICK_S):
            with self._lock:
                self._save_pid_file()
                for slot in self._slots.values():
                    try:
                        self._check(slot)
                    except (OSError, psutil.Error, SlabtraceError) as error:
                        log.error("cannot supervise %s: %s", slot.child.name, error)
                        _postpone(slot)

    def _check(self, slot: _Slot) -> None:
        if self._keeper.poll() is not None:
            self._keeper.communicate()
            self._start_keeper()
        if slot.process is None:
            if time.monotonic() >= slot.due_at:
                self._spawn(slot)
        elif (status := slot.process.poll()) is not None:
            slot.process = None
            if time.monotonic() - slot.started_at > STEADY_AFTER_S:
                slot.failures = 0
            delay_s = _postpone(slot)
            log.warning(
                "%s ended (status %d): restarting in %g s", slot.child.name, status, delay_s
            )
        else:
            if slot.child.wants_reload():
                slot.process.send_signal(signal.SIGHUP)
            _rotate(slot.child.log_file)


def _postpone(slot: _Slot) -> float:
    delay_s: float = min(FIRST_DELAY_S * 2 ** min(slot.failures, 16), LONGEST_DELAY_S)
    slot.failures += 1
    slot.due_at = time.monotonic() + delay_s
    return delay_s


def _rotate(log_file: Path | None) -> None:
    if log_file and log_file.exists() and log_file.stat().st_size > MAX_LOG_BYTES:
        shutil.copyfile(log_file, log_file.with_suffix(".old"))
        os.truncate(log_file, 0)


def _log_tail(child: Child) -> str:
    if child.log_file is None:
        return ": see its messages above"
    lines = child.log_file.read_text(errors="replace").splitlines()[-3:]
    return "\n  ".join([f". {child.log_file} ends:", *lines])
