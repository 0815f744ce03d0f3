"""The phone as a station, in real Chromium."""

import io

import pytest
import segno
from PIL import Image
from playwright.sync_api import expect

from slabtrace_app.web.auth.roles import Role
from tests.app.web.browsing import PHONE, TABLET, assert_fits, chromium, scan, tab
from tests.support.line import message

pytestmark = pytest.mark.usefixtures("lane")

STOCK_LIST = b"""Block,Slab,Variety,Length (mm),Width (mm),Thickness (mm),Location
B-1,B-1/01,Rosa Beta,3000,2000,20,Yard 1
B-1,B-1/02,Rosa Beta,3000,2000,20,Yard 1
B-2,B-2/01,Kuru Grey,2800,1800,30,Yard 2
"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """Its camera shows the label of S-2."""
    label, picture = io.BytesIO(), Image.new("RGB", (640, 480), "grey")
    segno.make_qr("S-2").save(label, kind="png", scale=8)
    picture.paste(Image.open(label), (200, 120))
    picture.save(video := tmp_path_factory.mktemp("camera") / "label.mjpeg", "JPEG")
    fake_camera = ("--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream")
    with chromium(*fake_camera, f"--use-file-for-fake-video-capture={video}") as launched:
        yield launched


@pytest.fixture
def yard(empty_line):
    size = [3000, 2000, 20]
    empty_line.send(
        *(message("label", 0, slab=f"S-{n}", variety="Grey", size_mm=size) for n in (1, 2, 3))
    )
    return empty_line


def open_station(page):
    page.goto("/station")
    page.wait_for_selector("#station[data-cached]")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()
    assert_fits(page)


def show(page, id_):
    scan(page, id_)
    expect(page.locator("#card h2:visible")).to_contain_text(id_.removeprefix("@crate "))


def wait_until_sent(page, last):
    expect(page.locator("#activity li").first).to_contain_text(last)
    expect(page.locator("#link")).to_contain_text("Everything is sent")


@pytest.mark.parametrize(("device", "network_is_cut"), [(PHONE, True), (TABLET, False)])
def test_an_empty_plant_goes_from_import_to_a_shipped_crate(
    browser, app_state, empty_line, device, network_is_cut
):
    with tab(browser, app_state, **device) as page:
        assert_fits(page)
        page.get_by_role("link", name="Import your stock list").click()
        upload = {"name": "yard.csv", "mimeType": "text/csv", "buffer": STOCK_LIST}
        page.get_by_label("Stock list (CSV or xlsx)").set_input_files(upload)
        page.get_by_role("button", name="Import").click()
        expect(page.get_by_text("Imported:")).to_be_visible()
        assert_fits(page)

        open_station(page)
        show(page, "B-1/01")
        expect(page.locator("#card")).to_contain_text("Rosa Beta")
        press(page, "Cut")
        press(page, "Add a piece")
        page.locator("#pieces").get_by_label("Length").fill("1000")
        page.locator("#pieces").get_by_label("Width").fill("500")
        press(page, "Add a piece")
        press(page, "Save the cut")
        wait_until_sent(page, "cut into B-1/01.1, B-1/01.2")

        if network_is_cut:
            page.context.set_offline(True)
        page.reload()
        press(page, "Pack")
        page.get_by_label("Crate").fill("C-1")
        press(page, "Pack")
        expect(page.locator("#task")).to_have_text("Pack into C-1")
        for piece in ("B-1/01.1", "]Q1B-1/01.2"):
            scan(page, piece)
        expect(page.locator("#activity li")).to_have_count(3)
        press(page, "Done")
        show(page, "@crate C-1")
        press(page, "Ship")
        page.get_by_role("form", name="Ship").get_by_label("Order").fill("O-7")
        press(page, "Ship")
        if network_is_cut:
            expect(page.locator("#link")).to_contain_text("No connection. 3 waiting")
            page.reload()
            expect(page.locator("#link")).to_contain_text("3 waiting")
            assert empty_line["B-1/01.1"].container is None
            page.context.set_offline(False)
        wait_until_sent(page, "Crate C-1 shipped for order O-7")

        page.goto("/crate?id=C-1")
        expect(page.get_by_role("region", name="Shipment")).to_contain_text("B-1/01.1 B-1/01.2")
        assert_fits(page)
    pieces = empty_line.client.records_of(["B-1/01.1", "B-1/01.2"])
    assert {(p.state, p.order, p.area_m2, p.variety) for p in pieces} == {
        ("shipped", "O-7", 0.5, "Rosa Beta")
    }


def test_work_whose_answer_was_lost_arrives_once_and_can_be_undone(yard, phone):
    answers = []

    def lose_the_first_answer(route):
        answers.append(route.fetch())
        route.abort() if len(answers) == 1 else route.fulfill(response=answers[-1])

    phone.context.route("**/api/v1/messages", lose_the_first_answer)
    open_station(phone)
    show(phone, "S-1")
    press(phone, "Move")
    scan(phone, "@move Bay 2")
    wait_until_sent(phone, "S-1 moved to Bay 2")

    expect(phone.locator("#card")).to_contain_text("Bay 2")
    assert len(answers) == 2
    assert [f.message.kind for f in yard.client.dossiers_of(["S-1"])[0].facts] == ["label", "move"]

    press(phone, "Undo")
    wait_until_sent(phone, "Undo: S-1 moved")
    assert yard["S-1"].location is None


def test_a_stone_is_labelled_sized_shipped_returned_and_scrapped(yard, phone):
    open_station(phone)
    show(phone, "N-1")
    press(phone, "Label")
    phone.get_by_label("Variety").fill("Gery")
    press(phone, "Label")
    press(phone, "Cancel")
    phone.get_by_label("Variety").fill("grey")
    press(phone, "Label")
    press(phone, "Size")
    for side, text in {"Length": "1200", "Width": "600", "Thickness": "19,5"}.items():
        phone.get_by_role("form", name="Size").get_by_label(side).fill(text)
    for name in ("Save", "Ship", "Ship", "Return", "Scrap", "Scrap it"):
        press(phone, name)
    wait_until_sent(phone, "N-1 scrapped")

    record = yard["N-1"]
    assert (record.variety, record.size_mm, record.state) == ("Grey", (1200, 600, 19.5), "scrapped")


def test_wrong_stone_is_stopped_at_the_dock_or_as_soon_as_the_network_is_back(yard, phone):
    yard.send(
        message("hold", 1, slab="S-1", by="QA", reason="cracked"),
        message("reserve", 1, order="O-2", slabs=["S-2"]),
    )
    phone.goto("/station?do=pack&crate=C-1&order=O-1")
    press(phone, "Pack")
    expect(phone.locator("#task")).to_be_visible()

    scan(phone, "S-1")
    expect(phone.get_by_role("dialog")).to_contain_text("cracked")
    press(phone, "Leave it out")
    scan(phone, "s1")
    expect(phone.locator("#problem")).to_contain_text("Is it S-1? Nothing was recorded")

    phone.context.set_offline(True)
    scan(phone, "S-2")
    expect(phone.locator("#link")).to_contain_text("1 waiting")
    phone.context.set_offline(False)
    expect(phone.locator(".red-line")).to_contain_text("reserved for order O-2")
    assert_fits(phone)
    phone.locator(".red-line").get_by_role("button", name="Undo").click()

    wait_until_sent(phone, "Undo: S-2 packed")
    expect(phone.locator(".red-line")).to_have_count(0)
    assert [yard[slab].container for slab in ("S-1", "S-2")] == [None, None]


def test_a_count_by_scanner_and_camera_survives_a_reload_out_of_range(yard, phone):
    yard.send(message("pack", 1, container="C-1", slabs=["S-3"]))
    open_station(phone)
    press(phone, "Count")
    scan(phone, "Yard 1")
    expect(phone.locator("#counting")).to_have_text("0 at Yard 1")
    phone.context.set_offline(True)
    for label in ("S-1", "C-1", "S-1"):
        scan(phone, label)
    expect(phone.locator("#counting")).to_have_text("2 at Yard 1")

    phone.reload()
    phone.get_by_role("button", name="Camera").click()
    expect(phone.locator("#counting")).to_have_text("3 at Yard 1")
    press(phone, "Finish the count")
    phone.context.set_offline(False)

    wait_until_sent(phone, "Counted 3 at Yard 1")
    count = yard.client.latest_count("Yard 1").message
    assert (sorted(count.slabs), count.containers, count.by) == (["S-1", "S-2"], ["C-1"], "admin")


def test_work_waits_through_an_expired_sign_in_and_a_wrong_clock(app_state, yard, phone):
    app_state.accounts.add_user("Ana", Role.operator, "a long password")
    phone.add_init_script("const now = Date.now; Date.now = () => now() - 10 * 365 * 86400e3")
    open_station(phone)
    show(phone, "S-1")
    phone.context.clear_cookies()
    press(phone, "Move")
    phone.get_by_role("form", name="Move").get_by_label("Location").fill("Bay 1")
    press(phone, "Move")
    expect(phone.locator("#link")).to_contain_text("Signed out. 1 waiting")

    phone.get_by_role("link", name="Sign in").click()
    phone.get_by_label("Name").fill("Ana")
    phone.get_by_label("Password").fill("a long password")
    press(phone, "Sign in")

    wait_until_sent(phone, "S-1 moved to Bay 1")
    label, move = yard.client.dossiers_of(["S-1"])[0].facts
    assert (move.message.location, move.arrived) == ("Bay 1", None)
    assert move.message.time > label.message.time
