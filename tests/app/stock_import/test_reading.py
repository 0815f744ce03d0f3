"""From a file's bytes to slabs."""

import io

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slabtrace.errors import BadInput
from slabtrace_app.stock_import.lengths import MM_PER_UNIT, length_mm
from slabtrace_app.stock_import.photos import match_photos
from slabtrace_app.stock_import.reading import ListOptions, read_sheets
from slabtrace_app.stock_import.stock_list import parse

HEADER = "Block,Slab,Variety,Length (mm),Width (mm),Thickness (mm),Finish,Bundle,Location,Grade"
CLEAN = f"""{HEADER}
B-1,B-1/01,Rosa Porriño,3000,1850,20,Polished,BD-1,Yard 3,A
B-1,B-1/02,Rosa Porriño,2950,1850,20,Polished,BD-1,Yard 3,B
,003001,Silver Grey,2400,1200,30,honed,,Bay 2,
"""
seeded = settings(max_examples=200, derandomize=True, deadline=None)


def read(text, **options):
    data = text if isinstance(text, bytes) else text.encode()
    (sheet,) = read_sheets(data, ListOptions(**options))
    return parse(sheet.columns, sheet.rows)


def stones(stock):
    assert stock.refused == []
    return [
        (
            s.id,
            s.block,
            s.variety,
            s.size_mm,
            s.finish,
            s.bundle,
            s.location,
            *s.attributes.values(),
        )
        for s in stock.slabs
    ]


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, text in sheets.items():
        sheet = book.create_sheet(name)
        for line in text.splitlines():
            sheet.append([int(c) if c.isdigit() else c or None for c in line.split(",")])
        for (cell,) in sheet.iter_rows(min_col=2, max_col=2):
            cell.number_format = "000000"
    book.save(file)
    return file.getvalue()


def test_a_clean_list():
    assert stones(read(CLEAN)) == [
        ("B-1/01", "B-1", "Rosa Porriño", (3000, 1850, 20), "polished", "BD-1", "Yard 3", "A"),
        ("B-1/02", "B-1", "Rosa Porriño", (2950, 1850, 20), "polished", "BD-1", "Yard 3", "B"),
        ("003001", None, "Silver Grey", (2400, 1200, 30), "honed", None, "Bay 2"),
    ]


SAVED_OTHERWISE = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "bom and crlf": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "capitals": CLEAN.replace(HEADER, HEADER.upper()),
    "title": "Slab\nStock at 4 January,,,\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,,,,,,,,\n\n"),
    "total": CLEAN + "Total,3,,,,,,,,\n",
    "header again": CLEAN.replace("\n,003001", f"\n{HEADER}\n,003001"),
    "dashes for nothing": CLEAN.replace("honed,,", "honed,-,"),
    "thousands": CLEAN.replace(",3000,1850", ',"3,000",1.850'),
    "slab numbers": CLEAN.replace("B-1/0", "0"),
    "xlsx": workbook(Notes="Ask the office", Stock=CLEAN),
    "spanish": CLEAN.replace(
        HEADER,
        "Nº de bloque,Tabla,Material,Largo mm,Ancho [mm],espesor_mm,Acabado,Paquete,Ubicación,Tipo",
    ),
    "german metres": """Blocknummer;Platten-ID;Sorte;Länge in m;Breite in m;Stärke in cm;Oberfläche;Paket;Lagerort;Güte
B-1;B-1/01;Rosa Porriño;3;1,85;2;Polished;BD-1;Yard 3;A
B-1;B-1/02;Rosa Porriño;2,950;1,85;2;Polished;BD-1;Yard 3;B
;003001;Silver Grey;2,4;1,2;3;honed;;Bay 2;""",  # noqa: E501
    "one size column": """Block,SlabID,Stone,Size (cm),Thickness,Finish,Bundle No.,Location,Grade
B-1,B-1/01,Rosa Porriño,300 x 185,2 cm,Polished,BD-1,Yard 3,A
B-1,B-1/02,Rosa Porriño,295×185,20mm,Polished,BD-1,,B
,003001,Silver Grey,240x120x3,,honed,,Bay 2,""",
}


@pytest.mark.parametrize("name", SAVED_OTHERWISE)
def test_the_list_saved_in_another_way_gives_the_same_slabs(name):
    assert stones(read(SAVED_OTHERWISE[name])) == stones(read(CLEAN))


def test_a_code_page_is_named_and_not_guessed():
    with pytest.raises(BadInput, match="encoding"):
        read(CLEAN.encode("cp1252"))
    assert stones(read(CLEAN.encode("cp1252"), encoding="cp1252")) == stones(read(CLEAN))


def test_a_missing_unit_is_asked_for():
    text = "Slab,Length,Width,Thickness\nS-1,118,72 1/2,3\n"
    with pytest.raises(BadInput, match="no unit is given for 'Length', 'Width', 'Thickness'"):
        read(text)
    with pytest.raises(BadInput, match="no unit is given for 'Thickness'"):
        read(text, units={"length": "in", "width": "in"})
    (slab,) = read(text, units={"": "in", "thickness": "cm"}).slabs
    assert slab.size_mm == (2997.2, 1841.5, 30)


def test_other_headings_are_mapped_by_the_user():
    text = "板号;石种;备注\nS-1;芝麻灰;好\n"
    with pytest.raises(BadInput, match="no column gives the slabs' IDs"):
        read(text)
    (slab,) = read(text, columns={"板号": "slab", "石种": "variety"}).slabs
    assert (slab.id, slab.variety, slab.attributes) == ("S-1", "芝麻灰", {"备注": "好"})


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("B-1,,Grey,3000,1850,20,,,,", "no slab ID"),
        ("B-1,B-1/01,Grey,3000,1850,20,,,,", "listed in row 2 already"),
        ("B-1,S,Grey,long,1850,20,,,,", "length 'long' is not a number"),
        ("B-1,S,Grey,-3000,1850,20,,,,", "length '-3000' is not a number"),
        ("B-1,S,Grey,3,1850,20,,,,", "length of 3 mm is not from 10"),
        ("B-1,S,Grey,3000,,20,,,,", "no width"),
        ("B-1,S,Grey,2,85,1,85,20,,,,A", "more cells than the header"),
        ("B-1,B-1,Grey,3000,1850,20,,,,", "both its slab and its block"),
        (f"B-1,S,Grey,3000,1850,20,,,,{'x' * 300}", "longer than"),
    ],
)
def test_a_bad_row_is_named_and_the_rest_are_read(row, reason):
    stock = read(f"{CLEAN}{row}\n")
    assert len(stock.slabs) == 3
    assert [(each.row, reason in each.reason) for each in stock.refused] == [(5, True)]


def test_a_slab_that_is_listed_apart_from_its_bundle_is_not_in_it():
    stock = read(CLEAN + "B-1,B-1/03,Rosa Porriño,3000,1850,20,,BD-1,Saw,\n")
    assert (stock.slabs[3].bundle, stock.slabs[3].location) == (None, "Saw")
    assert [note.row for note in stock.notes] == [5]


@seeded
@given(st.integers(10, 9000), st.sampled_from(["mm", "cm", "m"]), st.sampled_from([".,", ",."]))
def test_a_length_survives_any_unit_and_decimal_mark(mm, unit, marks):
    digits = {"mm": 0, "cm": 1, "m": 3}[unit]
    text = f"{mm / MM_PER_UNIT[unit]:,.{digits}f}".translate(str.maketrans(".,", marks))
    assert length_mm("length", text, unit) == length_mm("length", f"{text} {unit}", None) == mm


@seeded
@given(st.lists(st.lists(st.text("B-1/0,.x½\"' m", max_size=6), max_size=12), max_size=4))
def test_any_cells_give_slabs_or_a_reason(rows):
    lines = ["\t".join(cell.replace('"', "″") for cell in row) for row in rows]
    stock = read("\n".join([CLEAN.replace(",", "\t"), *lines]))
    filled = sum(any(cell.strip() for cell in row) for row in rows)
    assert len(stock.slabs) + len(stock.refused) == 3 + filled


@pytest.mark.parametrize(
    ("file", "slab"),
    [
        *((name, "B-1010/01") for name in ("B-1010_01.jpg", "b 1010-1.JPG", "B101001.heic")),
        *((name, "B-1010/01") for name in ("B-1010/01.jpg", "May/B-1010.01 back.png")),
        ("003001/IMG_5.jpg", "003001"),
        ("B-1010_01a.jpg", None),
        ("B-1010_01_2.jpg", None),
        ("B-1010_01.txt", None),
        ("7_a.jpg", None),
    ],
)
def test_a_photo_finds_its_slab_or_none(file, slab):
    (match,) = match_photos([file], ["B-1010/01", "B-1010/10", "003001", "7-a", "7/A"])
    assert (match.slab, match.problem is None) == (slab, slab is not None)
