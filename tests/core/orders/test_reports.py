"""Reports of a plant on real Redis, against plain counts from its export."""

import csv
import io
import random
from datetime import date, timedelta

import pytest

from slabtrace.errors import BadInput
from slabtrace.reports import report
from slabtrace_app.exports import FORMATS
from tests.support.line import START, message, retraction
from tests.support.small_yard import block, ship

DAY = 24 * 60
FIRST = START.astimezone().date()


def day(number):
    return FIRST + timedelta(number)


def export(line):
    return list(csv.DictReader(io.StringIO(b"".join(FORMATS["csv"].write(line.client)).decode())))


def plain_count(rows):
    return len(rows), pytest.approx(sum(float(row["area_m2"] or 0) for row in rows))


def totals(line, name, *days):
    found = report(line.client, name, *days).totals
    return found["pieces"], found["area_m2"]


def days_work(rng, number, stock):
    """A new block, then one job on each of a few stones in stock."""
    minute = number * DAY
    yield from block(f"B{number}", [None] * 3, variety=rng.choice(["Grey", "Red"]), minute=minute)
    for row in rng.sample(stock, min(len(stock), 5)):
        id_, minute = row["id"], minute + 5
        half = [float(row["length_mm"]) * 0.45, float(row["width_mm"]), 20]
        slip = message("scrap", minute, slab=id_)
        yield from rng.choice(
            [
                [
                    message(
                        "cut",
                        minute,
                        slab=id_,
                        pieces=[f"{id_}.{number}{n}" for n in "ab"],
                        size_mm=half,
                    )
                ],
                [message("cut", minute, slab=id_, pieces=[f"{id_}.{number}", id_], size_mm=half)],
                ship([id_], "C", f"O-{number}", minute),
                [message("ship", minute, slab=id_), message("return", minute + 1, slab=id_)],
                [slip],
                [slip, retraction(slip, minute + 1)],
                [message("move", minute, slab=f"typo {id_}", location="Bay 1")],
            ]
        )


@pytest.mark.parametrize("seed", range(2))
def test_every_total_equals_a_plain_count_from_the_export(line, seed):
    rng, rows, evenings = random.Random(seed), [], []
    for number in range(12):
        line.send(*days_work(rng, number, [row for row in rows if row["stock"] == "True"]))
        rows = export(line)
        evenings.append(rows)
    shipped_before, known_before = set(), set()
    for number, rows in enumerate(evenings):
        stock = [row for row in rows if row["stock"] == "True"]
        assert totals(line, "stock", None, day(number)) == plain_count(stock), number
        shipped = [r for r in rows if r["state"] == "shipped" and r["id"] not in shipped_before]
        assert totals(line, "shipments", day(number), day(number)) == plain_count(shipped)
        new = [r for r in rows if r["id"] not in known_before and not r["id"].startswith("typo")]
        assert totals(line, "production", day(number), day(number)) == plain_count(new)
        shipped_before |= {row["id"] for row in shipped}
        known_before |= {row["id"] for row in new}
    assert totals(line, "stock", None, day(-1)) == (0, 0)
    assert totals(line, "ageing") == totals(line, "stock") == plain_count(stock)
    yields = report(line.client, "yield", day(0), day(11)).totals
    for state in ("in_stock", "shipped", "scrapped"):
        assert yields[f"{state}_m2"] == plain_count([r for r in rows if r["state"] == state])[1]
    assert yields["slab_m2"] == 12 * 15


def test_yield_and_waste_of_a_block(line):
    line.send(
        *block("A", [None] * 3),
        message("cut", 5, slab="A/1", pieces=["t1", "t2"], size_mm=[2000, 1000, 20]),
        message("scrap", 6, slab="t1"),
        message("ship", 7, slab="A/2"),
    )
    [row] = report(line.client, "yield", FIRST, FIRST).rows
    assert list(row.values()) == ["A", "Grey", 2, 3, 15, 7, 5, 2, 1, 80, 7.5]
    steps = [(r["step"], r["pieces"]) for r in report(line.client, "production", FIRST, FIRST).rows]
    assert steps == [("cut", 2), ("received", 1), ("sawn", 3)]


@pytest.mark.parametrize(("id_", "step"), [("import-1-0000001", "received"), ("saw-1", "sawn")])
def test_slabs_of_a_block_that_is_known_only_from_its_cut(line, id_, step):
    line.send(
        message("cut", 0, id=id_, slab="A", pieces=["A/1", "A/2"]),
        *(
            message("label", 1, slab=slab, variety="Grey", size_mm=[2500, 2000, 20])
            for slab in ("A/1", "A/2")
        ),
    )
    [made] = report(line.client, "production", FIRST, FIRST).rows
    assert (made["step"], made["pieces"], made["area_m2"]) == (step, 2, 10)
    [block_yield] = report(line.client, "yield", FIRST, FIRST).rows
    assert (block_yield["block"], block_yield["variety"]) == ("A", "Grey")


def test_a_slip_that_was_taken_back_dates_no_arrival(line):
    slip = message("label", 0, slab="S", variety="Red")
    line.send(slip, retraction(slip, 1), message("label", 3 * DAY, slab="S", variety="Grey"))
    assert totals(line, "stock", None, day(1)) == (0, 0)
    assert totals(line, "production", day(3), day(3)) == (1, 0)


def test_ageing_sorts_the_stock_by_its_arrival(line):
    today = (date.today() - FIRST).days
    line.send(*block("A", [None], minute=(today - 100) * DAY))
    line.send(*block("B", [None] * 2, minute=(today - 2) * DAY))
    rows = report(line.client, "ageing").rows
    assert [(r["age"], r["pieces"]) for r in rows] == [("Up to 30 days", 2), ("91 to 180 days", 1)]


def test_a_period_that_runs_backwards_is_refused(line):
    with pytest.raises(BadInput, match="after its end"):
        report(line.client, "shipments", day(1), day(0))
