"""The `learn` job. It watches the labels and the stations, and leaves training to a child."""

import logging
import subprocess
import sys
import time
from contextlib import suppress
from datetime import UTC, datetime

import msgspec

from slabtrace.config.plant import Plant
from slabtrace.errors import BadInput
from slabtrace.learning import Retraining, read_last_retraining
from slabtrace.storage import keys, streams
from slabtrace.storage.connection import LINK_ERRORS, connect
from slabtrace_stream.learning import schedule
from slabtrace_stream.learning.drift_monitor import DriftMonitor
from slabtrace_stream.learning.lease import is_training
from slabtrace_stream.learning.trainer import NICENESS
from slabtrace_stream.operations.heartbeat import HeartbeatReporter

TICK_S = 1
DRIFT_S = 10
# A burst of labels is left to end, but a line that never pauses is not waited for.
QUIET_S = 4
PATIENCE_S = 60
FIRST_RETRY_S = 30
LAST_RETRY_S = 3600

_log = logging.getLogger(__name__)


class Learner:
    def __init__(self, plant: Plant, niceness: int = NICENESS) -> None:
        self._plant, self._niceness = plant, niceness
        self._redis = connect(plant.servers().redis_url)
        self._drift_monitor = DriftMonitor(self._redis)
        self._automatic = plant.settings().learning.automatic
        self._trainer: subprocess.Popen[bytes] | None = None
        self._newest_label = ""
        self._labelled_at = self._retry_at = self._drift_at = -float("inf")
        self._due_since: float | None = None
        self._retry_s = FIRST_RETRY_S

    def run(self) -> None:
        """Runs until the process is stopped. A trainer ends with it."""
        with HeartbeatReporter(self._redis, "learn", ["learning"]) as reporter:
            while True:
                try:
                    self.step(time.monotonic())
                    reporter.set_connected(True)
                except LINK_ERRORS as error:
                    _log.debug("Lost Redis: %s", error)
                    reporter.set_connected(False)
                time.sleep(TICK_S)

    def step(self, now: float) -> None:
        if (newest := streams.newest(self._redis, keys.LABELLED)) != self._newest_label:
            self._newest_label, self._labelled_at = newest, now
        if self._trainer:
            self._collect(self._trainer, now)
        elif reason := self._reason_to_train(now):
            _log.info("Retraining, because %s", reason)
            self._trainer = self._start_trainer()
        if now >= self._drift_at:
            self._drift_monitor.check()
            self._drift_at = now + DRIFT_S

    @property
    def training(self) -> bool:
        return self._trainer is not None

    def _reason_to_train(self, now: float) -> str | None:
        # While the settings file has a mistake, what was in force stays so.
        with suppress(BadInput):
            self._automatic = self._plant.settings().learning.automatic
        if now < self._retry_at or is_training(self._redis):
            return None
        if schedule.requested(self._redis):
            return "it was asked for"
        reason = schedule.due_now(self._redis) if self._automatic else None
        if reason is None or self._due_since is None:
            self._due_since = now
        settled = now - self._labelled_at >= QUIET_S or now - self._due_since >= PATIENCE_S
        return reason if settled else None

    def _start_trainer(self) -> subprocess.Popen[bytes]:
        module = "slabtrace_stream.learning.trainer"
        command = [sys.executable, "-P", "-m", module, str(self._plant.folder), str(self._niceness)]
        return subprocess.Popen(command, stdin=subprocess.PIPE)

    def _collect(self, trainer: subprocess.Popen[bytes], now: float) -> None:
        if trainer.poll() is None:
            return
        trainer.communicate()
        self._trainer = self._due_since = None
        if trainer.returncode:
            self._note_failure(trainer.returncode, now)
            return
        self._retry_s = FIRST_RETRY_S
        if outcome := read_last_retraining(self._redis):
            _log.info("%s", outcome.summary)

    def _note_failure(self, status: int, now: float) -> None:
        wait_s, self._retry_s = self._retry_s, min(2 * self._retry_s, LAST_RETRY_S)
        self._retry_at = now + wait_s
        reason = f"the trainer failed with status {status} (see the log), and waits for {wait_s} s"
        outcome = Retraining(time=datetime.now(UTC), reason=reason)
        _log.error("%s", outcome.summary)
        self._redis.hset(keys.LEARNING, "last", msgspec.json.encode(outcome))
