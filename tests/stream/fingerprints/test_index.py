"""The index on disk: flushes, merges, shipped stone, damage, and the upgrade of old formats."""

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slabtrace.storage import keys
from slabtrace_models.fingerprints.descriptors import GEOMETRY_BITS, Descriptors
from slabtrace_models.fingerprints.inverted_file import InvertedFile, list_numbers
from slabtrace_stream.fingerprints import journal
from slabtrace_stream.fingerprints.finder import Finder
from slabtrace_stream.fingerprints.index import compaction, reader, segments
from slabtrace_stream.fingerprints.index.memtable import Memtable
from tests.stream.fingerprints.frames import HALF, PIECE, SLAB, frame, name_of, process
from tests.support.line import message
from tests.support.stones import cut, shoot, stone


@pytest.fixture(autouse=True)
def a_segment_for_each_photo(monkeypatch):
    monkeypatch.setattr(reader, "MEMTABLE_ENTRIES", 1)


def on_disk(line):
    return segments.open_chain(reader.IndexReader(line.redis, line.store).folder)


def filed(line):
    return {row.slab: row.shipped for segment in on_disk(line) for row in segment.rows()}


def others(count):
    return [frame(f"other{n}", stone(10 + n, (200, 280)), 0) for n in range(count)]


def test_segments_are_merged_and_a_new_process_reads_no_fingerprint(line, another, monkeypatch):
    for delivery in (frame("U", PIECE, 1, True), *others(4), frame("S", SLAB, 0)):
        line.send(delivery)
    chain = on_disk(line)
    assert (line["U"].parent, len(filed(line))) == ("S", 6)
    assert len(chain) == len(segments.published(chain[0].path.parent)) < 4

    monkeypatch.setattr(journal, "fetch", lambda *_: pytest.fail("a fingerprint was read"))
    assert (
        Finder(line.redis, line.store).find_pieces(shoot(cut(SLAB, (110, 110))))[0].place.slab
        == "S"
    )


def test_shipped_stone_is_filed_apart_and_still_found(line, another):
    line.send(frame("S", SLAB, 0), message("ship", 1, slab="S"))
    another().catch_up()
    assert filed(line) == {"S": True}
    assert on_disk(line)[0].table("stock") is None
    line.send(frame("U", PIECE, 2, True))
    assert line["U"].parent == "S"


def test_a_shipped_piece_that_returns_is_no_new_offcut_of_its_slab_in_stock(line, another):
    line.send(message("cut", 1, slab="S", pieces=["P", "Q"]), frame("S", SLAB, 0))
    line.send(frame("P", HALF, 2), message("ship", 3, slab="P"))
    another().catch_up()
    assert filed(line) == {"S": False, "P": True}
    line.send(frame("U", np.rot90(HALF), 4, True))
    assert line["U"].same_as == "P"


def test_shipped_stone_is_not_read_for_a_piece_of_stone_in_stock(line, another, monkeypatch):
    line.send(*others(1), message("ship", 1, slab="other0"), frame("S", SLAB, 0))
    another().catch_up()
    searched, search = [], InvertedFile.search

    def recording(table, *arguments):
        searched.append(table.name(0))
        return search(table, *arguments)

    monkeypatch.setattr(InvertedFile, "search", recording)
    place = Finder(line.redis, line.store).find_pieces(shoot(PIECE))[0].place
    assert (filed(line), searched) == ({"other0": True, "S": False}, [place.image])


def test_a_forgotten_photo_leaves_the_disk(line, another):
    scan = frame("S", SLAB, 0)
    line.send(scan)
    line.send(*others(1))
    journal.forget(line.redis, line.store, [name_of(scan)])
    another().catch_up()
    assert list(filed(line)) == ["other0"]


@pytest.mark.parametrize(
    ("name", "length"),
    [("stock.entries", 0), ("stock.offsets", 96), ("rows.npy", 96), ("images.npy", None)],
)
def test_a_damaged_segment_is_rebuilt(line, name, length):
    line.send(frame("S", SLAB, 0))
    path = on_disk(line)[0].path / name
    data = path.read_bytes()
    path.unlink()
    if length is not None:
        path.write_bytes(data[:length])
    assert Finder(line.redis, line.store).find_pieces(shoot(PIECE))[0].place.slab == "S"


def test_a_merge_that_was_cut_short_is_done_again(line, another):
    for delivery in others(compaction.FAN_IN):
        process(line, delivery)
    while not (on_disk(line)[0].path.parent / "merging").exists():
        assert line.pipeline.catch_up()
    del line.pipeline._matcher._index._compactor._steps  # as when its process ends
    another().catch_up()
    assert list(map(len, on_disk(line))) == [compaction.FAN_IN]


def test_fingerprints_of_the_first_format_are_made_again_in_the_background(line, another):
    line.send(frame("S", SLAB, 0), *others(1))
    old_files = []
    for entry in journal.read(line.redis, journal.START, 9)[0]:
        old = msgspec.structs.replace(
            journal.fetch(line.store, entry.file), format=1, as_parent=b""
        )
        journal.delete(line.redis, line.store, entry)
        old_files.append(journal.keep(line.store, old))
        line.redis.xadd(keys.ENROLMENTS, {"p": bytes.fromhex(old_files[-1] + entry.image_prefix)})

    upgraded = another()
    process(upgraded, frame("U", PIECE, 1, True))
    assert (line["U"].frames, line["U"].parent) == (1, None)
    upgraded.catch_up()
    assert line["U"].parent == "S"
    assert [entry.format for entry in journal.read(line.redis, journal.START, 9)[0]] == [2, 2, 2]
    assert not set(old_files) & set(line.store.names())


@settings(max_examples=8, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from([0, 5, 300_000]), st.integers(0, 2)), max_size=4))
def test_a_segment_has_each_kept_descriptor_once_in_its_list(tmp_path_factory, photos):
    rng, memtable, expected = np.random.default_rng(0), Memtable(), {"stock": [], "shipped": []}
    for n, (count, fate) in enumerate(photos):
        signatures = rng.integers(2**64, size=count, dtype=np.uint64)
        found = Descriptors(signatures.astype(np.uint16), signatures, np.full(count, n))
        enrolment = journal.Enrolment(slab=f"ñ{n}", image=str(9 - n), as_parent=found.dumps())
        memtable.add(journal.JournalEntry(b"1-1", str(n), "", 2), enrolment)
        if fate:
            expected["stock" if fate == 1 else "shipped"].extend(signatures.tolist())
    rows = [
        row._replace(shipped=fate == 2) if fate else None
        for row, (_, fate) in zip(memtable.rows(), photos, strict=True)
    ]
    folder = tmp_path_factory.mktemp("index")
    list(segments.write(folder / "draft", (journal.START, b"1-1"), [memtable], [rows]))

    [segment] = segments.open_chain(folder)
    assert segment.rows() == sorted(filter(None, rows))
    for name, signatures in expected.items():
        if (table := segment.table(name)) is None:
            assert not signatures
            continue
        stored = table.entries["signature"]
        assert np.array_equal(np.sort(stored), np.sort(np.array(signatures, np.uint64)))
        lists = np.repeat(np.arange(2**table.bits), np.diff(table.offsets))
        assert np.array_equal(lists, list_numbers(stored.astype(np.uint16), stored, table.bits))
        numbers, geometry = np.divmod(table.entries["id"], 1 << GEOMETRY_BITS)
        assert np.array_equal(table.names.astype(int)[numbers], 9 - geometry)
