"""The EPCIS export of a small plant on real Redis."""

import json

from slabtrace_app.exports import FORMATS
from tests.support.line import message, retraction


def document(line):
    return json.loads(b"".join(FORMATS["epcis"].write(line.client)))


def events(line):
    found = document(line)["epcisBody"]["eventList"]
    by_id = {event["eventID"]: event for event in found}
    assert len(by_id) == len(found)
    return by_id


def standing(line):
    return [event for event in events(line).values() if "errorDeclaration" not in event]


def without_error(event):
    return {name: value for name, value in event.items() if name != "errorDeclaration"}


def test_a_piece_is_followed_through_a_crate_that_is_then_reused(line):
    line.send(
        message("label", 0, slab="S/1", variety="Grey"),
        message("cut", 1, slab="S/1", pieces=["a b", "c"]),
        message("cut", 2, slab="other", pieces=["a b"]),
        message("pack", 3, container="K", slabs=["a b"]),
        message("ship", 4, container="K", order=7),
        message("pack", 5, container="K", slabs=["c"]),
        message("move", 6, container="K", location="yard"),
    )
    found = standing(line)
    assert len(found) == 6
    by_step = {event["bizStep"]: event for event in found}
    piece, sibling = "urn:slabtrace:slab:a%20b", "urn:slabtrace:slab:c"
    assert by_step["commissioning"]["inputEPCList"] == ["urn:slabtrace:slab:S%2F1"]
    assert by_step["commissioning"]["outputEPCList"] == [piece, sibling]
    assert by_step["shipping"]["epcList"] == [piece]
    assert by_step["storing"]["epcList"] == [sibling]
    slabs = document(line)["epcisHeader"]["epcisMasterData"]["vocabularyList"][0]
    attributes = {each["id"]: each["attributes"] for each in slabs["vocabularyElementList"]}
    assert {"id": "slabtrace:variety", "attribute": "Grey"} in attributes[piece]


def test_an_event_never_changes_or_vanishes_whatever_comes_later(line):
    label = message("label", 0, slab="S", variety="Grey")
    cut = message("cut", 5, slab="S", pieces=["a", "b"])
    pack = message("pack", 6, container="K", slabs=["a", "b"])
    first_retraction = retraction(label, 20)
    steps = [
        *(label, cut, pack, message("ship", 7, container="K", order="O")),
        message("label", 8, slab="S", variety="Red"),
        *(first_retraction, retraction(first_retraction, 21), retraction(pack, 22)),
        *(message("cut", 2, slab="earlier", pieces=["b"]), retraction(label, 23)),
    ]
    before = {}
    for step in steps:
        line.send(step)
        now = events(line)
        for id_, event in before.items():
            assert without_error(now[id_]) == without_error(event)
            assert event.get("errorDeclaration") in (None, now[id_].get("errorDeclaration"))
        before = now
    left = [(event["slabtrace:message"], event.get("outputEPCList")) for event in standing(line)]
    outputs = [["urn:slabtrace:slab:a"], ["urn:slabtrace:slab:b"]]
    assert left == [("cut", outputs[0]), ("label", None), ("cut", outputs[1])]


def test_a_retracted_message_is_declared_an_error(line):
    scrap = message("scrap", 1, slab="S")
    line.send(scrap)
    [original] = events(line).values()
    line.send(retraction(scrap, 2))
    error = {"declarationTime": "2026-01-05T08:02:00Z", "reason": "did_not_occur"}
    assert list(events(line).values()) == [original | {"errorDeclaration": error}]
