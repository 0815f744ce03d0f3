"""A slip of the hand never makes stock."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slabtrace import floor
from slabtrace.config.catalogue import Variety
from slabtrace.errors import NotFound
from slabtrace.names import are_similar, normalise_id, similarity_key
from slabtrace.records import ContainerChanged, SlabChanged
from slabtrace.stock import Stock
from tests.support.line import kinds, labels, message, reading, retraction


@pytest.mark.parametrize(
    ("known", "typed", "slip"),
    [
        ("B-1005/02", "b-1005/02", {"kind": "move", "slab": "b-1005/02", "location": "Bay"}),
        ("003001", "3001", {"kind": "ship", "slab": "3001"}),
        ("B-1005/02", "B100502", {"kind": "pack", "container": "C", "slabs": ["B100502"]}),
        ("B-7", "B 7", {"kind": "describe", "slab": "B 7"}),
        ("B-7", "B 7", {"kind": "reserve", "order": "1", "slabs": ["B 7"]}),
    ],
)
def test_an_id_never_seen_is_no_stock_and_names_the_likely_one(line, send, known, typed, slip):
    fields = dict(slip)
    send(*labels(known), message(fields.pop("kind"), 1, by_station="yard", **fields))
    [alert] = line[typed].alerts
    assert (alert.kind, alert.likely, known in alert.text) == ("unknown_id", known, True)
    assert (line[typed].stock, line[typed].is_stone, line[known].stock) == (False, False, True)
    assert Stock(line.client).amount().pieces == 1
    assert [e.stations for e in line.events(SlabChanged) if e.slab == typed] == [["yard"]]


def test_it_resolves_when_the_label_comes_late(line, send):
    send(
        message("move", 1, slab="S", location="Bay"), message("pack", 2, container="C", slabs=["S"])
    )
    assert (kinds(line["S"].alerts), line.client.container("C").slabs) == (["unknown_id"], [])
    send(*labels("S"))
    assert (line["S"].alerts, line["S"].stock, line["S"].location) == ([], True, "Bay")
    assert line.client.container("C").slabs == ["S"]


def test_dismissing_the_alert_makes_no_stock(line, send):
    send(message("move", 1, slab="S", location="Bay"), message("dismiss", 2, slab="S", by="QA"))
    assert (line["S"].alerts, line["S"].stock) == ([], False)


def test_a_measured_look_alike_waits_for_a_person(line, send):
    send(*labels("B-01", "B-1/12"), reading("b1", "Grey", 1), reading("B-11/2", "Grey", 1))
    assert ([alert.likely for alert in line["b1"].alerts], line["b1"].stock) == (["B-01"], False)
    assert line["B-11/2"].stock
    send(message("dismiss", 2, slab="b1", alert="unknown_id", by="QA"))
    assert (line["b1"].alerts, line["b1"].stock) == ([], True)


def test_a_crate_never_packed_names_the_likely_one(line, send):
    slip = message("ship", 2, container="bd-7777", by_station="dock")
    send(*labels("S"), message("pack", 1, container="BD-7777", slabs=["S"]), slip)
    assert [alert.likely for alert in line.client.container("bd-7777").alerts] == ["BD-7777"]
    assert [e.stations for e in line.events(ContainerChanged) if e.record.alerts] == [["dock"]]
    assert line["S"].stock
    send(retraction(slip, 3))
    assert floor.alerts(line.client).total_containers == 0


def test_a_bundles_bare_id_means_the_bundle(line, send):
    ship = message("ship", 3, slab="BD-1", order="7")
    send(*labels("S"), message("pack", 1, container="BD-1", slabs=["S"]))
    send(message("move", 2, slab="BD-1", location="Bay"), ship)
    assert (line["S"].state, line["S"].order) == ("shipped", "7")
    assert [record.id for record in line.client.records()] == ["S"]
    with pytest.raises(NotFound):
        line["BD-1"]
    send(retraction(ship, 4))
    assert (line["S"].location, line["S"].container) == ("Bay", "BD-1")
    send(*labels("BD-1"))
    assert (line["S"].location, line["BD-1"].location) == (None, "Bay")


def test_measuring_a_bundles_id_makes_no_stock(line, send):
    send(*labels("S"), message("pack", 1, container="BD-1", slabs=["S"]))
    send(reading("BD-1", "Grey", 2), message("move", 3, slab="BD-1", location="Bay"))
    assert (line["BD-1"].stock, kinds(line["BD-1"].alerts)) == (False, ["unknown_id"])
    assert line["S"].location == "Bay"
    send(message("dismiss", 4, slab="BD-1", by="QA"))
    assert (line["BD-1"].stock, line["S"].location) == (True, None)


def test_a_bundle_cannot_be_packed(line, send):
    send(*labels("S"), message("pack", 1, container="BD-1", slabs=["S"]))
    send(message("pack", 2, container="C", slabs=["BD-1"]))
    assert [alert.text for alert in line["BD-1"].alerts] == ["BD-1 is a container, not a slab"]


def test_a_files_name_stands_for_the_one_slab_that_it_fits(line):
    line.send(*labels("B-1010/01"))
    line.send(reading("B-1010_01", "Grey", 1, from_file_name=True))
    assert [(record.id, record.readings) for record in line.client.records()] == [("B-1010/01", 1)]


def test_one_id_and_one_location_however_they_are_typed(line, send):
    send(
        *labels("Porrin\u0303o-1", "other"),
        message("move", 1, slab="\ufeffPorriño-1 ", location="Yard 3"),
        message("move", 2, slab="other", location="yard  3"),
    )
    assert [record.id for record in line.client.records()] == ["Porriño-1", "other"]
    assert Stock(line.client).names("location") == {"Yard 3": 2}
    assert line.client.trace("Porrin\u0303o-1").record.location == "Yard 3"


def test_a_variety_outside_the_catalogue_is_a_question(line, send):
    send.catalogue = [Variety(name="Golden Storm", aliases=["Oro"])]
    send(*labels("A", variety="Golden Strom"), reading("A", "Stranger", 1))
    send(*labels("B", variety="golden_storm"), *labels("C", variety="oro"))
    assert [a.likely for a in line["A"].alerts if a.kind == "unknown_variety"] == ["Golden Storm"]
    assert (line["B"].variety, line["C"].variety, line["B"].alerts) == (*["Golden Storm"] * 2, [])
    assert list(line.client.examples()) == []
    send(*labels("D", variety="Golden Strom", minute=2, new_variety=True))
    assert "unknown_variety" not in kinds(line["A"].alerts + line["D"].alerts)
    assert [example.variety for example in line.client.examples()] == ["Golden Strom"]


@given(*[st.text("0012abB-/ ñ", max_size=6)] * 2)
def test_similar_ids_share_a_key(one, other):
    assert are_similar(one, other) == are_similar(other, one)
    assert not are_similar(one, other) or similarity_key(one) == similarity_key(other)


@given(st.text())
def test_normalising_an_id_twice_changes_nothing(text):
    assert normalise_id(normalise_id(text)) == normalise_id(text)
