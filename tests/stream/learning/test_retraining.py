import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import pytest

from slabtrace.config.settings import Retention
from slabtrace.errors import NotFound, SlabtraceError
from slabtrace.storage import keys
from slabtrace_stream.learning import provenance, sample
from slabtrace_stream.learning.label_index import learnable, read_classes
from slabtrace_stream.learning.lease import is_training, sole_trainer
from slabtrace_stream.learning.retraining import retrain
from slabtrace_stream.learning.schedule import due_now
from slabtrace_stream.pipeline import model_registry
from slabtrace_stream.retention.streams import trim_streams
from tests.support.line import GRID, message, model_file, reading, reflectance
from tests.support.teaching import STONES, block, coded, lot, shuffled_lot


def retrained(line, progress=None):
    outcome = retrain(line.redis, line.store, progress)
    line.catch_up()
    return outcome


def live(line):
    return line.client.health().model


@pytest.fixture
def taught(empty_line):
    """With a model that it trained itself."""
    empty_line.send(*lot("first", 20))
    assert retrained(empty_line).promoted
    return empty_line


def test_first_model_comes_from_labels_that_have_left_the_stream(empty_line):
    line = empty_line
    line.send(*lot("first", 20), reading("piece", "Red", 3))
    trim_streams(line.redis, Retention(labelled_stream_days=-1))
    assert line.redis.xlen(keys.LABELLED) == 0
    outcome = retrained(line)
    assert (outcome.promoted, outcome.marks.slabs, outcome.marks.accuracy) == (True, 12, 1)
    assert outcome.marks.confusion == [[4, 0, 0], [0, 4, 0], [0, 0, 4]]
    assert (line["piece"].variety, line["piece"].model) == ("Red", outcome.candidate)
    (model,) = line.client.models()
    assert (model.live, model.origin, model.retraining) == (True, "trained", outcome)
    assert model.spectra.examples == 120


def test_same_labels_again_change_nothing(taught):
    assert "running model again" in retrained(taught).reason


def test_readings_that_state_no_finish_are_learnt_in_their_slabs(empty_line):
    line = empty_line
    line.send(*lot("first", 8))
    slabs = list(line.client.records())
    line.send(*(message("label", 5, slab=s.id, variety=s.variety, finish="flamed") for s in slabs))
    card = model_registry.load(line.redis, line.store, retrained(line).candidate).card
    assert {each.finish for each in card.spectra.conditions} == {None, "flamed"}
    assert {each.finish for each in line.client.examples()} == {"flamed"}
    line.send(reading(slabs[0].id, "Green", 6))
    assert list(line.client.labelled(follow=False))[-1].finish == "flamed"


def test_too_few_labels_give_no_model_and_say_why(empty_line):
    empty_line.send(*lot("few", 2), *lot("reds", 9, ["Red"]))
    outcome = retrained(empty_line)
    assert (outcome.candidate, live(empty_line)) == (None, None)
    assert "two varieties with 3" in empty_line.client.last_retraining().reason


@pytest.mark.parametrize("count", [3, 20])
def test_shuffled_labels_make_no_first_model(empty_line, count):
    empty_line.send(*shuffled_lot("noise", count))
    assert "chance" in retrained(empty_line).reason
    assert live(empty_line) is None


def test_disputed_labels_teach_nothing_until_a_person_decides(taught):
    taught.send(*(each for n in range(30) for each in coded(f"odd-{n}", "Green", "Red")))
    retrained(taught)
    assert {taught[f"odd-{n}"].status for n in range(30)} == {"mismatch"}
    assert {model.spectra.examples for model in taught.client.models()} == {120}
    taught.send(message("decide", 9, slab="odd-0", variety="Green", by="QA"))
    retrained(taught)
    assert taught.client.models()[0].spectra.examples == 122


def test_shuffling_the_old_labels_changes_no_verdict(taught):
    slabs = list(taught.client.records())
    varieties = random.Random(1).sample([slab.variety for slab in slabs], len(slabs))
    pairs = zip(slabs, varieties, strict=True)
    taught.send(*(message("label", 9, slab=slab.id, variety=name) for slab, name in pairs))
    retrained(taught)
    assert [taught[slab.id].measured for slab in slabs] == [slab.variety for slab in slabs]


def test_new_variety_is_learnt_from_five_slabs_of_one_block(taught):
    taught.send(reading("piece", "Stranger", 3))
    assert taught["piece"].status == "unknown"
    taught.send(*block("B", "Stranger", slabs=5))
    outcome = retrained(taught)
    assert outcome.promoted
    assert outcome.marks.accuracy == 1 > outcome.running_marks.accuracy
    assert (taught["piece"].status, taught["piece"].variety) == ("identified", "Stranger")


def test_the_held_out_set_has_no_slab_that_either_model_was_trained_on(taught):
    def champion_provenance():
        return provenance.load_champion(taught.redis, taught.store, live(taught)).provenance

    first = champion_provenance()
    taught.send(*lot("second", 10), *lot("new", 5, ["Stranger"]))
    outcome = retrained(taught)
    second = champion_provenance()
    held_out = second.seen.slabs - second.trial_seen.slabs
    assert len(held_out) == outcome.marks.slabs == outcome.running_marks.slabs == 19
    assert not held_out & first.trial_seen.slabs


def test_wrong_codes_are_listed_until_someone_settles_them(empty_line):
    line = empty_line
    blocks = (block(f"{stone} {n}", stone) for stone in STONES for n in range(6))
    line.send(*(each for deliveries in blocks for each in deliveries))
    line.send(message("label", 5, slab="Red 0/1", variety="Grey"), *coded("lone", "Green", "Red"))
    line.send(reading("piece", "Red", 3))
    assert retrained(line).promoted
    doubts = {d.slab: (d.variety, d.resembles, d.grounds) for d in line.client.doubts()}
    assert doubts == {"Red 0/1": ("Grey", "Red", "block"), "lone": ("Red", "Green", "measurements")}
    assert (line["piece"].variety, line["lone"].status) == ("Red", "mismatch")
    line.send(message("label", 6, slab="Red 0/1", variety="Red"))
    line.send(message("decide", 6, slab="lone", variety="Red", by="QA"))
    assert line.client.doubts() == []


def test_given_model_is_not_displaced_by_one_that_forgets_a_variety(line):
    given = live(line)
    line.send(*lot("some", 12, ["Grey", "Red", "Stranger"]))
    outcome = retrained(line)
    assert "forget spectra of Green" in outcome.reason
    assert live(line) == given
    model_registry.use(line.redis, line.store, outcome.candidate)
    assert live(line) == outcome.candidate


def test_given_model_is_not_displaced_on_a_handful_of_slabs(line):
    line.send(*lot("few", 5))
    assert not retrained(line).promoted


def test_given_model_gives_way_to_one_that_knows_more_in_any_spelling(empty_line):
    empty_line.use_model(model_file(names=(("Grey", "GREY"), ("Red", "red"))))
    empty_line.send(*lot("all", 25))
    assert retrained(empty_line).promoted


def test_variety_whose_labels_were_all_corrected_may_go(taught):
    greens = [f"first-Green-{n}" for n in range(20)]
    taught.send(*(message("decide", 9, slab=slab, variety="Verde", by="QA") for slab in greens))
    assert retrained(taught).promoted
    assert taught.client.models()[0].varieties == ["Grey", "Red", "Verde"]


def test_rollback_during_a_training_stands(taught):
    chosen = model_registry.register(taught.redis, taught.store, model_file())
    taught.send(*lot("new", 5, ["Stranger"]))
    outcome = retrained(taught, lambda *_: model_registry.use(taught.redis, taught.store, chosen))
    assert "changed while" in outcome.reason
    assert live(taught) == chosen


def test_a_rollback_holds_until_it_is_released(taught):
    first = live(taught)
    taught.send(*lot("new", 5, ["Stranger"]))
    assert retrained(taught).promoted
    assert model_registry.use(taught.redis, taught.store, first, "Ana").by == "Ana"
    taught.send(*lot("more", 5, ["Stranger"]))
    assert "was refused: Ana rolled back" in retrained(taught).summary
    assert [(m.version, m.rollback.by) for m in taught.client.models() if m.rollback] == [
        (first, "Ana")
    ]
    assert not due_now(taught.redis)
    assert model_registry.release(taught.redis)
    assert due_now(taught.redis)
    assert retrained(taught).promoted
    assert not model_registry.release(taught.redis)


def test_only_going_back_is_a_rollback(line):
    first, second, third = (
        live(line),
        *(model_registry.register(line.redis, line.store, model_file(seed)) for seed in (1, 2)),
    )
    choices = [third, first, first, second, third]
    held = [model_registry.use(line.redis, line.store, version) for version in choices]
    assert [each and each.model for each in held] == [None, first, first, second, None]


def test_damaged_model_is_refused_and_the_running_one_stays(line, tmp_path):
    running, other = live(line), model_registry.register(line.redis, line.store, model_file(1))
    (file,) = Path(tmp_path).rglob(line.redis.hget(keys.MODEL_FILES, other).decode())
    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(SlabtraceError, match="damaged"):
        model_registry.use(line.redis, line.store, other)
    with pytest.raises(NotFound):
        model_registry.use(line.redis, line.store, "nonsense")
    line.send(reading("piece", "Red", 1))
    assert (live(line), line["piece"].model) == (running, running)


def test_live_model_that_no_longer_loads_is_trained_again(taught, tmp_path):
    version = live(taught)
    (file,) = Path(tmp_path).rglob(taught.redis.hget(keys.MODEL_FILES, version).decode())
    file.write_bytes(b"lost")
    assert not due_now(taught.redis)
    assert model_registry.LiveModel(taught.redis, taught.store).get(version) is None
    assert due_now(taught.redis)
    retrained(taught)
    assert model_registry.LiveModel(taught.redis, taught.store).get(live(taught))


def test_one_reading_on_a_short_grid_does_not_narrow_the_model(empty_line):
    short = {"wavelengths_nm": GRID[:12], "reflectance": reflectance("Red", 1)[:12]}
    empty_line.send(*lot("first", 8), reading("first-Red-0", "Red", 3, **short))
    model = model_registry.load(empty_line.redis, empty_line.store, retrained(empty_line).candidate)
    assert model.card.spectra.range_nm == (400, 700)


def test_sample_has_a_ceiling_and_keeps_the_rare_variety(empty_line, monkeypatch):
    monkeypatch.setitem(sample.SAMPLE_LIMITS, "spectrum", sample.SampleLimits(18, 20, 3))
    empty_line.send(*lot("many", 40, ["Red", "Grey"]), *lot("rare", 3, ["Green"]))
    classes = learnable(read_classes(empty_line.redis))
    stones = sample.gather(empty_line.redis, empty_line.store, classes)
    assert 9 <= len(stones) == sum(len(stone.curves) for stone in stones) <= 18
    assert sum(stone.variety == "Green" for stone in stones) == 3


def test_only_the_latest_refused_candidates_are_kept(empty_line, monkeypatch):
    monkeypatch.setattr(provenance, "KEPT_REFUSED", 1)
    line, versions = empty_line, []
    for seed in range(3):
        line.send(*shuffled_lot(f"noise {seed}", 4, seed))
        versions.append(retrained(line).candidate)
        model_registry.use(line.redis, line.store, versions[0])
    assert {model.version for model in line.client.models()} == {versions[0], versions[2]}
    assert len(line.store.names()) == 4


def test_second_trainer_waits_for_the_first(empty_line):
    waiting = Event()
    with ThreadPoolExecutor(1) as pool:
        with sole_trainer(empty_line.redis, pytest.fail):
            second = pool.submit(retrain, empty_line.redis, empty_line.store, None, waiting.set)
            assert waiting.wait(90)
            assert empty_line.client.last_retraining() is None
        assert second.result(90) == empty_line.client.last_retraining()
    assert not is_training(empty_line.redis)
