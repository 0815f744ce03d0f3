"""Holds, reservations, orders and shipments, and the alerts that outlast a shipment."""

from slabtrace.records import AlertRaised, SlabChanged
from tests.support.line import START, kinds, labels, message, reading, reflectance, retraction

PALE = [1.8 * value for value in reflectance("Grey", 3)]


def shipments(line, crate):
    found = line.client.container(crate).shipments
    return [(each.order, each.slabs, kinds(each.alerts)) for each in found]


def test_a_hold_reaches_what_is_and_will_be_cut_and_a_release_spares_a_pieces_own(line, send):
    send(
        *labels("B"),
        message("cut", 1, slab="B", pieces=["S", "cracked", "gone"]),
        message("ship", 2, slab="gone"),
        message("hold", 2, slab="cracked", by="Ana", reason="crack"),
        message("hold", 3, slab="B", by="QA", reason="rust"),
        message("cut", 4, slab="S", pieces=["P"]),
    )
    assert (line["P"].held.reason, line["P"].held.by, line["P"].held.on) == ("rust", "QA", "B")
    assert (line["gone"].held, line["gone"].alerts) == (None, [])
    send(message("release", 5, slab="B", by="QA"))
    assert (line["P"].held, line["cracked"].held.reason) == (None, "crack")


def test_held_stone_alerts_the_dock_and_the_alert_outlasts_the_hold(line, send):
    send(*labels("S", "fine"), message("pack", 1, container="C", slabs=["S", "fine"]))
    send(message("hold", 2, slab="S", by="QA"), message("release", 4, slab="S", by="QA"))
    assert line["S"].alerts == line.client.container("C").alerts == []
    line.send(message("ship", 3, container="C", by_station="dock"))
    assert kinds(line["S"].alerts) == kinds(line.client.container("C").alerts) == ["held"]
    assert {e.slab: e.stations for e in line.events(SlabChanged)[-2:]} == {
        "S": ["dock"],
        "fine": [],
    }


def test_a_containers_hold_stays_with_what_it_held(line, send):
    send(*labels("S"), message("pack", 1, container="C", slabs=["S"]))
    send(message("hold", 2, container="C", by="QA"), message("move", 3, slab="S", location="Saw"))
    assert line["S"].held.on == "C"


def test_two_people_never_reserve_one_piece(line, send):
    send(
        *labels("S"),
        message("reserve", 1, order="A", slabs=["S"]),
        message("reserve", 2, order="B", slabs=["S"]),
    )
    assert (line["S"].reserved, kinds(line["S"].alerts)) == ("A", ["reserved_twice"])
    assert (line.client.order("A").reserved, line.client.order("B").reserved) == (["S"], [])
    send(message("unreserve", 3, order="B", slabs=["S"]))
    assert (line["S"].reserved, line["S"].alerts) == ("A", [])
    send(message("unreserve", 4, order="A", slabs=["S"]))
    assert line["S"].reserved is None


def test_a_reservation_passes_to_later_pieces_and_ends_with_the_shipment(line, send):
    send(
        *labels("S"),
        message("cut", 1, slab="S", pieces=["earlier", "S"]),
        reserve := message("reserve", 2, order=17, slabs=["S"]),
        message("cut", 3, slab="S", pieces=["P", "Q", "R"]),
        message("ship", 4, slab="Q"),
        message("ship", 4, slab="R"),
        message("return", 5, slab="R"),
    )
    assert [line[id_].reserved for id_ in ("earlier", "P", "Q", "R")] == [None, "17", None, None]
    order = line.client.order("17")
    assert (order.reserved, order.shipped, line["Q"].order) == (["P"], ["Q"], "17")
    send(retraction(reserve, 6))
    assert (line["P"].reserved, line.client.orders()) == (None, [])


def test_a_load_is_checked_against_its_order(line, send):
    send(
        message("order", 0, order="A", customer="Pardo", variety="grey", thickness_mm=20),
        *labels("right", "promised", size_mm=[600, 300, 20]),
        *labels("thick", size_mm=[600, 300, 30]),
        *labels("red", variety="Red"),
        message("reserve", 1, order="B", slabs=["promised"]),
        message("pack", 2, container="C", slabs=["right", "promised", "thick"], order="A"),
        message("ship", 3, slab="red", order="A"),
    )
    found = {id_: kinds(line[id_].alerts) for id_ in ("right", "promised", "thick", "red")}
    assert list(found.values()) == [[], ["wrong_order"], ["wrong_thickness"], ["wrong_variety"]]
    order = line.client.order("A")
    assert (order.customer, order.variety, order.shipped) == ("Pardo", "Grey", ["red"])
    assert (order.packed, len(order.alerts)) == (["promised", "right", "thick"], 3)
    send(message("ship", 4, container="C"))
    assert shipments(line, "C") == [("A", order.packed, ["wrong_order", "wrong_thickness"])]
    assert line["right"].order == "A"


def test_shade_is_checked_across_the_crates_of_an_order(line, send):
    send(*labels("A", "B"), reading("A", "Grey", 1), reading("B", "Grey", 1, reflectance=PALE))
    send(
        message("pack", 2, container="C", slabs=["A"]),
        message("ship", 3, container="C", order="7"),
        message("reserve", 3, order="7", slabs=["B"]),
        message("pack", 4, container="D", slabs=["B"]),
    )
    assert line.client.container("C").alerts == []
    assert [(a.kind, a.slab) for a in line.client.container("D").alerts] == [("off_shade", "B")]


def test_a_shipped_crate_keeps_its_alerts_and_shipments_through_its_next_load(line, send):
    send(
        *labels("A", "next"),
        *labels("B", variety="Red"),
        message("pack", 1, container="C", slabs=["A", "B"]),
        message("ship", 2, container="C", order="1"),
        message("pack", 3, container="C", slabs=["next"]),
        message("ship", 4, container="C", order="2"),
    )
    assert kinds(line.client.container("C").alerts) == kinds(line["B"].alerts) == ["mixed_crate"]
    assert [(e.container, e.kind) for e in line.events(AlertRaised)] == [("C", "mixed_crate")]
    send(message("dismiss", 5, container="C", alert="mixed_crate", by="QA"))
    assert line.client.container("C").alerts == line["B"].alerts == []
    assert shipments(line, "C") == [("1", ["A", "B"], ["mixed_crate"]), ("2", ["next"], [])]
    assert (line.client.container("C").shipments[0].time - START).seconds == 120


def test_shipping_a_piece_twice_is_an_alert(line, send):
    send(*labels("S"), message("ship", 1, slab="S", order="A"))
    send(
        message("pack", 2, container="C", slabs=["S"]), message("ship", 3, container="C", order="B")
    )
    assert [alert.text for alert in line["S"].alerts] == [
        "It was shipped for order A, and again for order B"
    ]
    assert (line["S"].order, line["S"].container) == ("A", None)
    line.send(message("ship", 4, container="C", order="C", by_station="dock"))
    assert line.events(SlabChanged)[-1].stations == ["dock"]


def test_a_correction_after_shipping_names_the_orders(line, send):
    send(
        *labels("S"),
        message("cut", 1, slab="S", pieces=["P", "Q", "here"]),
        message("ship", 2, slab="P", order="A-1"),
        message("ship", 2, slab="Q", order="A-2"),
        message("decide", 3, slab="S", variety="Red", by="Ana"),
    )
    [alert] = line["S"].alerts
    assert (alert.kind, alert.text[-15:]) == ("corrected_after_shipping", "orders A-1, A-2")
    assert line["P"].alerts[0].text == "It was shipped for order A-1 as Grey, and is now Red"
    assert (line["here"].alerts, line["here"].decision.by, line["here"].decision.on) == (
        [],
        "Ana",
        "S",
    )
    send(message("dismiss", 4, slab="S", by="Ana"))
    assert line["S"].alerts == line["P"].alerts == []


def test_a_count_is_kept_and_changes_no_record(line, send):
    second = message("count", 2, location="bay 1", slabs=[])
    send(*labels("S"), message("count", 1, location="Bay 1", slabs=["S", "?", "S"]), second)
    assert line.client.latest_count("BAY 1").message.slabs == []
    send(retraction(second, 3))
    assert line.client.latest_count("Bay 1").message.slabs == ["S", "?"]
    assert [(record.id, record.location) for record in line.client.records()] == [("S", None)]


def test_cutting_packing_or_shipping_stone_that_has_gone_is_an_alert(line, send):
    send(
        *labels("shipped", "cut", "scrapped"),
        message("ship", 1, slab="shipped"),
        message("cut", 1, slab="cut", pieces=["P"]),
        message("scrap", 1, slab="scrapped"),
        message("cut", 2, slab="shipped", pieces=["Q"]),
        message("pack", 2, container="C", slabs=["cut"]),
        message("ship", 2, slab="scrapped"),
    )
    for slab in ("shipped", "cut", "scrapped"):
        assert (line[slab].state, kinds(line[slab].alerts)) == (slab, ["handled_when_gone"])
