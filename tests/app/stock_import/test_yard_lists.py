"""Stock lists with the habits of real yards: groups, subtotals, local numbering and mixed units."""

import io

import openpyxl
import pytest

from slabtrace.errors import BadInput
from slabtrace_app.stock_import.reading import ListOptions, read_sheets
from slabtrace_app.stock_import.stock_list import parse

HEADER = "Block,Slab,Variety,Length (mm),Width (mm),Thickness (mm),Bundle\n"
FIRST, SECOND = "B-1,S1,Grey,3000,1800,20,BD-1\n", "B-1,S2,Grey,3000,1800,20,BD-1\n"


def read(text, **options):
    (sheet,) = read_sheets(
        text if isinstance(text, bytes) else text.encode(), ListOptions(**options)
    )
    return parse(sheet.columns, sheet.rows)


def merged(text, *ranges):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for line in text.splitlines():
        book.active.append(line.split(","))
    for cells in ranges:
        book.active.merge_cells(cells)
    book.save(file)
    return file.getvalue()


UNITS_BELOW = HEADER.replace(" (mm)", "") + ",,,mm,(mm),mm,\n" + FIRST + SECOND
SAME = {
    "merged cells": merged(HEADER + FIRST + SECOND, "A2:A3", "C2:C3", "G2:G3"),
    "ditto marks": HEADER + FIRST + '"""",S2,〃,3000,1800,20,idem\n',
    "units below the headings": UNITS_BELOW,
    "units beside merged headings": merged(UNITS_BELOW, "A1:A2", "B1:B2"),
    "width and height": HEADER.replace("Width", "Height").replace("Length", "Width")
    + FIRST
    + SECOND,
    "height for thickness": HEADER.replace("Thickness", "Height") + FIRST + SECOND,
    "full-width brackets": HEADER.replace("(", "（").replace(")", "）") + FIRST + SECOND,
    "abbreviations": "Bloco,Chapa,Material,Comp. mm,Alt. mm,Esp. mm,Cavalete\n" + FIRST + SECOND,
    **{
        row: f"{HEADER}{FIRST}{row}\n{SECOND}"
        for row in (
            "B-1 Total,1",
            "Total,1,Grey",
            "B-1,Total,,3000",
            ",Gesamtsumme",
            HEADER.upper(),
        )
    },
}


@pytest.mark.parametrize("name", SAME)
def test_a_yard_s_habit_gives_the_same_slabs(name):
    stock = read(SAME[name])
    assert stock.refused == []
    assert [(s.id, s.block, s.variety, s.size_mm, s.bundle) for s in stock.slabs] == [
        (id, "B-1", "Grey", (3000, 1800, 20), "BD-1") for id in ("S1", "S2")
    ]


def test_a_value_that_starts_like_a_total_is_not_one():
    assert len(read("Block,Slab\nSUM-12,SUM-12/1\n").slabs) == 1
    assert len(read("Variety,Slab\nTotal White,S1\n").slabs) == 1


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        (",ROSA BETA", "unlike the other IDs"),
        (",2 slabs", "unlike the other IDs"),
        ("B-1,S2,#REF!", "lost its variety"),
        ("B-1,1.23457E+11,Grey", "lost its slab"),
        ("B-1,S2,Grey,20,3000,1800", "check the order"),
    ],
)
def test_a_row_that_is_no_slab_is_named(row, reason):
    stock = read(f"{HEADER}{FIRST}{row}\n,S3\n")
    assert [slab.id for slab in stock.slabs] == ["S1", "S3"]
    assert [(each.row, reason in each.reason) for each in stock.refused] == [(3, True)]


@pytest.mark.parametrize(
    ("text", "question"),
    [
        (HEADER + FIRST + HEADER.replace("mm", "cm") + SECOND, "row 3 is another header"),
        ("Slab,Variety,,Slab,Variety\nS1,Grey,,S2,Rosa\n", "two columns 'Slab'"),
        ("Lot,Slab\n55,1\n55,2\n56,1\n56,2\n56,3\n", "numbers repeat"),
        ("Slab,Material,Color\nS1,Granite,Rosa Beta\n", "whether 'Color' gives the variety"),
    ],
)
def test_a_list_that_would_be_misread_is_a_question(text, question):
    with pytest.raises(BadInput, match=question):
        read(text)


def test_the_user_s_answers_settle_the_variety_and_the_numbering():
    text = "Lot,Slab,Material,Color\n55,1,Granite,Rosa\n56,1,Granite,Grey\n"
    stock = read(text, columns={"Color": "variety", "Lot": "block"})
    assert [(s.id, s.variety) for s in stock.slabs] == [("55/1", "Rosa"), ("56/1", "Grey")]


def test_bundles_that_are_numbered_within_blocks_stay_apart():
    stock = read("Block,Bundle,Slab\nA,1,1\nA,2,3A\nB,1,3A\n")
    assert [(slab.id, slab.bundle) for slab in stock.slabs] == [
        ("A/1", "A/bundle-1"),
        ("A/3A", "A/bundle-2"),
        ("B/3A", "B/bundle-1"),
    ]
    assert [slab.bundle for slab in read("Block,Bundle,Slab\nA,1,1\nB,2,1\n").slabs] == ["1", "2"]


def test_inches_go_with_a_metric_thickness():
    assert read("Slab,Size (in)\nS1,118 x 72 x 3cm\n").slabs[0].size_mm == (2997.2, 1828.8, 30)


@pytest.mark.parametrize(
    ("size", "reason"), [("300x180x20mm", "may be in cm or in mm"), ("300x180x2x5", "three")]
)
def test_a_size_with_two_readings_is_named(size, reason):
    assert reason in read(f"Slab,Size (cm)\nS1,{size}\n").refused[0].reason


def test_a_thickness_alone_is_kept_as_an_attribute():
    assert read("Slab,Variety,Thk\nS1,Grey,2cm\n").slabs[0].attributes == {"Thk": "2cm"}


def test_a_row_for_several_slabs_is_named_and_an_area_is_not():
    assert [note.row for note in read("Slab,Qty\nS1,1\nS2,12\n").notes] == [3]
    assert read("Slab,Qty\nS1,55.25\nS2,56\n").notes == []
