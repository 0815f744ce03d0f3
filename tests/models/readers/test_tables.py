import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slabtrace.errors import BadInput
from slabtrace_models.readers import NoSpectra, Scale, parse_spectra
from tests.support.spectra_files import BLACK, GRID, ROSE, lines, percent, plain_rows, workbook

PLAIN = lines(plain_rows())
HEAD, FIRST, SECOND = PLAIN.splitlines(keepends=True)


def read(content, scale=None):
    return parse_spectra(content.encode() if isinstance(content, str) else content, "f", scale)


def headed(pattern):
    return lines([["Variety ", " SPECIMEN", *map(pattern.format, GRID)]]) + FIRST + SECOND


def of_values(*rows):
    return lines([GRID[: len(rows[0])], *rows])


SAVED = {
    "tabs": lines(plain_rows(), "\t"),
    "semicolons and decimal commas": "sep=;\n" + lines(plain_rows(), ";").replace(".", ","),
    "quoted decimal commas": lines(
        [f'"{cell}"'.replace(".", ",") for cell in row] for row in plain_rows()
    ),
    "percent": lines([plain_rows()[0], *(r[:2] + percent(r[2:]) for r in plain_rows()[1:])]),
    "title rows": "Granite, 2024, 2025\n\nOperator,Ana\n" + PLAIN,
    "footer, total and blank rows": PLAIN + ",,\n" + lines([["Total", "", *[9] * 31]]) + "End\n",
    "repeated header": HEAD + FIRST + HEAD + SECOND,
    "trailing separators": PLAIN.replace("\n", ",\n"),
    "padded cells": PLAIN.replace(",", " ,\u00a0"),
    "columns reversed": lines(row[::-1] for row in plain_rows()),
    "old Mac lines": PLAIN.replace("\n", "\r"),
    "workbook": workbook([["notes"]], [["Title"], [], *plain_rows()]),
    **{code: PLAIN.replace("\n", "\r\n").encode(code) for code in ("utf-8-sig", "utf-16")},
    **{form: headed(form) for form in ("{}nm", "{} nm", "R{}", "X{}", "{}.0", "{:e}", "R_{} (nm)")},
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_table_reads_the_same_however_it_was_saved(content):
    assert [(s.label, s.specimen, s.wavelengths_nm, s.reflectance) for s in read(content)] == [
        ("Rosa Porriño", "007", GRID, ROSE),
        ("Negro", "N1", GRID, BLACK),
    ]


@pytest.mark.parametrize("form", ["{}", "R{}", "{} nm", "SPECTRAL_NM_{}"])
@pytest.mark.parametrize(
    ("nm", "typo"),
    [
        (nm, typo.format(nm // 100))
        for nm in (400, 500, 700)
        for typo in ("{}O0", "{}0", "{} 00", "{}p0", "{}00m", "q{}00", "{}000")
    ],
)
def test_a_typo_in_a_wavelengths_heading_is_refused_by_name(form, nm, typo):
    with pytest.raises(BadInput, match=f"row 1, column .* '{form.format(typo)}': the heading is"):
        read(headed(form).replace(form.format(nm), form.format(typo), 1))


@pytest.mark.parametrize("lost", ["", "#REF!", "Unnamed: 2", "Column3", "NaN"])
def test_a_first_band_that_lost_its_heading_is_refused(lost):
    with pytest.raises(BadInput, match=r"row 1, column C.*: the heading is no wavelength"):
        read(PLAIN.replace("400", lost, 1))


@pytest.mark.parametrize("title", ["L*", "b*(D65)", "dE00", "X10", "60°", "Gloss 60", "R2"])
def test_other_numbers_may_stand_beside_the_bands(title):
    rows = [[title, *GRID, title], [0.31, *ROSE, 0.31]]
    assert read(lines(rows))[0].reflectance == ROSE


@pytest.mark.parametrize(
    "words", [("included", "Excluded"), ("SPIN", "SPEX"), ("Specular included", "excl.")]
)
def test_the_specular_mode_may_be_spelt_out(words):
    rows = [["Specular", *GRID], *([word, *ROSE] for word in words)]
    assert [spectrum.specular for spectrum in read(lines(rows))] == ["SCI", "SCE"]


def test_left_of_the_wavelengths_may_stand_row_numbers_but_no_spectrum():
    def with_first(column):
        return read(lines([["A", "nm", "B"], *zip(column, GRID, BLACK, strict=True)]))

    assert [spectrum.name for spectrum in with_first(range(len(GRID)))] == ["B"]
    with pytest.raises(BadInput, match="column A 'A': spectra go to the right"):
        with_first(ROSE)


def test_numbered_rows_need_no_heading():
    assert read(lines([["", *GRID], [0, *ROSE], [1, *BLACK]]))[1].reflectance == BLACK


@pytest.mark.parametrize("bands", [5, 30])
def test_a_table_above_a_wider_one_is_not_taken_for_title_rows(bands):
    with pytest.raises(BadInput, match="row 3 is another header than row 1"):
        read(lines([GRID[:bands], ROSE[:bands], GRID, BLACK]))


def test_spectra_may_run_down_columns():
    rows = [
        ["Wavelength (nm)", "1031", "1032", "1033 SCE"],
        *zip(GRID, ROSE, BLACK, ROSE, strict=True),
    ]
    assert [(s.name, s.reflectance, s.specular) for s in read(lines(rows))] == [
        ("1031", ROSE, None),
        ("1032", BLACK, None),
        ("1033 SCE", ROSE, "SCE"),
    ]


def test_the_state_of_the_face_is_read():
    (one,) = read("name,Finish,wet,specular,400,500,600\na,Honed,Yes,sce,.1,.2,.3")
    assert (one.name, one.finish, one.wet, one.specular) == ("a", "honed", True, "SCE")


@pytest.mark.parametrize("cell", ["", "n/a", "NaN", "inf", "------", "#DIV/0!", "1_0", "45", "-3"])
@pytest.mark.parametrize("save", [lines, workbook])
def test_a_bad_cell_is_named_by_row_and_column(cell, save):
    rows = plain_rows()
    rows[2][3] = cell
    with pytest.raises(BadInput, match="row 4, column D '410'"):
        read(save([["Title"], *rows]))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (PLAIN.replace("410", "400", 1), "400 nm stands twice"),
        (PLAIN.replace("410", "41O", 1), "'41O': the heading is no wavelength"),
        (PLAIN.replace("700", "7OO", 1), "'7OO': the heading is no wavelength"),
        (PLAIN.replace("N1", "N,1"), "row 3 has 34 cells"),
        (PLAIN.replace("007", '"007'), "row 2: a quote is not closed"),
        (PLAIN.replace("Negro", '"Negro'), "row 3: its values are not in the header's columns"),
        (HEAD + FIRST + SECOND.replace(",", ";"), "row 3: its values are not in"),
        (PLAIN[:-40], "row 3, column .* the value is missing"),
        (PLAIN.replace("specimen", "label"), "two columns named 'label'"),
        ("nm,R\n400,.1\n410,.1\n420,.1\n400,.2", "row 5, column A 'nm': '400' stands twice"),
        ("nm,301,302,303\n400,1,1,1\n410,1,1,1\n420,1,1,1", "in this row or in column A"),
        ("wet,400,500,600\ndamp,.1,.2,.3", "neither yes nor no"),
    ],
)
def test_a_broken_table_is_refused_with_its_cause(content, cause):
    with pytest.raises(BadInput, match=cause):
        read(content)


@pytest.mark.parametrize("content", ["", HEAD, "\tData Name\tL*\n336\ta\t5\n337\tb\t5\n338\tc\t6"])
def test_a_file_without_spectra_says_so(content):
    with pytest.raises(NoSpectra, match=r"holds no spectra|is empty"):
        read(content)


@pytest.mark.parametrize(
    ("content", "first"),
    [
        (of_values(percent(BLACK)), 0.021),
        (of_values([0.9, 1.16, 1.1]), 0.9),
        (of_values([0.8, 0.9, 0.9], [60, 70, 80]), 0.008),
        (of_values(["0.8%", "0.9%", "0.9%"]), 0.008),
        ("Reflectance (%)\n" + of_values([0.8, 0.9, 0.9]), 0.008),
        ("400 (%),500 (%),600 (%)\n0.8,0.9,0.9", 0.008),
    ],
)
def test_the_scale_is_decided_for_the_whole_table(content, first):
    assert read(content)[0].reflectance[0] == first


@pytest.mark.parametrize(
    "content",
    [
        of_values([1.3, 1.5, 1.6]),
        of_values([0.2, 0.25, 0.3], [20, 25, 30]),
        "Reflectance (%)\n" + of_values([0.2, 0.25, 0.3]),
    ],
)
def test_an_ambiguous_scale_is_refused_until_it_is_given(content):
    with pytest.raises(BadInput, match=r"ambiguous.*--scale"):
        read(content)
    assert read(content, Scale.PERCENT)[0].reflectance[0] in (0.013, 0.002)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.lists(st.integers(201, 11600), min_size=4, max_size=4), min_size=1, max_size=4),
    st.sampled_from(["\t", ";", ",", "|", " "]),
)
def test_percent_and_fractions_give_the_same_values(rows, separator):
    def saved(divisor):
        return lines([GRID[:4], *([value / divisor for value in row] for row in rows)], separator)

    assert read(saved(100)) == read(saved(10_000))
