import contextlib
import io
import zipfile

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slabtrace import limits
from slabtrace.errors import BadInput
from slabtrace.messages import check_curve
from slabtrace_models.readers import parse_spectra, read_spectra
from tests.support.spectra_files import (
    BLACK,
    CGATS,
    CXF,
    FIELD,
    GRID,
    QTX,
    ROSE,
    lines,
    plain_rows,
    spectramagic,
    workbook,
)

DULLER = [round(value - 0.02, 4) for value in ROSE]
LIST = spectramagic((1, "a", ROSE), (1, "a", DULLER), (2, "a", BLACK))


def held(text):
    spectra = parse_spectra(text.encode(), "f")
    return [(one.name, one.specular, one.wavelengths_nm, one.reflectance) for one in spectra]


def test_a_spectramagic_list_loses_its_padding_and_pairs_its_rows():
    assert held(LIST) == [
        ("a", "SCI", GRID, ROSE),
        ("a", "SCE", GRID, DULLER),
        ("a", None, GRID, BLACK),
    ]


def test_a_spectramagic_list_is_percent_even_when_all_is_black():
    assert held(spectramagic((1, "a", [0.008] * 30 + [0.009])))[0][3][0] == 0.008


def test_a_stated_mode_outranks_the_order_of_a_pair():
    text = ",Data Name,Target Name,400nm,500nm,600nm\n1,a,SCE,9,9,9\n1,a,SCI,8,8,8"
    assert [specular for _, specular, _, _ in held(text)] == ["SCE", "SCI"]


def test_dashes_at_the_ends_shorten_a_reading_and_dashes_throughout_are_none():
    text = "name,390,400,410,420\na,------,5,6,7\ntarget" + ",------" * 4
    assert held(text) == [("a", None, [400, 410, 420], [0.05, 0.06, 0.07])]


def test_each_qtx_block_has_its_own_grid():
    assert held(QTX) == [("Rose", "SCE", GRID, ROSE), ("Lot #5", None, GRID[::2], BLACK[::2])]


def test_cgats_names_may_be_quoted_or_between_tabs():
    assert held(CGATS) == [("Rose one", None, GRID, ROSE), ("Black one", None, GRID, BLACK)]


def test_cxf_takes_its_grid_and_mode_from_the_specification():
    assert held(CXF) == [("Rose", "SCI", GRID, ROSE)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (QTX.replace("POINTS=31", "POINTS=35"), "has 31 values, but STD_REFLPOINTS is 35"),
        (QTX.replace("BAT_REFLLOW=400", ""), r"\(Lot #5\), BAT_REFLLOW: the value is missing"),
        (QTX.replace("25.50", "x"), "value 2 of STD_R: 'x' is not a number"),
        (CGATS.removesuffix("END_DATA\n"), "cut short"),
        (CGATS.replace("SETS 2", "SETS 3"), "NUMBER_OF_SETS is 3"),
        (CGATS.replace('"Rose one"', "Rose one"), "row 9 does not have the 33 values"),
        (CXF[:-30], "broken XML"),
        (CXF.replace('Id="s"', 'Id="t"'), "no ColorSpecification"),
        (CXF.replace("<CxF", '<!DOCTYPE CxF [<!ENTITY a "aaaa">]><CxF'), "declares entities"),
        ("PK\x03\x04 and no more", "not a sound xlsx"),
    ],
    ids=lambda value: value[:12],
)
def test_a_damaged_export_is_refused_with_its_cause(text, cause):
    with pytest.raises(BadInput, match=cause):
        held(text)


def test_a_file_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(100 * limits.MAX_SPECTRA_FILE_BYTES)
    with pytest.raises(BadInput, match=r"big\.csv: the file is too large"):
        read_spectra(tmp_path / "big.csv")


def test_xml_with_too_many_tags_is_refused():
    with pytest.raises(BadInput, match="the XML is too large"):
        held("<a>" * (limits.MAX_XML_TAGS + 1))


@pytest.mark.parametrize(
    ("filler", "count"), [(b" ", limits.MAX_SPECTRA_FILE_BYTES), (b"<a/>", limits.MAX_XML_TAGS)]
)
def test_a_workbook_that_unpacks_past_a_limit_is_refused(filler, count):
    file = io.BytesIO(workbook(plain_rows()))
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/padding.xml", filler * count)
    with pytest.raises(BadInput, match="unpacks to"):
        parse_spectra(file.getvalue(), "f")


def test_a_small_workbook_of_vast_extent_is_refused():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active["XFD1"] = book.active["A1000000"] = 1
    book.save(file)
    with pytest.raises(BadInput, match="the table is too large"):
        parse_spectra(file.getvalue(), "f")


def test_a_missing_file_is_bad_input(tmp_path):
    with pytest.raises(BadInput, match="No such file"):
        read_spectra(tmp_path / "none.csv")


SOUND = [
    *(text.encode() for text in (LIST, QTX, CGATS, CXF, lines(plain_rows()))),
    lines([["nm", "a"], *zip(GRID, ROSE, strict=True)]).encode(),
    workbook(plain_rows()),
    *(path.read_bytes() for path in sorted(FIELD.glob("*.*")) if "photo" not in path.name),
]
DEBRIS = st.binary(max_size=4) | st.sampled_from(
    [b"", b",", b"\t", b"\n", b'"', b"------", b"1e999", b"=", b"%", b"<", b"nm", b"400", b" "]
)


@settings(derandomize=True, deadline=None, max_examples=400)
@given(
    st.sampled_from(range(len(SOUND))),
    st.lists(st.tuples(st.floats(0, 1), st.integers(0, 300), DEBRIS), min_size=1, max_size=4),
)
def test_a_mangled_file_gives_sound_spectra_or_bad_input(which, edits):
    data, spectra = SOUND[which], []
    for share, length, debris in edits:
        start = int(share * len(data))
        data = data[:start] + debris + data[start + length :]
    with contextlib.suppress(BadInput):
        spectra = parse_spectra(data, "f", on_bad_record=lambda _: None)
        assert spectra
    for spectrum in spectra:
        check_curve(spectrum.wavelengths_nm, spectrum.reflectance)
