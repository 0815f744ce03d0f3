"""The exports of a small plant on real Redis."""

import csv
import io
import json
import zipfile

from openpyxl import load_workbook

from slabtrace.stock import Stock
from slabtrace_app.exports import FORMATS
from tests.support.line import message, reading, retraction

ODD_IDS = ["<script>", "=1+1", "@SUM(A1)", "B-1021/07", 'a "b"#+;=2', "Rosa Porriño"]


def export(line, name):
    return b"".join(FORMATS[name].write(line.client)).decode()


def test_an_empty_plant_gives_whole_files(line):
    assert export(line, "jsonl") == ""
    assert list(csv.DictReader(io.StringIO(export(line, "csv")))) == []
    assert json.loads(export(line, "epcis"))["epcisBody"]["eventList"] == []


def test_csv_keeps_text_as_text_and_numbers_as_numbers(line):
    line.send(*(message("label", 0, slab=id_, variety="-Grey") for id_ in ODD_IDS))
    line.send(reading("B-1021/07", "Green", 1))
    rows = {row["id"]: row for row in csv.DictReader(io.StringIO(export(line, "csv")))}
    assert set(rows) == {"'=1+1", "'@SUM(A1)", "<script>", *ODD_IDS[3:]}
    assert {row["variety"] for row in rows.values()} == {"'-Grey"}
    assert float(rows["B-1021/07"]["a*"]) < 0
    assert [json.loads(row)["id"] for row in export(line, "jsonl").splitlines()] == sorted(ODD_IDS)


def test_xlsx_keeps_text_as_text_and_numbers_as_numbers(line):
    ids = [*ODD_IDS[:2], "00123", "1E5", "#N/A", "B_x2024_1"]
    line.send(*(message("label", 0, slab=i, variety="Grey", size_mm=[1000, 500, 20]) for i in ids))
    file = io.BytesIO(b"".join(FORMATS["xlsx"].write(line.client)))
    assert b"_x2024_" not in zipfile.ZipFile(file).read("xl/worksheets/sheet1.xml")
    book = load_workbook(file)
    header, *rows = book.active.rows
    assert [(row[0].value, row[0].data_type) for row in rows] == [(i, "s") for i in sorted(ids)]
    area = [cell.value for cell in header].index("area_m2")
    assert [row[area].value for row in rows] == [0.5] * len(ids)


def test_every_export_agrees_with_the_stock(line):
    labels = [message("label", 0, slab=s, variety="Grey", size_mm=[2000, 1000, 20]) for s in "ABCD"]
    line.send(*labels, retraction(labels[0], 1), message("ship", 2, slab="B"))
    line.send(message("cut", 3, slab="C", pieces=["C1", "C2"], size_mm=[900, 1000, 20]))
    amount = Stock(line.client).amount()
    assert (amount.pieces, amount.area_m2) == (3, 3.8)
    rows = csv.DictReader(io.StringIO(export(line, "csv")))
    assert [float(row["area_m2"]) for row in rows if row["stock"] == "True"] == [0.9, 0.9, 2]
    records = map(json.loads, export(line, "jsonl").splitlines())
    assert [record["area_m2"] for record in records if record["stock"]] == [0.9, 0.9, 2]
