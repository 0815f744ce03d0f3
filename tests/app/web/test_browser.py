"""The pages in real Chromium."""

import json
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from slabtrace_app.web.rendering import url
from slabtrace_app.web.views import qr_codes
from slabtrace_edge.operator.scans import ScanInterpreter
from slabtrace_stream.ingest.validation import Delivery
from tests.app.web.serving import ODD_TEXTS
from tests.support import stones
from tests.support.line import START, message, reading


def photo(slab, jpeg, minute, **fields):
    time = (START + timedelta(minutes=minute)).isoformat()
    return Delivery("camera", "frame", jpeg, {"id": slab, "time": time, "slab": slab} | fields)


def mismatch(line, slab, minute=0):
    line.send(message("label", minute, slab=slab, variety="Grey"), reading(slab, "Red", minute + 1))


def test_a_slab_is_followed_live_from_saw_to_storage(line, page):
    def stage(name):
        return page.get_by_role("region", name=name)

    expect(page.get_by_text("No stone on the line yet")).to_be_visible()
    page.evaluate("window.neverReloaded = true")

    line.send(message("label", 0, slab="B-1021/07", variety="Red", stage="saw"))
    expect(stage("saw")).to_contain_text("Unverified")
    line.send(reading("B-1021/07", "Red", 1, stage="polishing"))
    expect(stage("polishing")).to_contain_text("Confirmed")
    line.send(
        message(
            "cut",
            2,
            slab="B-1021/07",
            pieces=["P1", "P2"],
            size_mm=[1500, 1000, 20],
            stage="cutting",
        )
    )
    expect(stage("cutting")).to_contain_text("2 pieces")
    expect(page.locator("#stages")).not_to_contain_text("B-1021/07")
    line.send(message("pack", 3, container="C-1", slabs=["P1", "P2"], stage="packing"))
    line.send(message("move", 4, container="C-1", location="Bay 4", stage="storage"))
    expect(stage("storage")).to_contain_text("P2")
    expect(page.locator("#heading")).to_contain_text("3.0m² in stock")
    assert page.evaluate("window.neverReloaded")

    stage("storage").get_by_text("P2").click()
    expect(page.locator("#verdict")).to_contain_text("Bay 4")
    line.send(message("move", 5, container="C-1", location="Bay 9"))
    expect(page.locator("#history")).to_contain_text("Moved to Bay 9 in C-1")


def test_each_kind_of_review_takes_one_click(line, lane, page):
    def case(slab):
        return page.get_by_role("article", name=slab)

    for minute, slab in enumerate(("wrong code", "right code", "mis-scan")):
        mismatch(line, slab, minute)
    line.send(message("cut", 5, slab="wrong code", pieces=["P1"]), reading("new", "Stranger", 6))
    page.get_by_role("link", name="Review 4").click()

    case("wrong code").get_by_role("button", name="Correct to Red").dblclick(delay=150)
    expect(case("wrong code")).to_have_count(0)
    case("right code").get_by_role("button", name="Confirm Grey").click()
    expect(case("right code")).to_have_count(0)
    case("mis-scan").get_by_role("button", name="Take back 1 reading").click()
    expect(case("mis-scan")).to_have_count(0)
    case("new").get_by_label("Other or new variety").fill("Rosa Porriño")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Add Rosa Porriño as a new variety").click()

    expect(page.get_by_text("Nothing to review")).to_be_visible()
    assert {r.id: (r.variety, r.status) for r in line.client.records()} == {
        "wrong code": ("Red", "confirmed"),
        "P1": ("Red", "confirmed"),
        "right code": ("Grey", "confirmed"),
        "mis-scan": ("Grey", "unverified"),
        "new": ("Rosa Porriño", "confirmed"),
    }
    page.goto(url("/slab", id="wrong code"))
    expect(page.locator("#history")).to_contain_text("admin decided that it is Red")


def test_a_mistyped_variety_is_called_new_and_can_be_undone(line, lane, page):
    mismatch(line, "S-1")
    page.goto("/review")
    page.get_by_label("Other or new variety").fill("Rde")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Add Rde as a new variety").click()

    page.get_by_role("button", name="Undo").click()

    expect(page.locator("#toast")).to_have_text("Undone", use_inner_text=True)
    expect(page.get_by_role("button", name="Confirm Grey")).to_be_visible()
    assert (line["S-1"].variety, line["S-1"].status) == ("Grey", "mismatch")


def test_a_scan_into_the_variety_field_decides_nothing(line, lane, page):
    mismatch(line, "S-1")
    line.send(message("pack", 2, container="7", slabs=["B-1021/07"]))
    for scan, heading in ("B-1021/07", "B-1021/07"), ("@crate 7", "Crate 7"):
        page.goto("/review")
        page.get_by_label("Other or new variety").click()
        page.keyboard.type(f"{scan}\n")
        expect(page.locator("h1")).to_have_text(heading)
    assert (line["S-1"].variety, line["S-1"].status) == ("Grey", "mismatch")


def test_an_uploaded_piece_is_found_on_its_slab_and_outlined(line, page):
    faces = {f"S-{seed}": stones.stone(seed) for seed in (1, 2)}
    for slab, face in faces.items():
        line.send(
            message("label", 0, slab=slab, variety="Grey"), photo(slab, stones.shoot(face), 1)
        )
    piece = stones.shoot(stones.cut(faces["S-2"], (280, 160)), seed=1)
    page.goto("/identify")

    page.locator(".drop input").set_input_files(
        {"name": "piece.jpg", "mimeType": "image/jpeg", "buffer": piece}
    )

    expect(page.locator("#answer")).to_contain_text("It was cut from S-2")
    expect(page.locator("#answer .verdict")).to_have_text("Grey")

    line.send(photo("U-1", piece, 2, unlabelled="true"))
    page.goto(url("/slab", id="S-2"))
    picture = page.locator("#photo image").bounding_box()
    scale = picture["width"] / 420
    page.mouse.click(picture["x"] + 280 * scale + 40, picture["y"] + 160 * scale)
    expect(page.locator("h1")).to_have_text("U-1")


def test_odd_texts_stay_text_on_pages_and_labels(line, page):
    page.on("dialog", lambda dialog: pytest.fail(f"a script ran: {dialog.message}"))
    for text in ODD_TEXTS:
        line.send(
            message("label", 0, slab=text, variety=text, stage=text),
            reading(text, "Red", 1),
            message("pack", 2, container=text, slabs=[text]),
            message("move", 3, container=text, location=text),
            message("move", 4, id=text),
        )
    for path in (
        "/",
        "/review",
        "/alerts",
        "/rejected",
        "/stock",
        "/stock?by=crate",
        "/stock?by=location",
    ):
        page.goto(path)
        assert page.locator("main script").count() == 0
        shown = page.locator("main").text_content()
        assert all(text in shown for text in ODD_TEXTS), path

    page.goto("/stock?by=piece")
    links = page.locator(".tile").evaluate_all("tiles => tiles.map(tile => tile.href)")
    assert {page.goto(link) and page.locator("h1").text_content() for link in links} == {*ODD_TEXTS}

    page.goto(url("/labels", slab=ODD_TEXTS, crate=ODD_TEXTS[2]))
    assert page.locator(".label b").all_text_contents() == [ODD_TEXTS[2], *ODD_TEXTS]
    page.locator(".labels").evaluate("labels => labels.style.zoom = 2")  # nearer a printer's dots
    sheet = cv2.imdecode(np.frombuffer(page.screenshot(full_page=True), np.uint8), 1)
    scans = []
    for box in page.locator(".label svg").evaluate_all(
        "all => all.map(qr => qr.getBoundingClientRect())"
    ):
        crop = sheet[int(box["top"]) : int(box["bottom"]), int(box["left"]) : int(box["right"])]
        scans.append(qr_codes.scan_of(cv2.imencode(".png", crop)[1].tobytes()))
    assert qr_codes.meaning(scans[0]) == ("crate", ODD_TEXTS[2])
    assert [ScanInterpreter("saw").read(scan, 0).measure for scan in scans[1:]] == ODD_TEXTS


def test_a_scanner_that_types_opens_the_page(empty_line, page):
    empty_line.send(message("pack", 0, container="7", slabs=["7", "a b#+"]))
    for scan, heading in ("a b#+", "a b#+"), ("@crate 7", "Crate 7"), ("@slab 7", "7"):
        with page.expect_navigation():
            page.keyboard.type(f"{scan}\n")
        expect(page.locator("h1")).to_have_text(heading)


def test_a_page_on_another_port_cannot_decide(line, lane, app_state, page):
    mismatch(line, "S-1")

    class OtherSite(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), OtherSite) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{server.server_port}/")
        server.shutdown()
    options = {"method": "POST", "mode": "no-cors", "credentials": "include"}
    options["body"] = json.dumps({"slab": "S-1", "variety": "Grey"})
    target = f"{app_state.servers.http_url}/api/v1/decisions"
    page.evaluate(
        "([url, options]) => fetch(url, options).catch(() => {}).then(() => {})", [target, options]
    )
    assert line["S-1"].status == "mismatch"

    page.goto("/connect")
    page.evaluate("([url, options]) => fetch(url, options).then(() => {})", [target, options])
    assert line["S-1"].status == "confirmed"
