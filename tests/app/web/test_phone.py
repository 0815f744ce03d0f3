"""Adding a phone to a plant that serves TLS."""

import ssl
from hashlib import sha256

import httpx
from playwright.sync_api import expect

from tests.app.web.browsing import PHONE, assert_fits, tab
from tests.app.web.serving import serving
from tests.support.plant import bare_servers


def test_one_code_gives_the_certificate_and_signs_one_phone_in(browser, tmp_path):
    untrusting = {"ignore_https_errors": True, **PHONE}
    with (
        bare_servers(tmp_path / "plant", tls=True) as plant,
        serving(plant) as app_state,
        tab(browser, app_state, **untrusting) as office,
        tab(browser, app_state, None, **untrusting) as phone,
    ):
        office.goto("/phone")
        office.get_by_role("button", name="Show the code").click()
        expect(office.locator("#code svg")).to_be_visible()
        link = office.get_by_label("Sign-in code").get_attribute("href")
        assert_fits(office)

        phone.goto(link)
        phone.get_by_text("Android").click()
        assert_fits(phone)
        certificate = phone.request.get("/phone/plant.crt").body()
        assert (
            office.locator("code.long").inner_text()
            == sha256(certificate).digest().hex(" ").upper()
        )
        trust = ssl.create_default_context(cadata=certificate)
        assert httpx.get(link, verify=trust, trust_env=False).status_code == 200

        phone.get_by_role("button", name="Sign in and start scanning").click()
        expect(phone.locator("h1")).to_have_text("Scan a label")

        phone.context.clear_cookies()
        phone.goto(link)
        phone.get_by_role("button", name="Sign in and start scanning").click()
        expect(phone.get_by_role("alert")).to_contain_text("has been used")


def test_a_token_makes_no_sign_in_code(operator):
    assert operator.post("/phone/code", json={"name": "admin"}).status_code == 403
