"""Messages over HTTP."""

import json
from base64 import b64encode

import pytest

from slabtrace.messages import KINDS
from slabtrace_app.web.api import messages as route
from slabtrace_app.web.auth import signin
from slabtrace_app.web.services import publisher
from tests.app.web.serving import serving, visitor
from tests.support import stones
from tests.support.mqtt import Peer
from tests.support.stone_curves import GRID, reflectance

ROUTE = "/api/v1/messages"

pytestmark = pytest.mark.usefixtures("lane")


def stamped(*messages):
    return [
        {"id": f"erp-{at}", "time": f"2026-01-05T08:{at:02}:00Z"} | each
        for at, each in enumerate(messages)
    ]


def label(slab):
    return {"kind": "label", "slab": slab, "variety": "Grey"}


def frame(slab, image):
    return {"kind": "frame", "slab": slab, "image": b64encode(image).decode()}


def test_every_kind_is_stored_and_a_repeat_changes_nothing(line, operator):
    batch = stamped(
        label("S"),
        {"kind": "spectrum", "slab": "S", "wavelengths_nm": GRID}
        | {"reflectance": reflectance("Grey", 3)},
        frame("S", stones.shoot(stones.stone(1))),
        {"kind": "describe", "slab": "S", "size_mm": [3000, 2000, 20]},
        {"kind": "decide", "slab": "S", "variety": "Grey"},
        {"kind": "cut", "slab": "S", "pieces": ["A", "B", "C"]},
        {"kind": "order", "order": "O"},
        *({"kind": kind, "order": "O", "slabs": ["A"]} for kind in ("reserve", "unreserve")),
        *({"kind": kind, "slab": "A"} for kind in ("hold", "release", "dismiss")),
        {"kind": "offcut", "slab": "A", "is_offcut": True},
        {"kind": "pack", "container": "K", "slabs": ["A", "B"]},
        {"kind": "unpack", "container": "K", "slabs": ["B"]},
        *({"kind": kind, "container": "K"} for kind in ("ship", "return")),
        {"kind": "move", "container": "K", "location": "Bay 1"},
        {"kind": "count", "location": "Bay 1", "slabs": ["A"]},
        *({"kind": "scrap", "slab": slab} for slab in "BC"),
        {"kind": "retract", "station": "office", "message": "erp-20"},
    )
    assert {each["kind"] for each in batch} == set(KINDS)

    first = operator.post(ROUTE, json=batch)
    records = list(line.client.records())
    again = operator.post(ROUTE, json=batch)

    assert (first.status_code, again.status_code) == (200, 200)
    assert first.json()["messages"] == [each["id"] for each in batch]
    assert list(line.client.records()) == records
    assert (line["S"].readings, line["S"].frames, line["A"].location) == (1, 1, "Bay 1")
    assert [line[piece].state for piece in "ABC"] == ["in_stock", "scrapped", "in_stock"]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"kind": "teleport"}, "unknown kind"),
        ({"kind": "status"}, "only over MQTT"),
        ({"slab": "B"}, "`kind`"),
        ({"kind": "move", "slab": "B"}, "`location`"),
        (label("B") | {"time": "yesterday"}, "time"),
        (label("B") | {"id": None}, "id"),
        (label("B") | {"note": "x" * 1_100_000}, "too large"),
        (frame("B", b"not an image"), "image"),
        (frame("B", b"") | {"image": "not base64!"}, "base64"),
    ],
)
def test_a_bad_message_is_named_and_holds_up_no_other(empty_line, operator, bad, cause):
    answer = operator.post(ROUTE, json=stamped(label("A"), bad, label("C")))

    assert answer.status_code == 400
    assert [each["index"] for each in answer.json()["rejected"]] == [1]
    assert cause in answer.json()["error"]
    assert answer.json()["messages"] == ["erp-0", "erp-2"]
    assert [record.id for record in empty_line.client.records()] == ["A", "C"]


def test_a_list_past_the_limits_is_refused_whole(empty_line, operator):
    too_many = [stamped(label("A"))[0]] * (route.MOST_MESSAGES + 1)
    assert operator.post(ROUTE, json=too_many).status_code == 400
    assert operator.post(ROUTE, json=stamped(label("A"))[0]).status_code == 400
    megabytes = (b" " * 2**20 for _ in range(route.MOST_BODY_BYTES // 2**20 + 1))
    assert operator.post(ROUTE, content=megabytes).status_code == 413
    assert not list(empty_line.client.records())


def test_a_person_cannot_act_in_anothers_name_but_a_program_can(
    app_state, empty_line, operator, stranger
):
    stranger.get(signin.link(app_state.plant))
    by_program, by_person = stamped(*(label(slab) | {"by": "Buyer"} for slab in "AB"))

    operator.post(ROUTE, json=[by_program])
    stranger.post(ROUTE, json=[by_person], headers={"sec-fetch-site": "same-origin"})

    authors = [each.facts[0].message.by for each in empty_line.client.dossiers_of(["A", "B"])]
    assert authors == ["Buyer", "admin"]


def test_messages_wait_on_disk_through_a_restart(bare_plant, monkeypatch):
    monkeypatch.setattr(publisher, "ACK_WITHIN_S", 0.3)
    with serving(bare_plant) as app_state, visitor(app_state, "operator") as operator:
        answer = operator.post(ROUTE, json=stamped(label("A")))
    assert (answer.status_code, answer.json()["stored"]) == (202, False)

    labels = "slabtrace/v1/stations/office/label"
    with Peer(bare_plant.servers().brokers["readings"], labels) as server, serving(bare_plant):
        assert json.loads(server.receive().payload)["id"] == "erp-0"
