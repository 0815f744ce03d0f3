"""The routes and commands of orders, on a real plant."""

import csv
import io
import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import jsonschema
import pytest
from markupsafe import escape
from openpyxl import load_workbook
from PIL import Image

from slabtrace.records import Place
from slabtrace_stream.ingest.validation import Delivery
from slabtrace_stream.ledger.ledger import Ledger
from tests.app.web.serving import ODD_TEXTS
from tests.support.line import START, message
from tests.support.plant import SLABTRACE
from tests.support.small_yard import block, shade, ship, yard


@pytest.fixture
def line(empty_line):
    yard(empty_line)
    empty_line.send(
        message("order", 5, order="00123", customer="=Acme", variety="Grey", area_m2=15),
        *ship(["A/1"], "C-1", "00123", 6),
        message("count", 9, location="Bay 1", slabs=["A/2", "B/1"]),
    )
    return empty_line


def test_answers_fit_the_openapi_document(line, viewer):
    document = viewer.get("/openapi.json").json()
    for path, query in {
        "orders": {},
        "orders/{id}": {},
        "pick": {"variety": "Grey", "area_m2": 10},
        "recall": {"id": "A"},
        "stocktake": {"location": "Bay 1"},
        "reports": {"name": "shipments", "from": "2026-01-01"},
    }.items():
        answer = viewer.get(f"/api/v1/{path}".replace("{id}", "00123"), params=query)
        assert answer.status_code == 200 and answer.json(), path
        content = document["paths"][f"/api/v1/{path}"]["get"]["responses"]["200"]["content"]
        schema = content["application/json"]["schema"] | {"components": document["components"]}
        jsonschema.validate(answer.json(), schema)


def test_two_people_never_reserve_one_piece(line, lane, operator):
    def reserve(number):
        lot = {"order": f"O-{number}", "slabs": ["A/2", f"B/{number}"], "customer": "Acme"}
        return operator.post("/api/v1/reservations", json=lot)

    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(reserve, (1, 2, 3, 4)))
    assert sorted(answer.status_code for answer in answers) == [200, 409, 409, 409]
    winner = line["A/2"].reserved
    assert sorted(line.client.order(winner).reserved) == ["A/2", f"B/{winner[-1]}"]
    assert sum(bool(record.reserved) for record in line.client.records()) == 2
    errors = {answer.json().get("error") for answer in answers}
    assert errors == {None, f"nothing was reserved: A/2 is reserved for order {winner}"}


def test_a_reservation_keeps_the_terms_of_its_order(line, lane, operator):
    lot = {"order": "00123", "slabs": ["A/2"], "area_m2": 5, "max_delta_e": 2}
    assert operator.post("/api/v1/reservations", json=lot).status_code == 200
    found = operator.get("/api/v1/orders/00123").json()
    assert [found["order"][term] for term in ("area_m2", "max_delta_e")] == [15, 2]
    assert (found["reserved"]["area_m2"], found["remaining_m2"]) == (5, 5)


def test_a_viewer_reserves_and_holds_nothing(line, viewer):
    assert (
        viewer.post("/api/v1/reservations", json={"order": "O", "slabs": ["A/2"]}).status_code
        == 403
    )
    assert viewer.post("/api/v1/recall/hold", json={"id": "A"}).status_code == 403


def test_files_keep_text_as_text(line, viewer):
    rows = list(csv.DictReader(io.StringIO(viewer.get("/api/v1/recall?id=A&format=csv").text)))
    assert [(r["order"], r["customer"]) for r in rows if r["order"]] == [("00123", "'=Acme")]
    for path in ("reports?name=shipments&from=2026-01-01", "packing-list?crate=C-1"):
        book = load_workbook(io.BytesIO(viewer.get(f"/api/v1/{path}&format=xlsx").content))
        cells = [(cell.value, cell.data_type) for cell in book.active[2]]
        assert {("00123", "s"), ("=Acme", "s"), (5, "n")} <= set(cells)


def test_similar_shades_leave_siblings_out_and_take_sizes_and_pages(line, viewer):
    line.send(*block("S", [1.0, 1.05], size_mm=[900, 1200, 30]), shade("A/2", 1.01))

    def like(**query):
        found = viewer.get("/api/v1/stock/shades", params={"slab": "A/2"} | query).json()
        return [each["slab"]["id"] for each in found]

    assert like(count=3) == ["S/1", "S/2", "B/3"]
    assert like(count=2, start=2) == like()[2:4]
    assert "A/3" in like(siblings=True, count=2)
    assert like(length_mm=1000, width_mm=1000, count=1) == ["B/3"]
    assert like(length_mm=1200, width_mm=800, thickness_mm=30) == ["S/1", "S/2"]
    assert like(finish="flamed") == []


def test_epcis_carries_holds_orders_and_counts(line, viewer):
    line.send(
        message("reserve", 10, order="00123", slabs=["A/2"]),
        message("hold", 11, slab="B", by="QA", reason="Rust"),
    )
    events = viewer.get("/api/v1/export?format=epcis").json()["epcisBody"]["eventList"]
    by_step = {event["bizStep"]: event for event in events}
    order = [{"type": "po", "bizTransaction": "urn:slabtrace:order:00123"}]
    assert by_step["reserving"]["type"] == "TransactionEvent"
    assert by_step["reserving"]["bizTransactionList"] == order
    assert by_step["holding"]["epcList"] == ["urn:slabtrace:slab:B"]
    assert by_step["stock_taking"]["bizLocation"] == {"id": "urn:slabtrace:location:Bay%201"}


def test_odd_text_stays_text_on_every_page(empty_line, operator):
    text = ODD_TEXTS[0] + ODD_TEXTS[5]
    empty_line.send(
        *block(text, [1.0, 1.0], location=text),
        message("order", 5, order=text, customer=text),
        *ship([f"{text}/1"], text, text, 6),
        message("count", 9, location=text, slabs=[text]),
    )
    for path, query in {
        "/orders": {},
        "/order": {"id": text},
        "/pick": {"variety": "Grey", "area_m2": 1, "order": text},
        "/recall": {"id": text},
        "/stocktake": {"location": text},
        "/reports": {"name": "yield", "from": "2026-01-01"},
        "/packing-list": {"order": text},
        "/crate/label": {"id": text},
        "/api/v1/origin": {"crate": text},
    }.items():
        answer = operator.get(path, params=query)
        assert answer.status_code == 200, path
        assert text not in answer.text and str(escape(text)) in answer.text, path


def test_the_record_of_origin_outlines_a_piece_on_its_slab_in_one_file(line, viewer):
    jpeg = io.BytesIO()
    Image.effect_noise((400, 300), 40).convert("RGB").save(jpeg, "JPEG")
    time = (START + timedelta(minutes=10)).isoformat()
    frames = [{"id": slab, "time": time, "slab": slab} for slab in ("A/2", "t1")]
    line.send(message("cut", 10, slab="A/2", pieces=["t1", "t2"], size_mm=[900, 900, 20]))
    line.send(*(Delivery("camera", "frame", jpeg.getvalue(), fields) for fields in frames))
    [photo] = [f for f in line.client.dossiers_of(["t1"])[0].facts if f.message.kind == "frame"]
    place = Place("A/2", line["A/2"].photo, (20, 20), ((10, 10), (30, 10), (30, 30)))
    Ledger(line.redis).place("t1", photo.digest, place)
    line.send(*ship(["t1", "t2"], "C-2", "O-2", 12))
    html = viewer.get("/api/v1/origin?order=O-2").text
    assert re.findall(r"<h2>Slab (\S+)", html) == ["A/2"]
    assert re.findall(r'(?:href|src)="([^,]*)', html) == ["data:image/jpeg;base64"]
    assert '<polygon points="10.0,10.0 30.0,10.0 30.0,30.0 "/>' in html
    for text in ("Its place on the slab is not recorded", "Inherited shade", "Meis, Spain"):
        assert text in html


def test_pick_and_recall_print_a_line_for_each_stone(line, app_state):
    def run(*arguments):
        command = [*SLABTRACE, "--plant", app_state.plant.folder, "--json", *arguments]
        return [json.loads(row) for row in subprocess.check_output(command).splitlines()]

    lot = run("pick", "--variety", "gris perla", "--area", "15", "--thickness", "20")
    assert [(p["id"], p["area_m2"], p["location"]) for p in lot] == [
        (f"A/{number}", 5, "Bay 1") for number in (2, 3, 4)
    ]
    [stone] = run("recall", "00123")
    fields = ("id", "state", "order", "container", "location")
    assert [stone[field] for field in fields] == ["A/1", "shipped", "00123", "C-1", None]


def test_the_dock_passes_only_a_load_that_it_could_check(line, viewer):
    line.send(*block("R", [None], variety="Red"), message("pack", 9, container="C", slabs=["R/1"]))
    for query, expected in [
        ({"slab": "A/2", "crate": "new"}, []),
        ({"slab": "A/2", "crate": "C"}, ["mixed_crate"]),
        ({"slab": "A/1"}, ["handled_when_gone"]),
        ({"crate": "C-1"}, ["shipped_twice"]),
        ({"slab": ["A/2", "A/22"]}, 404),
        ({"crate": "new"}, 404),
        ({"order": "00123"}, 400),
    ]:
        answer = viewer.get("/api/v1/dock", params=query)
        found = [a["kind"] for a in answer.json()] if answer.is_success else answer.status_code
        assert found == expected, query


def test_a_lot_is_not_reserved_for_an_order_of_another_stone(line, operator):
    line.send(*block("R", [None], variety="Red"))
    answer = operator.post("/api/v1/reservations", json={"order": "00123", "slabs": ["A/2", "R/1"]})
    assert answer.status_code == 409
    assert "R/1 is Red, and order 00123 is for Grey" in answer.json()["error"]
    assert line["A/2"].reserved is None
