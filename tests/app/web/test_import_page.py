"""The import and set-up pages, in real Chromium and over HTTP."""

import tomllib

import pytest
from playwright.sync_api import expect

from slabtrace.stock import Stock
from tests.app.web.browsing import assert_fits
from tests.support import stones
from tests.support.line import message

LIST = """Yard stock
Kivi;Nro;Length;Width (cm);Thickness (cm);Location
<b>Grey</b>;S-1;300;200;2;Bay 1
Red;S-2;250;200;2;Bay 1
Red;;250;200;2;Bay 1
"""


def file(name, data):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": data}


@pytest.fixture
def settings_file(app_state):
    path = app_state.plant.settings_file
    before = path.read_bytes()
    yield path
    path.write_bytes(before)


def test_a_list_is_mapped_previewed_imported_and_taken_back(app_state, lane, page):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto("/import")
    page.get_by_label("Stock list").set_input_files(file("old.csv", "Slab\nÑ-1".encode("cp1252")))
    expect(page.get_by_role("alert")).to_contain_text("or choose its text encoding above.")
    page.get_by_label("Stock list (CSV or xlsx)").set_input_files(file("yard.csv", LIST.encode()))
    page.get_by_label("Photos, named").set_input_files(file("s_1.jpg", b"no image"))
    expect(page.get_by_role("alert")).to_contain_text("No column gives the slabs' IDs")
    page.get_by_label("Nro", exact=True).select_option("slab")
    expect(page.get_by_role("alert")).to_contain_text("No unit is given for 'Length'")
    page.get_by_label("Unit of Length").select_option("cm")
    preview = page.get_by_role("region", name="Preview")
    expect(preview).to_contain_text("Row 5 is left out: it has no slab ID")
    page.get_by_label("Kivi", exact=True).select_option("variety")
    expect(preview.get_by_role("cell", name="<b>Grey</b>")).to_be_visible()
    assert_fits(page)
    assert Stock(app_state.client).amount().pieces == 0

    page.get_by_role("button", name="Import").click()

    expect(page.get_by_text("Imported: 2 new")).to_be_visible()
    expect(page.locator("#done")).to_contain_text("The photo s_1.jpg is left out")
    assert Stock(app_state.client).amount().area_m2 == 11

    page.get_by_role("button", name="Take back").click()
    page.get_by_role("button", name="Take it back").click()
    expect(page.get_by_text("Taken back")).to_be_visible()
    assert Stock(app_state.client).amount().pieces == 0


def test_a_photo_is_sent_once(app_state, empty_line, operator, monkeypatch):
    sent = []
    monkeypatch.setattr(app_state.publisher, "send", lambda items: sent.extend(items) or True)
    started = operator.post("/api/v1/imports", files={"file": b"Slab,Variety\nS-1,Grey"}).json()
    jpeg = stones.shoot(stones.stone(1))

    def add():
        path = f"/api/v1/imports/{started['id']}/photos"
        return operator.post(path, params={"slab": "S-1"}, files={"file": jpeg}).json()["messages"]

    assert add() == [sent[-1][0].id]
    fields = {"id": "1", "time": "2026-01-05T08:00:00Z", "slab": "S-1"}
    empty_line.send(message("frame", 0)._replace(payload=jpeg, properties=fields))
    assert add() == []


@pytest.mark.parametrize("path", ["", "/preview", "/1/photos?slab=S", "/1/undo"])
def test_only_an_operator_imports_and_not_from_another_site(viewer, operator, path):
    upload = {"url": f"/api/v1/imports{path}", "files": {"file": b"Slab,Variety\nS-1,Grey"}}
    assert viewer.post(**upload).status_code == 403
    assert operator.post(**upload, headers={"origin": "http://example.com"}).status_code == 403


def test_a_token_cannot_set_the_plant_up(app_state, operator):
    user = {"name": "x", "role": "operator", "password": "0123456789"}
    assert operator.get("/setup").status_code == 403
    assert operator.post("/setup/users", data=user).status_code == 403
    assert app_state.accounts.users() == []


def test_the_catalogue_is_edited_and_the_files_comments_stay(line, page, settings_file):
    line.send(message("label", 0, slab="S-1", variety="Grey"))
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto("/setup")
    page.get_by_role("button", name="Add 1 variety").click()
    grey = page.locator("details", has_text="Grey")
    grey.locator("summary").click()
    grey.get_by_label("Name", exact=True).fill('Silver "Grey"')
    grey.get_by_label("Shade tolerance").fill("2,5")
    grey.get_by_role("button", name="Save").click()

    new = page.locator("details", has_text="New variety")
    new.locator("summary").click()
    new.get_by_label("Name", exact=True).fill("grey")
    new.get_by_label("Colour code").fill("red-white")
    new.get_by_role("button", name="Add variety").click()

    expect(page.get_by_role("alert")).to_contain_text("stands for both")
    expect(new.get_by_label("Colour code")).to_have_value("red-white")
    assert_fits(page)
    text = settings_file.read_text()
    assert "# The catalogue, with one block" in text
    assert tomllib.loads(text)["varieties"] == [
        {"name": 'Silver "Grey"', "aliases": ["Grey"], "max_delta_e": 2.5}
    ]


def test_a_station_and_a_user_are_added_and_removed(app_state, page):
    page.goto("/setup")
    stations, users = (page.get_by_role("region", name=name) for name in ("Stations", "Users"))
    stations.get_by_label("Name").fill("saw-9")
    stations.get_by_role("button", name="Add station").click()
    with page.expect_download() as download:
        stations.get_by_role("button", name="Download settings").click()
    assert tomllib.loads(download.value.path().read_text())["broker"]["username"] == "saw-9"
    stations.get_by_role("button", name="Revoke").click()
    page.get_by_role("dialog").get_by_role("button", name="Revoke").click()
    expect(stations.get_by_text("saw-9")).to_have_count(0)

    users.get_by_label("Name").fill("Night shift")
    users.get_by_label("Password, ").fill("granite and marble")
    users.get_by_role("button", name="Add user").click()
    expect(users.get_by_text("Night shift", exact=True)).to_be_visible()
    assert app_state.accounts.by_password("night shift", "granite and marble", "").role == "viewer"
