"""The pages in real Chromium."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from slabtrace.scans import parse_scan
from slabtrace_app.web.rendering import url
from slabtrace_app.web.views import qr_codes
from slabtrace_edge.operator.scans import ScanInterpreter
from tests.app.web.browsing import assert_fits, scan
from tests.app.web.serving import ODD_TEXTS, photo
from tests.support import stones
from tests.support.line import message, reading
from tests.support.stone_curves import GRID, reflectance
from tests.support.waiting import wait_for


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
    expect(page.locator("#toast")).to_contain_text("S-1 is now confirmed as Rde (a new variety)")

    page.get_by_role("button", name="Undo").click()

    expect(page.locator("#toast")).to_have_text("Undone", use_inner_text=True)
    expect(page.get_by_role("button", name="Confirm Grey")).to_be_visible()
    assert (line["S-1"].variety, line["S-1"].status) == ("Grey", "mismatch")


def test_a_scan_into_the_variety_field_decides_nothing(line, lane, page):
    mismatch(line, "S-1")
    line.send(message("pack", 2, container="7", slabs=["B-1021/07"]))
    for text, heading in ("B-1021/07", "B-1021/07"), ("@crate 7", "Crate 7"):
        page.goto("/review")
        page.get_by_label("Other or new variety").click()
        scan(page, text)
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
    assert parse_scan(scans[0]) == ("crate", ODD_TEXTS[2])
    assert [ScanInterpreter("saw").read(text, 0).measure for text in scans[1:]] == ODD_TEXTS


def test_a_scanner_that_types_opens_the_page(empty_line, page):
    empty_line.send(
        *(message("label", 0, slab=slab, variety="Grey") for slab in ("7", "a b#+")),
        message("pack", 1, container="7", slabs=["7", "a b#+"]),
    )
    for text, heading in ("a b#+", "a b#+"), ("@crate 7", "Crate 7"), ("@slab 7", "7"):
        with page.expect_navigation():
            page.keyboard.type(f"{text}\n")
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


def test_a_scan_is_read_wherever_the_focus_is_and_after_a_stray_key(empty_line, page):
    empty_line.send(message("label", 0, slab="B 1/07", variety="Grey"))
    for focused in ("select", "[type=checkbox]", "[data-reads-label]", "#q"):
        page.goto("/identify")
        page.locator(focused).focus()
        # Chromium dates no key before the page's own start.
        wait_for(lambda: page.evaluate("performance.now() > 1000"), "the page to be a second old")
        scan(page, "x", end="", seconds_ago=1)
        page.locator(focused).focus()

        scan(page, "]Q1B 1/07")

        expect(page.locator("h1")).to_have_text("B 1/07")


def test_a_letter_left_in_a_field_stays_and_the_queue_moves_on(line, page):
    mismatch(line, "S-1")
    page.goto("/review")
    page.get_by_label("Other or new variety").fill("R")
    page.get_by_role("heading", name="Review").click()

    mismatch(line, "S-2", 5)

    expect(page.get_by_role("article")).to_have_count(2)
    expect(page.get_by_label("Other or new variety").first).to_have_value("R")


def test_back_shows_each_page_as_it_was(line, page):
    line.send(message("label", 0, slab="S", variety="Grey"))
    page.goto("/stock")
    with page.expect_navigation():
        page.get_by_label("Variety", exact=True).select_option(label="Grey")
    page.go_back()
    expect(page.get_by_label("Variety", exact=True).locator(":checked")).to_have_text(
        "All varieties"
    )
    page.goto("/labels?slab=S")
    page.get_by_label("Paper").select_option("roll")
    page.goto("/identify")
    page.get_by_label("Finish").fill("honed")
    page.get_by_label("The face is wet").check()
    rows = (",".join(map(str, row)) for row in (["name", *GRID], ["one", *reflectance("Red", 3)]))
    upload = {"name": "one.csv", "mimeType": "text/csv", "buffer": "\n".join(rows).encode()}
    page.locator(".drop input").set_input_files(upload)
    expect(page.locator("#answer")).to_be_visible()

    page.goto("/connect")
    page.go_back()

    expect(page.locator("#answer")).to_be_visible()
    expect(page.get_by_label("Finish")).to_have_value("honed")
    expect(page.get_by_label("The face is wet")).to_be_checked()
    page.go_back()
    page.go_back()
    expect(page.get_by_label("Paper")).to_have_value("roll")
    page.emulate_media(media="print")
    expect(page.locator(".labels")).to_have_css("page", "roll")


def test_the_second_of_two_operators_sees_the_first_decision_and_chooses(
    line, lane, page, operator
):
    mismatch(line, "S-1")
    page.route("**/api/v1/events", lambda route: None)
    page.goto("/review")
    operator.post("/api/v1/decisions", json={"slab": "S-1", "variety": "Red"})

    page.get_by_role("button", name="Confirm Grey").click()

    expect(page.get_by_role("dialog")).to_contain_text(
        "Night shift decided just now that S-1 is Red"
    )
    assert line["S-1"].variety == "Red"
    page.get_by_role("button", name="Change it to Grey").click()
    expect(page.locator("#toast")).to_contain_text("S-1 is now confirmed as Grey")
    assert line["S-1"].decision.by == "admin"


def test_take_back_names_the_whole_cut_and_a_visit_is_one_row_both_ways(line, lane, page):
    line.send(
        message("label", 0, slab="S", variety="Grey"),
        message("cut", 1, slab="S", pieces=["P1", "P10", "P2"]),
        *(reading("P1", "Grey", 2 + n / 10) for n in range(3)),
        reading("P1", "Grey", 2.15, by_station="other"),
    )
    page.goto("/slab?id=P1")
    rows = page.locator("#history li")
    visit = rows.filter(has_text="3 readings")

    visit.get_by_role("button", name="Take back").click()
    expect(visit).to_contain_text("Taken back by admin")
    assert (line["P1"].readings, rows.count()) == (1, 3)
    visit.get_by_role("button", name="Restore").click()
    expect(visit).to_contain_text("Restored by admin")
    assert (line["P1"].readings, rows.count()) == (4, 3)

    rows.filter(has_text="cut into").get_by_role("button", name="Take back").click()
    expect(page.get_by_role("dialog")).to_contain_text("whole cut of S, for 3 pieces: P1, P2, P10")


def test_review_answers_a_mistyped_id_and_a_slab_is_held_and_released(empty_line, lane, page):
    empty_line.send(
        message("label", 0, slab="B-1005/02", variety="Grey"),
        message("label", 0, slab="other", variety="Grey"),
        message("pack", 1, container="C", slabs=["other", "b-1005/2"]),
        message("move", 2, container="C", location="Bay 3"),
    )
    page.goto("/review")
    page.get_by_role("button", name="It was B-1005/02").click()
    page.get_by_role("dialog").get_by_role("button", name="It was B-1005/02").click()
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    assert empty_line.client.container("C").slabs == ["B-1005/02", "other"]
    assert empty_line["B-1005/02"].location == "Bay 3"

    page.goto(url("/slab", id="B-1005/02"))
    page.get_by_text("Put on hold").click()
    page.get_by_label("Reason for the hold").fill("cracked")
    page.keyboard.press("Enter")
    expect(page.locator("#verdict")).to_contain_text("On hold: cracked. Held by admin")
    page.get_by_role("button", name="Release").click()
    page.get_by_role("dialog").get_by_role("button", name="Release").click()
    expect(page.locator("#verdict")).not_to_contain_text("On hold")
    assert empty_line["B-1005/02"].held is None


def test_rejected_messages_appear_by_themselves(empty_line, page):
    page.goto("/rejected")
    empty_line.send(message("label", 0))
    expect(page.locator("main")).to_contain_text("missing required field")


def test_a_download_after_the_session_has_ended_asks_for_a_sign_in(page):
    page.goto("/connect")
    page.context.clear_cookies()

    page.get_by_role("link", name="Download CSV").click()

    expect(page.locator("h1")).to_have_text("Sign in")
    expect(page.locator("[name=next]")).to_have_value("/connect")


def test_no_page_scrolls_sideways_or_clips_on_a_phone(line, phone):
    slab, variety = "BLOCK-2026-001021/07", "Giallo Veneziano Fiorito"
    family = ["BLOCK-2026-001021", slab, f"{slab}.1", f"{slab}.1.1"]
    line.send(
        message("label", 0, slab=family[0], variety=variety, stage="primary sawing"),
        *(message("cut", 1, slab=up, pieces=[down]) for up, down in pairwise(family)),
        reading(slab, "Red", 2),
        message("describe", 3, slab=family[3], size_mm=[600, 300, 20], attributes={"grade": "A"}),
        message("pack", 4, container="CRATE-2026-000017", slabs=family[3:], order="SO-2026-0042"),
        message("hold", 5, slab=slab, by="Quality", reason="A crack runs through the block"),
        message("label", 6),
    )
    paths = {"/", "/alerts", "/rejected", "/search?q=1021", "/stock?by=piece", "/no-such-page"}
    paths |= {url("/slab", id=id_) for id_ in family[1::2]} | {url("/labels", slab=slab)}
    paths |= {"/crate?id=CRATE-2026-000017"}
    phone.get_by_role("button", name="Menu").click()
    assert_fits(phone)
    paths |= set(phone.locator("#menu a").evaluate_all("all => all.map(a => a.pathname)"))
    for path in sorted(paths):
        assert phone.goto(path).ok or path == "/no-such-page"
        assert_fits(phone)
    phone.goto(url("/slab", id=family[3]))
    assert all(id_.bounding_box()["height"] < 60 for id_ in phone.locator(".tree .id").all())
    assert phone.locator("#q").bounding_box()["width"] > 140
