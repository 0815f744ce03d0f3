"""Files written after public exports and bug reports, and other files of the same kinds."""

import io

import openpyxl
import pytest

from slabtrace.errors import BadInput
from slabtrace_models.readers import NoSpectra, parse_spectra, read_spectra
from slabtrace_models.readers.tables import read_tables
from tests.support.spectra_files import CGATS, CXF, FIELD, GRID, QTX, lines, workbook

RAMP = [round(0.2 + 0.005 * band, 4) for band in range(31)]
PERCENT = [f"{100 * value:.2f}" for value in RAMP]
PAIRS = list(zip(GRID, PERCENT, strict=True))
OCEAN = ">>>>>Begin Processed Spectral Data<<<<<\n"
MIF = (FIELD / "colormaster.mif").read_text()


def read(content, **options):
    data = content.encode() if isinstance(content, str) else content
    return parse_spectra(data, "in/B-7.txt", **options)


def cgats(fields, *rows, keywords=""):
    form = f"BEGIN_DATA_FORMAT\n{' '.join(fields)}\nEND_DATA_FORMAT\n"
    return f"CGATS.17\n{keywords}{form}BEGIN_DATA\n{lines(rows, ' ')}END_DATA\n"


@pytest.mark.parametrize(
    ("file", "names", "specular"),
    [
        ("reference.csv", ["B-101"], None),
        ("nix-name-column.csv", ["B-101", "B-102"], None),
        ("id-shown-with-zeros.xlsx", ["003001"], None),
        ("qtx-leftover-values.qtx", ["B-101", "B-102"], "SCI"),
        ("qtx-short-block-names.qtx", ["B-101", "B-102"], "SCI"),
        ("two-columns-no-heading.txt", ["B-101"], None),
        ("avasoft-counts.txt", ["avasoft-counts"], None),
        ("avasoft-nul-padding.ttt", ["avasoft-nul-padding"], None),
        ("noisy-uv-end.csv", ["B-101"], None),
        ("cgats-nm-pct-pairs.txt", ["B-101", "B-102"], None),
        ("MXF-1.mxf", ["B-101"], None),
        ("SP-1.sp", ["1", "2"], None),
    ],
)
def test_a_field_file_gives_the_ramp(file, names, specular):
    found = [
        (s.name, s.specular, s.wavelengths_nm, s.reflectance) for s in read_spectra(FIELD / file)
    ]
    assert found == [(name, specular, GRID, RAMP) for name in names]


def test_mif_gives_both_modes_and_a_sample_never_takes_its_standards_name():
    sample = MIF[MIF.index("[MEASUREMENT]") :]
    sci, sce, *others = read(f"{MIF}[SAMPLE]\nLOT=B-102\n{sample}[SAMPLE]\n{sample}")
    assert (sci.name, sci.specular, sci.wavelengths_nm, sci.reflectance) == (
        "B-101",
        "SCI",
        GRID,
        RAMP,
    )
    assert (sce.specular, sce.reflectance) == ("SCE", pytest.approx([v - 0.04 for v in RAMP]))
    assert [one.name for one in others[::2]] == ["B-102", "spectrum 3"]


def test_full_width_letters_name_a_mode():
    assert read_spectra(FIELD / "fullwidth-sci.csv")[0].specular == "SCI"


@pytest.mark.parametrize("word", ["Total", "Summe", "TOPLAM:", "Итого", ""])
def test_a_row_of_totals_is_no_header(word):
    text = (FIELD / "total-row-over-200.csv").read_text().replace("Total", word)
    assert [one.name for one in read(text)] == ["B-101", "B-102", "B-103"]


PIXELS = [round(178 + 0.5 * n, 1) for n in range(1500)]
RAMPS = {
    "no heading at all": lines(PAIRS, " "),
    "falling wavelengths, decimal commas": lines(PAIRS[::-1], ";").replace(".", ","),
    "SpectraSuite": f"SpectraSuite Data File\nBoxcar: 0\n{OCEAN}"
    + lines(PAIRS, "\t")
    + ">>>>>End<<<<<\n",
    "Jaz": OCEAN + lines([list("WDRSP"), *([nm, 90, 9000, 800, v] for nm, v in PAIRS)], "\t"),
    "AvaSoft 7": lines(
        [["Wave", "Dark", "Ref", "Sample", "Transmittance"], ["[nm]", *["[counts]"] * 3, "[%]"]]
        + [[nm, 90, 9000, 800, value] for nm, value in PAIRS]
    ),
    "NaN at both ends": lines([["nm", "B-7"], [300, "NaN"], *PAIRS, [900, "-1.#IND"], [910, 5]]),
    "a row for each CGATS pair": cgats(
        ["SAMPLE_NAME", "SPECTRAL_NM", "SPECTRAL_PCT"], *(["B-7", *pair] for pair in PAIRS)
    ),
    "a CGATS grid in keywords": cgats(
        ["SAMPLE_NAME", *["SPECTRAL_DEC"] * 31],
        ["B-7", *RAMP],
        keywords="SPECTRAL_START_NM 400\nSPECTRAL_END_NM 700\n",
    ),
    "a name beside a counter": lines([["No", "ID", "Trial Name", *GRID], [1, 1, "B-7", *RAMP]]),
    "a column of remarks": lines([["nm", "B-7", "Notes"], *([*pair, "ok"] for pair in PAIRS)]),
    "a name kept as text": lines([["name", *GRID], ['="B-7"', *RAMP]]),
}


@pytest.mark.parametrize("content", RAMPS.values(), ids=RAMPS)
def test_another_file_of_these_kinds_gives_the_ramp(content):
    assert [(s.name, s.wavelengths_nm, s.reflectance) for s in read(content)] == [
        ("B-7", GRID, RAMP)
    ]


def test_a_fibre_spectrometers_noisy_ends_are_dropped_but_not_a_bad_value_between():
    values = {nm: -40 if nm in (250, 385, 880) else 30 for nm in PIXELS}
    grid = read(OCEAN + lines(values.items(), "\t"))[0].wavelengths_nm
    assert (grid[0], grid[-1]) == (385.5, 879.5)
    with pytest.raises(BadInput, match=r"-40 .* is no reflectance"):
        read(OCEAN + lines((values | {550: -40}).items(), "\t"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ((FIELD / "cgats-rgb-only.txt").read_bytes(), "holds no spectra"),
        ((FIELD / "table-rgb-only.csv").read_bytes(), "holds no spectra"),
        ("B-101,231,224,209\nB-102,41,43,40", "holds no spectra"),
        ("name,R,G,B\nB-101,931,824,709\nB-102,41,43,40", "holds no spectra"),
        ("name,long,wide,thick\nA,600,400,200\nB,60,40,20", "holds no spectra"),
        (lines([["No", "L"], *([n, 55.5] for n in range(400, 701))]), "holds no spectra"),
        ((FIELD / "list-without-header.txt").read_bytes(), "header is missing"),
        (workbook([["B-1", *RAMP]]), "header is missing"),
        (f'{{"reflectance": {RAMP}}}', "form that is not read|header is missing"),
        (f"<Spectrum>{' '.join(PERCENT)}</Spectrum>", "form that is not read"),
        ("##XYDATA=(X++(Y..Y))\n" + "400 0.2 0.3 0.4 0.5\n" * 8, "form that is not read"),
        (lines([["nm", "Absorbance"], *zip(GRID, RAMP, strict=True)]), "not reflectance"),
        (lines([["Wave", "Sample"], ["[nm]", "[counts]"], *PAIRS]), "not reflectance"),
        (f"XAxis mode: Pixels\n{OCEAN}" + lines(PAIRS), "not reflectance"),
    ],
    ids=range(14),
)
def test_a_file_that_gives_no_reflectance_is_told_why(content, cause):
    with pytest.raises(NoSpectra, match=cause):
        read(content)


EMPTY_OBJECT = "<Object Name='x'><ColorValues><ReflectanceSpectrum/></ColorValues></Object>"
TORN = (FIELD / "export-with-one-torn-row.csv").read_text()


@pytest.mark.parametrize(
    ("content", "good", "named"),
    [
        (TORN, ["H-1", "H-3", "H-4"], "row 3, .*'H-2'"),
        (TORN.replace("H-2,", 'H-2,"'), ["H-1", "H-3", "H-4"], "row 3: a quote is not closed"),
        (lines([["nm", "a", "b"], [400, 5, 5], [500, "x", 6], [600, 7, 7]]), ["b"], "column B 'a'"),
        (QTX.replace("25.50", "25,50"), ["Lot #5"], r"\(Rose\): STD_R has 32 values"),
        (CGATS.replace('"Rose one" 25.00', '"Rose one"'), ["Black one"], "row 9 .*Rose"),
        (MIF.replace("In 2.0000000e+01", "In"), ["B-101"], "line 8 .* has 30 values"),
        (
            CXF.replace("</Object>", f"</Object>{EMPTY_OBJECT}"),
            ["Rose"],
            "object 'x'",
        ),
        (
            workbook([["name", *GRID], ["a", *RAMP]], [[400, 400, 500, 600], [1, 2, 3, 4]]),
            ["a"],
            "sheet",
        ),
    ],
    ids=["row", "quote", "column", "qtx", "cgats", "mif", "cxf", "sheet"],
)
def test_a_bad_record_is_named_and_the_others_are_read(content, good, named):
    errors = []
    assert [one.name for one in read(content, on_bad_record=errors.append)] == good
    with pytest.raises(BadInput, match=named) as first:
        read(content)
    assert list(map(str, errors)) == [str(first.value)]


def test_a_torn_row_that_stands_alone_is_no_short_spectrum():
    head, _, torn, *_ = TORN.splitlines(keepends=True)
    with pytest.raises(BadInput, match="the value is missing"):
        read(head + torn)


def test_the_encoding_is_a_setting_and_never_a_guess(monkeypatch):
    table = lines([["name", *GRID], ["Muğla-Ş7", *RAMP]])
    with pytest.raises(BadInput, match=r"line 2 is not utf-8 .*--encoding"):
        read(table.encode("cp1254"))
    assert read(table.encode("cp1254"), encoding="cp1254")[0].name == "Muğla-Ş7"
    declared = CXF.replace("UTF-8", "windows-1254").replace("Rose", "Muğla-Ş7")
    assert read(declared.encode("cp1254"))[0].name == "Muğla-Ş7"
    monkeypatch.setenv("SLABTRACE_ENCODING", "cp1254")
    for saved_as in ("cp1254", "utf-8-sig", "utf-16"):
        assert read(table.encode(saved_as))[0].name == "Muğla-Ş7"
    with pytest.raises(BadInput, match="no text encoding"):
        read(table, encoding="turkish")


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (7, '"B-"000', "B-007"),
        (102107, "0000\\/00", "1021/07"),
        (1021.1, "0.00", "1021.10"),
        (3200, "#,##0", "3200"),
        (0.20513, "0.0", "0.20513"),
    ],
)
def test_a_cell_reads_as_it_shows_but_keeps_its_decimals(value, number_format, shown):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"], book.active["A1"].number_format = value, number_format
    book.save(file)
    assert read_tables(file.getvalue())[0].rows[0].cells == [shown]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (lines([["Slab", "Operator", *GRID], ["1021", "Max", *PERCENT]], ","), ["1021"]),
        (lines([["No", "Slab No.", *GRID], ["1", "B-1", *PERCENT]], ","), ["B-1"]),
        (lines([["nm", "A", "Mean", "StDev"], *([*p, p[1], "1.4"] for p in PAIRS)], ","), ["A"]),
        (lines([["Wavelength nm.", "R%"], *PAIRS], ","), ["B-7"]),
        (cgats(["SAMPLE_NAME", *(f"nm{nm}" for nm in GRID)], ["A", *PERCENT, "# wet"]), ["A"]),
    ],
    ids=["operator", "slab number", "columns of statistics", "symbol", "comment"],
)
def test_each_reading_and_nothing_else_is_read_under_its_own_name(text, names):
    spectra = read(text)
    assert [one.name for one in spectra] == names
    assert spectra[0].reflectance == pytest.approx(RAMP)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Absorbance\n" + lines([["Name", *GRID], ["A", *RAMP]], ","), "not reflectance"),
        ("##YUNITS=ABSORBANCE\n" + lines(PAIRS, ","), "not reflectance"),
        (lines([["nm", "Abs."], *PAIRS], ","), "not reflectance"),
        (lines([["Name", "Type", *GRID], ["A", "K/S", *PERCENT]], ","), "not reflectance"),
        (cgats([f"SPEC_{nm}" for nm in GRID], PERCENT, keywords="MEAS_TYPE EMISSION\n"), "light"),
        (lines([["nm", "%R"] * 2, *(pair * 2 for pair in PAIRS)], ","), "second column"),
        ("[BATCH_DATA 0]\nBAT_NAME=B\nBAT_REFLPOINTS=31\n", "has no BAT_R"),
    ],
    ids=["title", "units", "heading", "row", "lamp", "two grids", "no values"],
)
def test_what_only_resembles_a_reading_is_refused(text, cause):
    with pytest.raises(BadInput, match=cause):
        read(text)
