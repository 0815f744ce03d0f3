"""The pages of orders in real Chromium."""

from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.app.web.browsing import assert_fits
from tests.support.line import message
from tests.support.small_yard import ship, yard


@pytest.fixture
def line(empty_line, lane):
    yard(empty_line)
    return empty_line


def fits(page):
    page.wait_for_load_state()
    assert_fits(page)


def press(page, name):
    fits(page)
    page.get_by_role("main").get_by_role("button", name=name).first.click()


def follow(page, name):
    fits(page)
    page.get_by_role("main").get_by_role("link", name=name).first.click()


def test_an_order_goes_from_pick_to_packing_list(line, phone):
    phone.goto("/pick")
    phone.get_by_label("Variety").fill("gris perla")
    phone.get_by_label("Area").fill("14")
    press(phone, "Find a lot")
    expect(phone.locator(".tile .id")).to_have_count(3)
    follow(phone, "Leave out A/2")
    expect(phone.locator(".tile .id")).to_have_text(["A/1", "A/3", "A/4"])
    phone.get_by_role("combobox", name="Order").fill("SO 7")
    phone.get_by_label("Customer").fill("Acme")
    press(phone, "Reserve 3 pieces")
    expect(phone.get_by_role("heading", name="Order SO 7")).to_be_visible()
    assert line["A/3"].reserved == "SO 7"

    def now(kind, **fields):
        return message(kind, 0, time=datetime.now(UTC).isoformat(), container="C-1", **fields)

    line.send(now("pack", slabs=["A/1", "A/3", "A/4"]))
    line.send(now("pack", slabs=["B/1"]))
    expect(phone.get_by_role("region", name="Alerts")).to_contain_text("B/1 differs in shade")
    line.send(now("unpack", slabs=["B/1"]))
    expect(phone.get_by_role("region", name="Alerts")).to_have_count(0)
    follow(phone, "Packing list")
    for text in ("Acme", "Gris Perla; granite; grey; Meis, Spain", "3 pieces, 15.00 m²"):
        expect(phone.get_by_role("article")).to_contain_text(text)
    fits(phone)
    phone.go_back()
    follow(phone, "Crate labels")
    expect(phone.get_by_role("article")).to_contain_text("2500 × 2000 × 20 mm")
    fits(phone)
    phone.goto("/orders")
    expect(phone.get_by_role("row", name="SO 7")).to_contain_text("Packed")
    fits(phone)


def test_a_complaint_leads_to_a_hold(line, phone):
    line.send(
        message("order", 5, order="O-1", customer="Acme"),
        message("cut", 6, slab="A/1", pieces=["t1", "t2"], size_mm=[1000, 1000, 20]),
        *ship(["t1", "A/2"], "C-1", "O-1", 7),
    )
    phone.goto("/recall")
    phone.get_by_label("Piece, slab, block").fill("t1")
    press(phone, "Trace")
    follow(phone, "All of block A")
    expect(phone.get_by_role("row", name="A/2")).to_contain_text("Acme")
    phone.get_by_label("Reason").fill("Rust stains")
    press(phone, "Hold 3 pieces")
    expect(phone.get_by_text("All of it is on hold, by admin: Rust stains")).to_be_visible()
    assert [r.id for r in line.client.records() if r.stock and r.held] == ["A/3", "A/4", "t2"]
    fits(phone)


def test_a_person_settles_a_stocktake(line, phone):
    line.send(message("count", 9, location="Bay 1", slabs=["A/1", "A/2", "A/3", "B/1"]))
    phone.goto("/stocktake")
    follow(phone, "See the result")
    press(phone, "Record it here")
    expect(phone.get_by_role("region", name="Misplaced")).to_have_count(0)
    assert (line["B/1"].location, line["A/4"].stock) == ("Bay 1", True)
    press(phone, "Write off")
    phone.get_by_role("dialog").get_by_role("button", name="Write off").click()
    expect(phone.get_by_text("The count and the records agree")).to_be_visible()
    assert line["A/4"].state == "scrapped"


def test_stock_shows_the_figures_of_its_own_filter_after_back(line, phone):
    phone.goto("/stock")
    phone.get_by_label("Location").select_option(label="Bay 2")
    expect(phone.locator(".figures")).to_contain_text("4pieces")
    press(phone, "More filters")
    phone.get_by_label("Block").fill("A")
    press(phone, "Apply")
    expect(phone.get_by_text("No such stock")).to_be_visible()
    phone.go_back()
    phone.go_back()
    expect(phone.locator(".figures")).to_contain_text("8pieces")
    expect(phone.get_by_label("Location").locator(":checked")).to_have_text("All locations")


def test_reports_and_shades_fit_a_phone(line, phone):
    line.send(*ship(["A/2"], "C-1", "O-1", 7))
    phone.goto("/reports?name=production&from=2026-01-01&to=2026-01-31")
    for name, total in [("Shipments", "5.00"), ("Yield", "40.00"), ("Ageing", "35.00")]:
        follow(phone, name)
        expect(phone.get_by_role("row", name="In all")).to_contain_text(total)
    phone.goto("/shades?id=A/1")
    expect(phone.locator(".tile")).to_have_count(4)
    fits(phone)


def test_a_new_order_never_replaces_an_old_one(line, page):
    line.send(message("order", 5, order="..", customer="Acme"))
    page.goto("/orders")
    press(page, "New order")
    page.get_by_label("Order", exact=True).fill("..")
    page.get_by_role("button", name="Create").click()
    expect(page.get_by_role("alert")).to_contain_text("order .. exists already")
    assert line.client.order("..").customer == "Acme"
