import json

import pytest

from slabtrace.storage.file_store import FileStore
from slabtrace_stream.learning import job, schedule
from slabtrace_stream.pipeline import model_registry
from tests.support.line import Line, model_file
from tests.support.plant import slabtrace
from tests.support.teaching import coded, lot
from tests.support.waiting import wait_for


@pytest.fixture
def plant_line(bare_plant):
    return Line(bare_plant.servers().redis_url, bare_plant.folder)


def test_first_model_appears_by_itself_once_the_labels_pause(bare_plant, plant_line):
    learner = job.Learner(bare_plant, niceness=0)
    plant_line.send(*lot("first", 10))
    learner.step(0)
    assert not learner.training
    learner.step(job.QUIET_S)
    assert learner.training
    wait_for(lambda: learner.step(job.QUIET_S) or not learner.training, timeout_s=240)
    assert plant_line.client.health().model == plant_line.client.last_retraining().candidate
    learner.step(job.PATIENCE_S * 9)
    assert not learner.training


class Crashed:
    returncode = 1

    def poll(self):
        return self.returncode

    def communicate(self):
        pass


@pytest.fixture
def starts(monkeypatch):
    """Counts the trainers that are started, all of which crash."""
    started = []
    monkeypatch.setattr(job.subprocess, "Popen", lambda *_, **__: started.append(1) or Crashed())
    return started


def test_busy_line_is_not_waited_for_and_a_crashed_trainer_is_retried(
    bare_plant, plant_line, starts
):
    learner, times = job.Learner(bare_plant), []
    plant_line.send(*lot("first", 3))
    for now in range(0, 200, 2):
        plant_line.send(*coded(f"more {now}", "Red", readings=1))
        learner.step(now)
        times += [now] * (len(starts) - len(times))
    assert times[0] == job.PATIENCE_S
    assert times[1] >= times[0] + job.FIRST_RETRY_S
    assert "trainer failed" in plant_line.client.last_retraining().reason


def test_automatic_off_trains_only_on_request(bare_plant, plant_line, starts):
    learner = job.Learner(bare_plant)
    plant_line.send(*lot("first", 3))
    for now, text in enumerate(["[learning]\nautomatic = false", "[broken", "[broken"]):
        bare_plant.settings_file.write_text(text)
        learner.step(now * job.PATIENCE_S)
    assert not starts
    schedule.request(plant_line.redis)
    learner.step(9 * job.PATIENCE_S)
    assert starts


def test_commands_list_the_models_and_roll_back(bare_plant, plant_line):
    def run(*arguments, status=0):
        done = slabtrace("--plant", bare_plant.folder, "--json", *arguments, status=status)
        return [json.loads(row) for row in done.stdout.splitlines()]

    store = FileStore(bare_plant.store_url())
    given = model_registry.activate(plant_line.redis, store, model_file())
    plant_line.send(*lot("all", 20, ["Grey", "Red", "Green", "Stranger"]))
    (outcome,) = run("retrain")
    assert (outcome["promoted"], outcome["running"]) == (True, given)
    run("model", "use", "nonsense", status=2)
    assert run("model", "use", given) == [{"model": given}]
    new, old = run("model", "list")
    assert (new["retraining"], new["live"], old["live"]) == (outcome, False, True)
