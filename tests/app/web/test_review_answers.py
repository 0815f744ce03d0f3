"""The buttons beside alerts, and what pages say of stone that is not settled."""

import html
import json
import re

import msgspec
import pytest
from msgspec.structs import replace

from slabtrace.config.catalogue import Variety
from slabtrace.messages import stamp
from slabtrace_app.web.rendering import url
from tests.app.web.serving import photo
from tests.app.web.test_pages import words
from tests.support import stones
from tests.support.line import message, reading


def press(operator, path, label):
    """Sends the messages of the page's first button with this label."""
    form = f"data-body='([^']*)'[^<]*<button>{re.escape(label)}<"
    drafts = json.loads(html.unescape(re.search(form, operator.get(path).text)[1]))
    batch = msgspec.json.encode([stamp() | draft for draft in drafts])
    assert operator.post("/api/v1/messages", content=batch).status_code == 200


@pytest.mark.parametrize(
    ("label", "variety"),
    [
        ("Label it Golden Storm", "Golden Storm"),
        ("Add Golden Strom as a new variety", "Golden Strom"),
    ],
)
def test_a_variety_that_the_catalogue_lacks_is_corrected_or_added(
    empty_line, lane, operator, label, variety
):
    empty_line.pipeline.ledger.use_catalogue([Variety(name="Golden Storm")])
    empty_line.send(message("label", 0, slab="S", variety="Golden Strom"))

    press(operator, "/review", label)

    assert (empty_line["S"].variety, empty_line["S"].alerts) == (variety, [])


@pytest.mark.parametrize(
    ("label", "stock"), [("It is an offcut", True), ("It is only a close-up", False)]
)
def test_review_asks_whether_a_close_up_is_an_offcut(empty_line, lane, operator, label, stock):
    face = stones.stone(1)
    empty_line.send(
        message("label", 0, slab="S", variety="Grey"), photo("S", stones.shoot(face), 1)
    )
    empty_line.send(photo("U", stones.shoot(stones.cut(face, (280, 160)), 2), 2, unlabelled="true"))

    press(operator, "/review", label)

    assert (empty_line["U"].stock, empty_line["U"].alerts, empty_line["S"].stock) == (
        stock,
        [],
        True,
    )


def test_a_shipped_crate_shows_its_load_and_its_alert_until_that_is_closed(
    empty_line, lane, operator
):
    empty_line.send(
        *(message("label", 0, slab=slab, variety=slab) for slab in ("Grey", "Red")),
        message("pack", 1, container="C", slabs=["Grey", "Red"]),
        message("ship", 2, container="C", order="O-1"),
    )
    assert re.search("Shipped with 2 pieces .* order O-1", words(operator.get("/crate?id=C")))

    press(operator, "/crate?id=C", "Close the alert")

    assert empty_line.client.container("C").alerts == []
    assert "It left with this alert" in words(operator.get("/crate?id=C"))


def test_a_piece_with_a_new_id_gets_that_label_and_no_doubted_variety(line, viewer):
    face = stones.stone(1)
    line.send(
        *(message("label", 0, slab="S", variety="Grey"), reading("S", "Red", 1)),
        *(message("cut", 2, slab="S", pieces=["old"]), photo("old", stones.shoot(face), 3)),
    )
    line.send(photo("new", stones.shoot(face, 4), 4, unlabelled="true"))
    assert line["old"].renamed_to == "new"

    assert "Print new Variety not settled" in words(viewer.get("/labels?pieces_of=S"))


def test_an_uncertain_stone_shows_its_shortlist_and_what_would_settle_it(
    app_state, line, viewer, monkeypatch
):
    for variety in ("Grey", "Red"):
        line.send(message("label", 0, slab=variety, variety=variety), reading(variety, variety, 1))
    line.send(reading("U", "Grey", 2))
    unsure = {"variety": None, "status": "uncertain", "shortlist": ["Grey", "Red"]}
    record = replace(line["U"], **unsure, settle_with="photo", advice="move closer")
    monkeypatch.setattr(app_state.client, "record", lambda _: record)

    shown = words(viewer.get(url("/slab", id="U")))

    for text in ("Grey or Red", "Grey in stock Red in stock", "evenly lit photo", "move closer"):
        assert text in shown
