import csv
import io
import json
import re
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import jsonschema
import pytest
from PIL import Image

from slabtrace import limits
from slabtrace.messages import KINDS
from slabtrace_app.web import api, pages, routing
from slabtrace_app.web.auth import signin
from tests.app.web.serving import ODD_TEXTS, other_model
from tests.support.line import GRID, message, reading, reflectance


def spectra_file(*stones):
    rows = [["name", *GRID], *([f"spot {n}", *reflectance(s, 3)] for n, s in enumerate(stones))]
    return {"file": ("spots.csv", "\n".join(",".join(map(str, row)) for row in rows))}


def mismatch(line, slab="S-1"):
    wrong = message("label", 0, slab=slab, variety="Grey", size_mm=[2000, 1000, 20])
    line.send(wrong, reading(slab, "Red", 1))
    assert line[slab].status == "mismatch"
    return json.loads(wrong.payload)["id"]


def fits(document, schema, value):
    draft = jsonschema.Draft7Validator if "asyncapi" in document else None
    jsonschema.validate(value, schema | {"components": document["components"]}, draft)


def test_each_answer_fits_the_openapi_document(line, viewer):
    mismatch(line)
    line.send(message("pack", 2, container="S-1", slabs=["S-1"], stage="packing"))
    line.send(message("label", 3, slab="S-2", variety="Grey"), reading("S-2", "Grey", 4))
    line.send(message("label", 5))
    document = viewer.get("/openapi.json").json()
    checked = 0
    for path, methods in document["paths"].items():
        content = methods.get("get", {"responses": {"200": {}}})["responses"]["200"].get(
            "content", {}
        )
        # The tests of orders check those routes, with the data that they need.
        if "application/json" in content and "Orders" not in methods["get"].get("tags", []):
            needed = (p for p in methods["get"].get("parameters", []) if p["required"])
            query = {p["name"]: "S-1" for p in needed if p["in"] == "query"}
            answer = viewer.get(path.replace("{id}", "S-1"), params=query)
            assert answer.status_code == 200, path
            fits(document, content["application/json"]["schema"], answer.json())
            checked += bool(answer.json())
    assert checked >= 12
    named = set(re.findall(r'schemas/([^"]+)"', json.dumps(document)))
    assert named <= document["components"]["schemas"].keys()


def test_real_messages_and_events_fit_the_asyncapi_document(line, stranger):
    sent = [reading("S-1", "Red", 0), message("move", 1, slab="S-1", location="Bay 1")]
    line.send(*sent)
    document = stranger.get("/asyncapi.json").json()
    channels = document["channels"]

    def payload(channel):
        return {"oneOf": [each["payload"] for each in channels[channel]["messages"].values()]}

    assert channels.keys() >= {*KINDS, "status", "ack", "events"}
    assert channels["move"]["address"] == "slabtrace/v1/stations/{station}/move"
    for delivery in sent:
        fits(document, payload(delivery.kind), json.loads(delivery.payload))
    for _, entry in line.redis.xrange("slabtrace:events"):
        fits(document, payload("events"), json.loads(entry[b"data"]))
    with pytest.raises(jsonschema.ValidationError):
        fits(document, payload("move"), json.loads(sent[0].payload))


def test_odd_texts_work_in_urls_and_csv(empty_line, viewer):
    for text in ODD_TEXTS:
        empty_line.send(
            message("label", 0, slab=text, variety=text),
            message("pack", 1, container=text, slabs=[text]),
            message("move", 2, container=text, location=text),
        )
        part = quote(text, safe="").replace(".", "%2E")
        assert viewer.get(f"/api/v1/slabs/{part}").json()["variety"] == text
        assert viewer.get(f"/api/v1/traces/{part}").json()["id"] == text
        assert viewer.get(f"/api/v1/containers/{part}").json()["slabs"] == [text]
        assert viewer.get("/api/v1/search", params={"q": text}).json()["slabs"][0]["id"] == text
        for facet in ("variety", "location", "crate"):
            found = viewer.get("/api/v1/stock/pieces", params={facet: text}).json()
            assert [slab["id"] for slab in found["slabs"]] == [text]

    table = viewer.get("/api/v1/export?format=csv&bom=true").content.decode("utf-8-sig")

    guarded = {f"'{text}" if text[0] in "=@" else text for text in ODD_TEXTS}
    assert {row["id"] for row in csv.DictReader(io.StringIO(table))} == guarded
    assert len(viewer.get("/api/v1/export").text.splitlines()) == len(ODD_TEXTS)
    assert viewer.get("/api/v1/export?format=epcis").json()["type"] == "EPCISDocument"


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("slabs/nothing", 404, "no slab"),
        ("photos/..%2Fstate.json", 404, "Not Found"),
        (f"photos/{'0' * 64}", 404, "no file"),
        ("stock?by=colour", 400, "`by`"),
        ("stock/pieces?count=100000", 400, "`count`"),
        ("export?format=xml", 400, "jsonl"),
        ("export?variety=Red", 400, "no parameter 'variety'"),
        ("stock/pieces?container=C", 400, "variety, location, crate, thickness_mm"),
    ],
)
def test_bad_requests_name_their_cause(viewer, path, status, cause):
    answer = viewer.get(f"/api/v1/{path}")
    assert answer.status_code == status
    assert cause in answer.json()["error"]


def test_a_variety_filter_ignores_case_and_spacing(empty_line, viewer):
    empty_line.send(message("label", 0, slab="S", variety="Rosa Porriño"))
    found = viewer.get("/api/v1/stock/pieces", params={"variety": "rosa  PORRIÑO"}).json()
    assert [slab["id"] for slab in found["slabs"]] == ["S"]


def test_a_stored_photo_comes_as_a_jpeg_of_the_size_asked_for(app_state, viewer):
    tiff = io.BytesIO()
    Image.new("RGB", (900, 600), "#b08070").save(tiff, "TIFF")
    name = app_state.store.put(tiff.getvalue())
    for side, size in (300, (300, 200)), (1600, (900, 600)):
        image = Image.open(io.BytesIO(viewer.get(f"/api/v1/photos/{name}?side={side}").content))
        assert (image.format, image.size) == ("JPEG", size)
        assert image.getpixel((5, 5)) == pytest.approx((0xB0, 0x80, 0x70), abs=2)


def test_the_photo_route_gives_out_no_other_stored_file(app_state, viewer):
    name = app_state.store.put(b"<script>a rejected payload</script>")
    answer = viewer.get(f"/api/v1/photos/{name}")
    assert answer.status_code == 400
    assert "payload" not in answer.text


def test_a_decision_carries_the_callers_name_and_teaches(line, lane, operator):
    mismatch(line)

    answer = operator.post("/api/v1/decisions", json={"slab": "S-1", "variety": "Rosa Porriño"})

    assert answer.json()["stored"]
    assert (line["S-1"].status, line["S-1"].variety) == ("confirmed", "Rosa Porriño")
    last = line.client.trace("S-1").history[-1]
    assert (last.station, last.details["by"]) == ("office", "Night shift")
    assert "Rosa Porriño".encode() in line.redis.xrevrange("slabtrace:labelled")[0][1][b"data"]


def test_a_decision_outranks_a_label_from_a_clock_that_is_ahead(line, lane, operator):
    ahead = (datetime.now(UTC) + timedelta(seconds=55)).isoformat()
    line.send(message("label", 0, slab="S-1", variety="Grey", time=ahead))
    operator.post("/api/v1/decisions", json={"slab": "S-1", "variety": "Red"})
    assert (line["S-1"].status, line["S-1"].variety) == ("confirmed", "Red")


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({"slab": "nothing", "variety": "Red"}, 404),
        ({"slab": "S-1", "variety": " "}, 400),
        ({"slab": "S-1", "variety": "Red", "by": "somebody else"}, 400),
        ({"slab": "S-1", "variety": "x" * 100_000}, 413),
    ],
)
def test_a_bad_decision_changes_nothing(line, operator, body, status):
    mismatch(line)
    assert operator.post("/api/v1/decisions", json=body).status_code == status
    assert line["S-1"].status == "mismatch"


def test_every_write_route_refuses_a_viewer_other_sites_and_a_huge_body(viewer, operator):
    routes = [
        (prefix + route.path, route.endpoint)
        for package, prefix in ((pages, ""), (api, api.PREFIX))
        for _, router in routing.routers(package.__name__)
        for route in router.routes
        if "POST" in route.methods and route.path not in ("/signin", "/phone/start")
    ]
    read_only = {path for path, endpoint in routes if routing.is_open_to_viewers(endpoint)}
    assert read_only == {"/signout", "/identify", "/api/v1/identify", "/api/v1/barcodes"}
    for path, endpoint in routes:
        assert path in read_only or viewer.post(path).status_code == 403, path
        assert operator.post(path, headers={"sec-fetch-site": "cross-site"}).status_code == 403
        if (limit := routing.body_limit_of(endpoint)) <= limits.MAX_JSON_BYTES:
            assert operator.post(path, content=b" " * (limit + 1)).status_code == 413, path


def test_a_variety_that_the_plant_lacks_is_asked_about_first(line, lane, operator):
    mismatch(line)
    asked = {"slab": "S-1", "variety": "Gren", "new_variety": False}

    question = operator.post("/api/v1/decisions", json=asked)

    assert (question.status_code, line["S-1"].status) == (409, "mismatch")
    assert [choice["fields"] for choice in question.json()["choices"]] == [
        {"variety": "Green"},
        {"new_variety": True},
    ]


@pytest.mark.parametrize(
    "headers",
    [{}, {"origin": "null"}, {"origin": "http://127.0.0.1:1"}, {"sec-fetch-site": "same-site"}],
)
def test_a_session_writes_only_from_its_own_pages(app_state, stranger, headers):
    stranger.get(signin.link(app_state.plant))
    assert stranger.post("/api/v1/models/retraining", headers=headers).status_code == 403
    own = {"origin": app_state.servers.http_url}
    assert stranger.post("/api/v1/models/retraining", headers=own).status_code == 200


def test_a_body_with_no_length_is_cut_off_at_the_limit(operator):
    assert operator.post("/api/v1/decisions", content=iter([b" " * 20_000])).status_code == 413


def test_an_earlier_model_can_be_made_live_again(line, operator):
    first = line.client.health().model
    line.use_model(other_model())
    assert operator.post("/api/v1/models/live", json={"version": "nothing"}).status_code == 404

    operator.post("/api/v1/models/live", json={"version": first})

    assert [m["version"] for m in operator.get("/api/v1/models").json() if m["live"]] == [first]


def test_an_upload_is_identified_and_not_recorded(line, viewer):
    found = viewer.post("/api/v1/identify", files=spectra_file("Red", "Red")).json()
    assert (found["verdict"]["variety"], found["parent"]) == ("Red", None)
    assert found["lab"][1] > 5
    assert not list(line.client.records())


def test_spectra_of_different_stones_get_no_one_name(line, viewer):
    found = viewer.post("/api/v1/identify", files=spectra_file("Red", "Red", "Grey")).json()
    assert found["verdict"]["variety"] is None
    assert [one["variety"] for one in found["inputs"]] == ["Red", "Red", "Grey"]


@pytest.mark.parametrize(
    "upload", [("cut.jpg", b"\xff\xd8\xff\xe0"), ("notes.txt", b"hello"), ("x", b"")]
)
def test_a_bad_upload_is_refused_by_name(line, viewer, upload):
    answer = viewer.post("/api/v1/identify", files={"file": upload})
    assert answer.status_code == 400
    assert answer.json()["error"].startswith(upload[0])
