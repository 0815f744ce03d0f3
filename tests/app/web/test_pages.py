"""Each page as a server sends it, empty and full."""

import io
import re
from datetime import UTC, datetime

import msgspec
import segno

from slabtrace.config.catalogue import Variety
from slabtrace.learning import DoubtedLabel, HoldoutMetrics, ModelOrigin, Retraining
from slabtrace.messages import Status
from slabtrace.storage import keys
from slabtrace_app.cli import formatting
from slabtrace_app.web.rendering import error_percent, percent
from slabtrace_stream.pipeline import model_registry
from tests.app.web.serving import other_model
from tests.support import stones
from tests.support.line import message, reading

PAGES = [
    *("/", "/alerts", "/rejected", "/stage?name=saw", "/review", "/identify", "/models"),
    *("/connect", "/labels", "/search?q=s", "/stock", "/stock?by=piece", "/stock?by=location"),
    *("/stock?by=crate", "/stock?crate=C", "/stock?variety=&location=&start=900"),
]


def words(answer):
    assert answer.status_code == 200
    return " ".join(re.sub("<[^>]*>", " ", answer.text).split())


def test_each_page_of_an_empty_plant_shows(viewer):
    assert [path for path in PAGES if viewer.get(path).status_code != 200] == []
    assert viewer.get("/slab?id=S").status_code == viewer.get("/crate?id=C").status_code == 404


def test_each_page_of_a_full_plant_shows_and_only_an_operator_gets_buttons(line, viewer, operator):
    line.send(
        message("label", 0, slab="S", colour_code="red-white", stage="saw"),
        *(message("label", 1, slab="S", variety="Grey", by="QA"), reading("S", "Red", 2, wet=True)),
        reading("S", "Red", 2),
        message("cut", 3, slab="S", pieces=["P", "Q", "R"], size_mm=[600, 300, 20]),
        message("pack", 4, container="C", slabs=["P", "Q", "R"]),
        message("unpack", 5, container="C", slabs=["Q"]),
        *(message("ship", 6, slab="Q", order=17), message("scrap", 6, slab="R")),
        message("label", 7),
    )
    for path in (
        *PAGES,
        "/slab?id=S",
        "/slab?id=Q",
        "/crate?id=C",
        "/shades?id=S",
        "/labels?inside=C",
    ):
        assert operator.get(path).status_code == 200, path
        assert "data-post" not in viewer.get(path).text, path
    assert "The variety Grey has 1 piece in stock" in words(viewer.get("/search?q=Grey"))
    assert "Shipped, order 17" in words(viewer.get("/slab?id=Q"))
    assert "P Variety not settled" in words(viewer.get("/labels?pieces_of=S"))
    assert "missing required field" in words(viewer.get("/rejected"))


def test_a_mismatch_is_drawn_against_the_bands_of_other_slabs(line, viewer):
    for stone in ("Grey", "Red"):
        for slab in (f"{stone} {n}" for n in range(3)):
            line.send(message("label", 0, slab=slab, variety=stone), reading(slab, stone, 1))
    for slab in ("S", "another mismatch"):
        line.send(message("label", 0, slab=slab, variety="Grey"), reading(slab, "Red", 1))

    shown = words(viewer.get("/slab?id=S"))

    assert "Grey: middle 90% of 3 other stones Red: middle 90% of 3 other stones" in shown


def test_stations_show_their_health_and_backlog(app_state, empty_line, viewer):
    app_state.plant.stages_file.write_text('{"saw": "sawing", "gate": "shipping"}')
    now, redis = datetime.now(UTC), app_state.client.redis
    status = Status(time=now, backlog=1200, backlog_age_s=4000, warnings=["the disk is full"])
    killed = Status(time=datetime(2026, 1, 5, 8, tzinfo=UTC), instance="1")
    for name, each in {"saw": status, "polisher": killed}.items():
        redis.hset(keys.STATIONS, name, msgspec.json.encode(each))
    empty_line.send(message("label", 0))

    shown = words(viewer.get("/"))

    assert "1,200 waiting, oldest 1 h · 1 rejected The disk is full" in shown
    assert "polisher Silent since 2026-01-05 08:00 UTC · backlog unknown Silent" in shown
    assert "gate Never heard" in shown
    assert "missing required field" in words(viewer.get("/rejected?station=saw"))
    assert "Nothing was rejected" in words(viewer.get("/rejected?station=polisher"))


def test_a_doubted_label_waits_for_review_until_it_is_decided(line, operator):
    line.send(message("label", 0, slab="S", variety="Grey"), reading("S", "Grey", 1))
    doubt = DoubtedLabel(
        slab="S", variety="Grey", resembles="Red", doubted=1, measurements=1, left_out=True
    )
    line.redis.hset(keys.LEARNING, "doubts", msgspec.json.encode([doubt]))
    assert re.search(
        "Review 1 .* Doubted label .* Confirm Grey Correct to Red", words(operator.get("/review"))
    )

    assert "Its label is doubted" in words(operator.get("/slab?id=S"))

    line.send(message("decide", 2, slab="S", variety="Grey", by="QA"))

    assert "Its label is doubted" not in words(operator.get("/slab?id=S"))
    assert "Nothing to review" in words(operator.get("/review"))


def test_a_trained_model_shows_its_held_out_scores(line, viewer):
    now = datetime.now(UTC)
    marks = HoldoutMetrics(
        **{"slabs": 40, "blocks": 9, "accuracy": 0.925, "identified": 0.8, "wrong": 0.025},
        varieties=["Grey", "Red"],
        confusion=[[19, 1], [2, 18]],
    )
    retraining = Retraining(time=now, reason="it is better", marks=marks)
    origin = ModelOrigin(added=now, origin="trained", retraining=retraining)
    version = model_registry.register(line.redis, line.store, other_model(), origin)

    shown = words(viewer.get("/models", params={"version": version}))

    assert "Whole slabs 40 92.5% 80.0% 2.5%" in shown
    assert "Grey 19 1 Red 2 18" in shown


def test_a_photo_of_a_label_opens_the_slab(empty_line, viewer):
    empty_line.send(message("label", 0, slab="Rosa Porriño/7", variety="Grey"))
    label = io.BytesIO()
    segno.make_qr("Rosa Porriño/7", encoding="utf-8").save(label, kind="png", scale=8)

    found = viewer.post("/api/v1/barcodes", files={"file": label.getvalue()}).json()
    blank = viewer.post("/api/v1/barcodes", files={"file": stones.shoot(stones.stone(1))})

    opened = viewer.get("/search", params={"q": found["text"]}, follow_redirects=True)
    assert opened.url.params["id"] == "Rosa Porriño/7"
    assert "no label could be read" in blank.json()["error"]


def test_rounding_flatters_no_model():
    assert (percent(0.99999), percent(0.58), error_percent(0.00001)) == ("99.9%", "58.0%", "0.1%")


def test_search_finds_a_variety_or_location_by_any_word_in_any_case_and_accents(empty_line, viewer):
    empty_line.send(message("label", 0, slab="S", variety="Rosa Porriño"))
    empty_line.send(message("move", 1, slab="S", location="North yard"))

    for typed in ("rosa", "PORRINO", " Rosa  porr"):
        found = words(viewer.get("/search", params={"q": typed}))
        assert "The variety Rosa Porriño has 1 piece" in found, typed
    assert "The location North yard has 1 piece" in words(viewer.get("/search?q=yard"))
    assert "Nothing has such an ID" in words(viewer.get("/search?q=osan"))


def test_a_mismatch_is_shown_beside_confirmed_pieces_of_both_varieties(line, viewer):
    line.send(message("label", 0, slab="S", variety="Grey"), reading("S", "Red", 1))
    line.send(message("label", 0, slab="never measured", variety="Grey"))
    line.send(message("label", 0, slab="red", variety="Red"), reading("red", "Red", 1))
    assert "Grey in stock" not in words(viewer.get("/review"))

    line.send(message("label", 0, slab="grey", variety="Grey"), reading("grey", "Grey", 1))

    for path in ("/review", "/slab?id=S"):
        assert "Grey in stock Red in stock" in words(viewer.get(path))
        assert re.findall(r'id=(\w+)"><span class="face', viewer.get(path).text) == ["grey", "red"]


def test_the_live_models_varieties_are_offered_though_none_is_in_stock(line, operator):
    assert '<option value="Green">' in operator.get("/review").text


def test_an_unknown_stone_gets_no_percentages(line, viewer):
    line.send(reading("S", "Stranger", 0))
    assert line["S"].status == "unknown"

    for path in ("/review", "/slab?id=S"):
        assert "The nearest, but no match" in words(viewer.get(path))
        assert 'class="ranking"' not in viewer.get(path).text
    assert "%" not in formatting.record(line["S"])

    line.send(message("decide", 1, slab="S", variety="Blue", by="QA"))

    decided = words(viewer.get("/slab?id=S"))
    assert 'class="ranking"' not in viewer.get("/slab?id=S").text
    assert "A person settled its variety" in decided


def test_one_wrong_code_is_one_alert_and_one_case(line, viewer):
    line.send(
        *(message("label", 0, slab="S", variety="Grey"), reading("S", "Red", 1)),
        message("cut", 2, slab="S", pieces=["P", "Q", "own"]),
        *(reading("P", "Red", 3), message("label", 3, slab="own", variety="Grey")),
        message("pack", 4, container="<C>", slabs=["P"]),
        message("ship", 5, slab="Q"),
    )

    for path in ("/", "/alerts"):
        assert viewer.get(path).text.count('class="row"') == 2
        assert re.search("Also 2 pieces of it: Shipped; &lt;C&gt;", words(viewer.get(path)))
    review = viewer.get("/review")
    assert sorted(re.findall('class="case" aria-label="(.*)"', review.text)) == ["S", "own"]
    assert "Its answer also settles P ." in words(review)


def test_the_stock_says_how_much_of_a_variety_is_a_mismatch(app_state, line, viewer):
    line.send(
        *(message("label", 0, slab=slab, variety="Grey") for slab in ("S", "sound")),
        *(reading("S", "Red", 1), message("cut", 2, slab="S", pieces=["P", "Q", "gone"])),
        *(message("move", 3, slab="P", location="Bay"), message("ship", 3, slab="gone")),
    )
    app_state.mismatches.refresh()

    assert "Grey 3 pieces no size 2 mismatches among them" in words(viewer.get("/stock"))
    assert "1 mismatch among them" in words(viewer.get("/stock?location=Bay"))


def test_an_area_that_is_a_lower_bound_is_never_rounded_up(empty_line, viewer):
    empty_line.send(message("label", 0, slab="S", variety="Grey", size_mm=[1000, 260, 20]))
    assert "0.3 m² in stock" in words(viewer.get("/"))

    empty_line.send(message("label", 0, slab="no size", variety="Grey"))

    assert "≥ 0.2 m² in stock" in words(viewer.get("/"))
    assert "2 pieces ≥ 0.2 m²" in words(viewer.get("/stock"))


def test_search_finds_any_part_of_an_id_an_order_a_customer_and_an_alias(empty_line, viewer):
    empty_line.pipeline.ledger.use_catalogue([Variety(name="Rosa Porriño", aliases=["Pink Spain"])])
    empty_line.send(
        *(message("label", 0, slab=id_, variety="Rosa Porriño") for id_ in ("B-1021/07", "1021-A")),
        message("pack", 1, container="Çrate-10215", slabs=["1021-A"]),
        message("order", 2, order="SO-1021", customer="Müller Bau"),
    )

    hits = viewer.get("/api/v1/search?q=1021").json()

    assert {kind: [each["id"] for each in found] for kind, found in hits.items()} == {
        "slabs": ["1021-A", "B-1021/07"],
        "containers": ["Çrate-10215"],
        "orders": ["SO-1021"],
    }
    assert "SO-1021 Müller Bau" in words(viewer.get("/search?q=muller"))
    assert "B-1021/07" in words(viewer.get("/search?q=pink spain"))
    by_variety = viewer.get("/api/v1/search?q=rosa porrino").json()["slabs"]
    assert {each["id"] for each in by_variety} == {"1021-A", "B-1021/07"}
    assert viewer.get("/search?q=SO-1021").headers["location"] == "/order?id=SO-1021"


def test_an_emptied_last_page_of_the_queue_shows_what_still_waits(line, viewer):
    line.send(message("label", 0, slab="S", variety="Grey"), reading("S", "Red", 1))
    assert "Declared Grey" in words(viewer.get("/review?start=24"))


def test_labels_are_in_natural_order_and_a_hold_leaves_the_variety(empty_line, viewer):
    empty_line.send(
        message("label", 0, slab="S", variety="Grey"),
        message("cut", 1, slab="S", pieces=["S.1", "S.10", "S.2"]),
        message("hold", 2, slab="S", by="QA"),
        message("pack", 3, container="C", slabs=["S.1", "S.10", "S.2"]),
    )
    for query in ("pieces_of=S", "inside=C"):
        assert "S.1 Grey S.2 Grey S.10 Grey" in words(viewer.get(f"/labels?{query}"))


def test_a_slabs_page_says_what_is_inherited_reserved_and_described(line, viewer):
    line.send(
        *(message("label", 0, slab="S", variety="Grey"), reading("S", "Grey", 1)),
        message("cut", 2, slab="S", pieces=["P"], size_mm=[1000, 500, 20]),
        message("describe", 3, slab="P", attributes={"grade": "First"}),
        message("reserve", 4, order="O-1", slabs=["P"]),
    )

    shown = words(viewer.get("/slab?id=P"))

    for text in ("Inherited from", "0.50 m²", "Grade First", "Reserved For order O-1"):
        assert text in shown
    assert "Inherited from" not in words(viewer.get("/slab?id=S"))
