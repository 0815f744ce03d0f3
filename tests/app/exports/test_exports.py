"""The exports of a small plant on real Redis."""

import csv
import io
import json

import pytest

from slabtrace_app.exports import FORMATS
from tests.support.line import Line, message, reading, retraction

ODD_IDS = ["<script>", "=1+1", " @SUM(A1)", "B-1021/07", 'a "b"#+;=2', "Rosa Porriño"]


@pytest.fixture
def line(redis_url, tmp_path):
    return Line(redis_url, tmp_path)


def export(line, name):
    return "".join(FORMATS[name].write(line.client))


def events(line):
    return json.loads(export(line, "epcis"))["epcisBody"]["eventList"]


def test_an_empty_plant_gives_whole_files(line):
    assert export(line, "jsonl") == ""
    assert list(csv.DictReader(io.StringIO(export(line, "csv")))) == []
    assert events(line) == []


def test_csv_keeps_text_as_text_and_numbers_as_numbers(line):
    line.send(*(message("label", 0, slab=id_, variety="-Grey") for id_ in ODD_IDS))
    line.send(reading("B-1021/07", "Green", 1))
    rows = {row["id"]: row for row in csv.DictReader(io.StringIO(export(line, "csv")))}
    assert set(rows) == {"'=1+1", "' @SUM(A1)", "<script>", *ODD_IDS[3:]}
    assert {row["variety"] for row in rows.values()} == {"'-Grey"}
    assert float(rows["B-1021/07"]["a*"]) < 0
    assert [json.loads(row)["id"] for row in export(line, "jsonl").splitlines()] == sorted(ODD_IDS)


def test_epcis_follows_a_piece_through_a_crate_that_is_then_reused(line):
    line.send(
        message("label", 0, slab="S/1", variety="Grey"),
        message("cut", 1, slab="S/1", pieces=["a b", "c"]),
        message("cut", 2, slab="other", pieces=["a b"]),
        message("pack", 3, container="K", slabs=["a b"]),
        message("ship", 4, container="K", order=7),
        message("pack", 5, container="K", slabs=["c"]),
        message("move", 6, container="K", location="yard"),
    )
    found = events(line)
    assert len({event["eventID"] for event in found}) == len(found) == 6
    by_step = {event["bizStep"]: event for event in found}
    piece, sibling = "urn:slabtrace:slab:a%20b", "urn:slabtrace:slab:c"
    assert by_step["commissioning"]["inputEPCList"] == ["urn:slabtrace:slab:S%2F1"]
    assert by_step["commissioning"]["outputEPCList"] == [piece, sibling]
    assert by_step["shipping"]["epcList"] == [piece]
    assert by_step["shipping"]["slabtrace:variety"] == "Grey"
    assert by_step["storing"]["epcList"] == [sibling]
    assert events(line) == found


def test_epcis_declares_a_retracted_message_an_error(line):
    scrap = message("scrap", 1, slab="S")
    line.send(scrap, retraction(scrap, 2))
    [event] = events(line)
    assert event["errorDeclaration"]["reason"] == "did_not_occur"
