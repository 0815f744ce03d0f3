"""Frames through validation and the pipeline, on a real Redis."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from slabtrace.errors import BadInput
from slabtrace.storage import keys
from slabtrace_models.fingerprints.parents import ParentSearch
from slabtrace_stream.fingerprints import journal, matcher, tasks
from slabtrace_stream.fingerprints.finder import Finder
from slabtrace_stream.fingerprints.index import reader
from slabtrace_stream.fingerprints.plant_index import PlantIndex
from tests.stream.fingerprints.frames import (
    CENTRE,
    HALF,
    NEIGHBOUR,
    PIECE,
    SLAB,
    frame,
    name_of,
    process,
    record_searches,
)
from tests.support.line import message, retraction
from tests.support.stones import cut, shoot, stone


def test_an_unlabelled_piece_gets_its_parent_place_and_variety_before_its_ack(line):
    scan = frame("S", SLAB, 0)
    line.send(scan, frame("next", NEIGHBOUR, 0), message("label", 0, slab="S", variety="Red"))
    process(line, frame("U", PIECE, 1, True), frame("marked", cut(SLAB, (110, 110)), 1))
    piece = line["U"]
    assert (piece.parent, piece.variety, piece.source) == ("S", "Red", "inherited")
    assert (piece.place.image, line["S"].pieces) == (name_of(scan), ["U"])
    assert piece.place.centre == pytest.approx(CENTRE, abs=1.5)
    assert not line.redis.exists(keys.SEARCH_TASKS)


def test_a_piece_waits_for_its_parents_photo_and_takes_no_neighbour_meanwhile(line, another):
    line.send(frame("U", PIECE, 1, True), frame("next", NEIGHBOUR, 0))
    assert line["U"].parent is None
    process(another(), frame("S", SLAB, 2))
    assert line["U"].parent == "S"


def test_a_late_photo_costs_no_search_for_the_pieces_that_it_does_not_show(line, monkeypatch):
    line.send(*(frame(f"lost{n}", stone(10 + n, (130, 130)), 1, True) for n in range(12)))
    line.send(frame("U", PIECE, 1, True))
    sought = record_searches(monkeypatch)
    line.send(frame("S", SLAB, 0))
    assert sought == ["U"]


def test_a_late_photo_of_a_nearer_parent_moves_the_piece(line):
    line.send(frame("S", SLAB, 0), frame("U", PIECE, 2, True))
    line.send(frame("half", HALF, 1, True))
    assert [line[id].parent for id in ("U", "half")] == ["half", "S"]


def test_an_unlabelled_stone_photographed_after_the_piece_is_not_its_parent(line):
    line.send(frame("S", SLAB, 0), frame("U", PIECE, 1, True), frame("half", HALF, 2, True))
    assert [line[id].parent for id in ("U", "half")] == ["S", "S"]


def test_a_piece_that_lost_its_label_is_recognised_as_itself_each_time(line):
    line.send(message("cut", 1, slab="S", pieces=["P"]), frame("S", SLAB, 0), frame("P", HALF, 2))
    line.send(frame("third", HALF[::-1, ::-1], 4, True), frame("second", np.rot90(HALF), 3, True))
    assert [line[id].renamed_to for id in ("P", "second", "third")] == ["second", "third", None]
    assert (line["third"].same_as, line["third"].parent) == ("second", "S")
    assert line["S"].pieces == ["P"]


def test_a_retracted_photo_is_no_parent_until_the_retraction_is_taken_back(line, another):
    wrong = frame("wrong", SLAB, 0)
    line.send(wrong, frame("S", SLAB, 1), frame("U", PIECE, 2, True))
    assert line["U"].parent is None

    taken_back = retraction(wrong, 3)
    process(another(), taken_back)
    line.catch_up()
    assert line["U"].parent == "S"
    line.send(retraction(taken_back, 4))
    assert line["U"].parent is None


def test_a_retracted_frame_places_no_piece(line):
    seen = frame("U", PIECE, 1, True)
    line.send(frame("S", SLAB, 0), seen, message("move", 1, slab="U", location="yard"))
    line.send(retraction(seen, 2))
    assert (line["U"].parent, line["S"].pieces) == (None, [])


def test_a_late_cut_settles_which_of_two_stones_is_the_parent(line):
    line.send(frame("S", SLAB, 0), frame("trimmed", SLAB, 1), frame("U", PIECE, 2, True))
    assert line["U"].parent is None
    line.send(message("cut", 1, slab="S", pieces=["trimmed"]))
    assert line["U"].parent == "trimmed"


def plant():
    mistake, trimmed = frame("mistake", SLAB, 1), message("cut", 1, slab="N", pieces=["N2"])
    return [
        *(frame("S", SLAB, 0), frame("N", NEIGHBOUR, 0), frame("N2", NEIGHBOUR, 2), trimmed),
        *(message("label", 0, slab="S", variety="Red"), mistake, retraction(mistake, 2)),
        *(frame("half", HALF, 3, True), frame("again", np.rot90(HALF), 4, True)),
        *(frame("U", PIECE, 5, True), frame("V", cut(NEIGHBOUR, CENTRE), 5, True)),
    ]


PLANT = plant()
_expected = []


def records(line, batches):
    line.redis.flushall()
    for batch in batches:
        line.send(*batch)
    return [line.client.trace(record.id) for record in line.client.records()]


def expected(line):
    if not _expected:
        _expected.extend(records(line, [PLANT]))
        parents = {trace.id: trace.record.parent for trace in _expected if trace.record.parent}
        assert parents == {"half": "S", "again": "S", "U": "again", "N2": "N", "V": "N2"}
    return _expected


@settings(max_examples=5, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.permutations(PLANT + PLANT[::4]))
def test_any_order_and_repetition_gives_equal_records(line, shuffled):
    assert expected(line) == records(line, [[one] for one in shuffled])


def test_racing_workers_give_the_records_that_one_would(line, another):
    alone = expected(line)
    line.redis.flushall()

    def work(share):
        worker = another()
        for delivery in share:
            worker.send(delivery)

    with ThreadPoolExecutor() as pool:
        list(pool.map(work, [PLANT[0::3], PLANT[1::3], PLANT[:1:-3], PLANT[2::3]]))
    assert [line.client.trace(record.id) for record in line.client.records()] == alone


def test_a_slow_worker_does_not_overwrite_a_fresher_place(line, another, monkeypatch):
    line.send(frame("S", SLAB, 0))
    of_pieces = ParentSearch.of_pieces

    def overtaken(*arguments, **options):
        place = of_pieces(*arguments, **options)
        monkeypatch.undo()
        another().send(frame("half", HALF, 1))
        return place

    monkeypatch.setattr(ParentSearch, "of_pieces", overtaken)
    line.send(frame("U", PIECE, 2, True))
    assert line["U"].parent == "half"


_READINGS_ONLY = """
import pathlib, sys
from tests.support.line import Line, message, reading

line = Line(sys.argv[1], pathlib.Path(sys.argv[2]))
line.pipeline.warm_up()
batch = [message("cut", 0, slab="B", pieces=["S"]), reading("S", "Red", 1)]
line.pipeline.process(line.validator.admit(batch).facts)
print("slabtrace_stream.fingerprints.matcher" in sys.modules, line["S"].readings)
"""


def test_the_readings_lane_never_loads_the_index(line, redis_url, tmp_path, pytestconfig):
    line.send(frame("S", SLAB, 0))
    command = [sys.executable, "-c", _READINGS_ONLY, redis_url, str(tmp_path)]
    assert subprocess.check_output(command, cwd=pytestconfig.rootpath).split() == [b"False", b"1"]


class Killed(BaseException):
    pass


@pytest.mark.parametrize(
    ("module", "step"), [(journal, "append"), (tasks, "enqueue"), (ParentSearch, "of_pieces")]
)
def test_a_frame_sent_again_after_a_crash_is_finished(line, another, monkeypatch, module, step):
    def die(*_, **__):
        raise Killed

    line.send(frame("U", PIECE, 1, True))
    scan = frame("S", SLAB, 0)
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(module, step, die)
        line.send(scan)
    another().send(scan)
    assert (line["U"].parent, line["S"].frames) == ("S", 1)


def test_frames_are_taken_while_a_restarted_worker_loads_the_index(line, another, monkeypatch):
    line.send(*(frame(f"other{n}", stone(10 + n, (130, 130)), 0) for n in range(8)))
    line.send(frame("S", SLAB, 0))
    monkeypatch.setattr(reader, "_PAGE", 2)
    restarted = another()
    process(restarted, frame("U", PIECE, 1, True))
    assert (line["U"].frames, line["U"].parent) == (1, None)
    restarted.catch_up()
    assert line["U"].parent == "S"


def test_a_repeat_is_enrolled_once(line):
    scan = frame("S", SLAB, 0)
    line.send(scan)
    line.send(scan)
    assert line.redis.xlen(keys.ENROLMENTS) == 1


def test_a_forgotten_photo_gains_no_piece_and_loses_none(line, another):
    scan, seen = frame("S", SLAB, 0), frame("U", PIECE, 1, True)
    line.send(scan, seen, *(frame(f"other{n}", stone(10 + n, (130, 130)), 0) for n in range(4)))
    files = len(line.store.names())
    assert journal.forget(line.redis, line.store, [name_of(scan), "0" * 64]) == 1
    assert len(line.store.names()) == files - 1
    for worker in (line, another()):
        worker.send(seen, frame("late", cut(SLAB, (110, 110)), 2, True))
        assert (line["U"].parent, line["late"].parent) == ("S", None)


def test_lost_files_cost_only_their_own_matches(line, another):
    lost = frame("lost", NEIGHBOUR, 0)
    line.send(lost)
    for name in line.store.names():
        line.store.delete(name)
    another().send(frame("S", SLAB, 0), frame("V", cut(NEIGHBOUR, CENTRE), 1, True))
    another().send(frame("U", PIECE, 1, True))
    assert (line["U"].parent, line["V"].parent, line.client.health().rejected) == ("S", None, 0)


def test_an_uploaded_photo_is_searched_and_nothing_is_recorded(line):
    finder = Finder(line.redis, line.store)
    assert finder.find_pieces(shoot(PIECE))[0].place is None
    line.send(frame("S", SLAB, 0), frame("next", NEIGHBOUR, 0))
    before = line.client.last_event_id(), sorted(line.store.names())
    assert finder.find_pieces(shoot(PIECE))[0].place.slab == "S"
    assert (line.client.last_event_id(), sorted(line.store.names())) == before
    with pytest.raises(BadInput, match="truncated"):
        finder.find_pieces(shoot(PIECE)[:2000])


def test_a_piece_of_a_slab_with_two_ids_is_given_the_reason_for_having_no_parent(line):
    twice = frame("B", SLAB, 1)
    line.send(frame("A", SLAB, 0), twice, frame("U", PIECE, 2, True))
    assert line["U"].parent is None
    assert any("A and B" in reason for reason in line["U"].reasons)
    [match] = Finder(line.redis, line.store).find_pieces(shoot(cut(SLAB, (110, 110))))
    assert "A and B" in match.reason
    line.send(retraction(twice, 3))
    assert line["U"].parent == "A"
    assert not any("A and B" in reason for reason in line["U"].reasons)


def test_a_blocks_late_cut_has_none_of_its_scans_analysed_again(line, another, monkeypatch):
    line.send(frame("S", SLAB, 1), frame("N", NEIGHBOUR, 1), frame("U", PIECE, 2, True))
    worker, decoded = another(), []
    monkeypatch.setattr(PlantIndex, "photo", lambda _, image: decoded.append(image))
    worker.send(message("cut", 0, slab="block", pieces=["S", "N"]))
    assert (decoded, line["U"].block) == ([], "block")


def test_searches_that_a_cut_raises_are_done_in_steps(line, monkeypatch):
    pieces = [frame(f"U{x}", cut(SLAB, (x, 150), (90, 90)), 2, True) for x in (80, 210, 340)]
    line.send(frame("S", SLAB, 0), *pieces)
    sought = record_searches(monkeypatch)
    monkeypatch.setattr(matcher, "_STEP_S", 0)
    process(line, message("cut", 1, slab="S", pieces=["P"]))
    done = [0]
    while line.pipeline.catch_up():
        done.append(len(sought))
    assert (max(np.diff(done)), sorted(sought)) == (1, ["U210", "U340", "U80"])
