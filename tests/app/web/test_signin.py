import json
import re
import ssl

import httpx
import pytest

from slabtrace_app.web.auth import signin
from slabtrace_app.web.auth.roles import Role
from tests.app.web.serving import serving
from tests.support.line import message
from tests.support.plant import bare_servers, slabtrace

PASSWORD = "granite and gabbro"


def sign_in(client, name="Shift lead", password=PASSWORD, **fields):
    return client.post("/signin", data={"name": name, "password": password, **fields})


def test_the_link_signs_in(app_state, empty_line, stranger):
    empty_line.send(message("label", 0, slab="S-1", variety="Grey", stage="saw"))
    assert stranger.get("/").headers["location"] == "/signin"

    answer = stranger.get(signin.link(app_state.plant))

    assert re.search("HttpOnly.*SameSite=lax", answer.headers["set-cookie"])
    assert "S-1" in stranger.get("/").text
    assert not signin.has_users(app_state.plant)


def test_a_link_works_once(app_state, stranger):
    stranger.get(link := signin.link(app_state.plant))
    assert stranger.get(link).headers["location"] == "/"
    stranger.post("/signout", headers={"sec-fetch-site": "same-origin"})

    assert stranger.get(link).status_code == 401
    assert stranger.get("/api/v1/health").status_code == 401


def test_a_wrong_link_or_token_gives_nothing(stranger):
    assert stranger.get("/signin?key=0000").status_code == 401
    wrong = {"authorization": "Bearer slabtrace_0000"}
    assert stranger.get("/api/v1/health", headers=wrong).status_code == 401


def test_without_a_sign_in_no_route_gives_plant_data(empty_line, stranger):
    empty_line.send(message("label", 0, slab="S-1", variety="Grey", stage="saw"))
    for path, methods in stranger.get("/openapi.json").json()["paths"].items():
        for method in methods:
            assert stranger.request(method, re.sub("{.*}", "S-1", path)).status_code == 401, path
    assert stranger.get("/metrics").status_code == 401
    for path in ("/", "/slab?id=S-1", "/stock", "/review", "/labels?slab=S-1", "/no/such/page"):
        answer = stranger.get(path, follow_redirects=True)
        assert answer.url.path == "/signin"
        assert "Grey" not in answer.text


def test_a_password_signs_in_until_sign_out(app_state, stranger):
    app_state.accounts.add_user("Shift lead", Role.viewer, PASSWORD)
    assert sign_in(stranger, password="marble").status_code == 401
    assert sign_in(stranger, "shift  LEAD", next="/alerts").headers["location"] == "/alerts"
    cookies = dict(stranger.cookies)
    assert stranger.get("/api/v1/health").status_code == 200

    stranger.post("/signout", headers={"origin": app_state.servers.http_url})

    stranger.cookies = cookies
    assert stranger.get("/api/v1/health").status_code == 401


@pytest.mark.parametrize("target", ["//other.test", "/\\other.test", "/\t/other.test", "http://x"])
def test_sign_in_leads_to_no_other_site(app_state, stranger, target):
    key = app_state.accounts.new_link()
    assert stranger.get("/signin", params={"key": key, "next": target}).headers["location"] == "/"


def test_wrong_passwords_pause_sign_in(app_state, stranger, monkeypatch):
    monkeypatch.setattr("slabtrace_app.web.auth.accounts._TRIES", 1)
    app_state.accounts.add_user("Shift lead", Role.viewer, PASSWORD)
    assert sign_in(stranger, password="marble").status_code == 401
    assert sign_in(stranger).status_code == 429


def test_a_new_password_ends_sessions_and_links(app_state, stranger):
    app_state.accounts.add_user("Shift lead", Role.operator, PASSWORD)
    stranger.get(signin.link(app_state.plant, "Shift lead"))
    link = signin.link(app_state.plant, "Shift lead")

    app_state.accounts.add_user("Shift lead", Role.viewer, PASSWORD)

    assert stranger.get("/api/v1/health").status_code == 401
    assert stranger.get(link).status_code == 401


def test_redis_holds_no_secret(app_state, stranger):
    app_state.accounts.add_user("Shift lead", Role.viewer, PASSWORD)
    key, token = app_state.accounts.new_link(), app_state.accounts.add_token("ERP", Role.viewer)
    stranger.get("/signin", params={"key": key})
    files = (app_state.plant.folder / "redis").rglob("*.aof")
    stored = b"".join(path.read_bytes() for path in files)
    assert b"Shift lead" in stored
    for secret in (PASSWORD, key, token, *stranger.cookies.values()):
        assert secret.encode() not in stored


def test_the_commands_manage_users_and_tokens(app_state, stranger):
    def run(*arguments):
        return json.loads(slabtrace("--plant", app_state.plant.folder, "--json", *arguments).stdout)

    run("user", "add", "Shift lead", "--role", "operator")
    user = run("user", "add", "Shift lead")
    assert user["role"] == "operator"
    assert sign_in(stranger, password=user["password"]).status_code == 303
    run("user", "remove", "Shift lead")
    assert stranger.get("/api/v1/health").status_code == 401

    stranger.headers["authorization"] = f"Bearer {run('token', 'add', 'ERP')['token']}"
    assert run("token", "list")["role"] == "viewer"
    assert b"slabtrace_ready" in stranger.get("/metrics").content
    run("token", "remove", "erp")
    assert stranger.get("/api/v1/health").status_code == 401


def test_with_tls_the_cookie_is_secure_and_a_lost_redis_is_said(tmp_path):
    servers = bare_servers(tmp_path / "plant", tls=True)
    plant = servers.__enter__()
    trust = ssl.create_default_context(cadata=plant.servers().brokers["office"].ca)
    with (
        serving(plant) as app_state,
        httpx.Client(verify=trust, trust_env=False, timeout=90) as client,
    ):
        try:
            assert "Secure" in client.get(signin.link(plant)).headers["set-cookie"]
        finally:
            servers.__exit__(None, None, None)
        answer = client.get(app_state.servers.http_url)
    assert answer.status_code == 503
    assert "is the plant up?" in answer.text
