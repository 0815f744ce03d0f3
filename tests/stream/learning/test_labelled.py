from itertools import islice

import cv2
import numpy as np
import pytest

from slabtrace.config.settings import Retention
from slabtrace.errors import BadInput, EventsExpired
from slabtrace.storage import consumer_group
from slabtrace_app.training_data import export_labelled
from slabtrace_models.data.samples import Picture
from slabtrace_models.readers.datasets import load_dataset
from slabtrace_stream.ingest.validation import Delivery
from slabtrace_stream.learning.label_index import read_classes
from slabtrace_stream.retention.streams import trim_streams
from tests.support.line import START, message, reading, retraction
from tests.support.teaching import block, coded, lot

EXPIRE_ALL = Retention(labelled_stream_days=-1)


def slabs(examples):
    return [example.slab for example in examples]


def read(line, **options):
    return line.client.labelled(follow=False, **options)


def test_stream_has_labels_and_corrections_and_never_a_guess(line):
    line.send(reading("guessed", "Red", 1), reading("A", "Red", 1))
    line.send(message("label", 2, slab="A", variety="Grey"))
    line.send(message("label", 3, slab="A", variety="Red"))
    first, second = read(line)
    assert (first.variety, second.variety, second.corrects) == ("Grey", "Red", "Grey")
    assert list(read(line, after=first.entry_id)) == [second]
    assert [(each.key, each.variety) for each in line.client.examples()] == [(first.key, "Red")]


def test_shelves_follow_corrections_and_retractions(empty_line):
    def sizes():
        return {
            labelled_class.variety: labelled_class.slabs
            for labelled_class in read_classes(empty_line.redis)
        }

    _, one, other = deliveries = coded("A", "Red", "a:b")
    empty_line.send(*deliveries)
    empty_line.send(message("label", 5, slab="A", variety="Grey"), retraction(one, 6))
    assert sizes() == {"Grey": 1, "a:b": 0}
    empty_line.send(retraction(other, 6))
    assert sizes() == {"Grey": 0, "a:b": 0}


def test_group_resumes_with_the_entry_that_it_had_not_finished(empty_line):
    empty_line.send(*lot("a", 2, readings=1))
    everything, job = slabs(read(empty_line)), read(empty_line, group="job")
    assert slabs(islice(job, 3)) == everything[:3]
    job.close()
    assert slabs(read(empty_line, group="job")) == everything[2:]
    assert slabs(read(empty_line, group="job")) == []
    assert slabs(read(empty_line, group="another job")) == everything


def test_readers_share_the_entries_and_take_over_from_a_dead_one(empty_line, monkeypatch):
    empty_line.send(*lot("a", 50, readings=1))
    everything, dead = slabs(read(empty_line)), read(empty_line, group="job", reader="1")
    next(dead)
    assert slabs(read(empty_line, group="job", reader="2")) == everything[100:]
    monkeypatch.setattr(consumer_group, "ABANDONED_S", 0)
    assert slabs(read(empty_line, group="job", reader="2")) == everything[:100]


@pytest.mark.parametrize("unread", [True, False])
def test_group_that_missed_entries_is_told(empty_line, unread):
    list(read(empty_line, group="job"))
    empty_line.send(*coded("old", "Red"))
    if not unread:
        next(read(empty_line, group="job"))
    trim_streams(empty_line.redis, EXPIRE_ALL)
    empty_line.send(*coded("new", "Red", readings=1))
    with pytest.raises(EventsExpired):
        list(read(empty_line, group="job"))
    assert slabs(read(empty_line, group="later job")) == ["new"]


def test_export_is_what_train_reads(empty_line, tmp_path):
    line, folder = empty_line, tmp_path / "export"
    png = cv2.imencode(".png", np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8))[1]
    fields = {"id": "f", "time": START.isoformat(), "slab": "../B/0"}
    line.send(*block("../B", "Red", 2), *block("C", "Red", 2), *block("D", "Grey", 2))
    line.send(Delivery("saw", "frame", png.tobytes(), fields), *coded("=1", "Green", "=A/B"))
    line.send(reading("C/0", "Red", 3, wet=True, finish="honed", specular="SCE"))
    trim_streams(line.redis, EXPIRE_ALL)
    exported = export_labelled(line.client, line.store, folder)
    assert (exported.spectra, exported.frames, len(exported.notes)) == (15, 1, 1)
    examples = load_dataset([folder]).examples
    (frame,) = (each for each in examples if isinstance(each.sample, Picture))
    assert (frame.variety, frame.sample.read()) == ("Red", png.tobytes())
    curves = [each for each in examples if each is not frame]
    assert {(each.variety, each.specimen) for each in curves} == {
        *(("Red", "../B"), ("Red", "C"), ("Grey", "D/0"), ("Grey", "D/1"), ("%3DA%2FB", "'=1"))
    }
    sent = [
        (e.reflectance, e.wet, e.finish, e.specular) for e in line.client.examples() if not e.image
    ]
    got = [(list(c.reflectance), c.wet, c.finish, c.specular) for c in (e.sample for e in curves)]
    assert got == sent
    with pytest.raises(BadInput, match="not empty"):
        export_labelled(line.client, line.store, folder)


def test_export_leaves_out_a_disputed_label(line, tmp_path):
    line.send(*coded("true", "Red"), *coded("wrong", "Green", "Red"))
    exported = export_labelled(line.client, line.store, tmp_path / "export")
    assert (exported.spectra, exported.notes) == (2, ["undecided mismatches are left out: 1"])
