"""Spectra files in each format, made from known values."""

import io
from pathlib import Path

import numpy as np
import openpyxl

FIELD = Path(__file__).parents[1] / "field"
GRID = list(range(400, 701, 10))
ROSE = [round(0.25 + 0.005 * band, 4) for band in range(31)]
BLACK = [round(0.021 + 0.0001 * band, 4) for band in range(31)]


def percent(values):
    return [f"{100 * value:.2f}" for value in values]


def lines(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def plain_rows():
    return [["label", "specimen", *GRID], ["Rosa Porriño", "007", *ROSE], ["Negro", "N1", *BLACK]]


def workbook(*sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def spectramagic(*readings):
    """A CM-700d's list: each reading is a number, a name and 31 fractions."""
    header = ["", "Data Name", "Judgement", *(f"{nm}nm" for nm in range(360, 741, 10))]
    rows = [
        [f"{number:>6} ", name, "------", *percent(values[:1] * 4 + values + values[-1:] * 4)]
        for number, name, values in readings
    ]
    return lines([header, *rows], "\t")


QTX = f"""[STANDARD_DATA 0]
STD_NAME=Rose
STD_REFLPOINTS=31,
STD_REFLINTERVAL=10,
STD_REFLLOW=400,
STD_VIEWING=%R SAV SCE UV Inc
STD_R={",".join(percent(ROSE))},
[BATCH_DATA 0]
STD_NAME=Rose
BAT_NAME=Lot #5
BAT_REFLPOINTS=16
BAT_REFLINTERVAL=20
BAT_REFLLOW=400
BAT_R={",".join(percent(BLACK[:16:2]))},
{",".join(percent(BLACK[16::2]))}
"""

CGATS = f"""CGATS.17
ORIGINATOR "a test"  # a comment
BEGIN_DATA_FORMAT
SAMPLE_ID SAMPLE_NAME
{" ".join(f"SPECTRAL_NM{nm}" for nm in GRID)}
END_DATA_FORMAT
NUMBER_OF_SETS 2
BEGIN_DATA
1 "Rose one" {" ".join(percent(ROSE))}
2\tBlack one\t{chr(9).join(percent(BLACK))}
END_DATA
"""

CXF = f"""<?xml version="1.0" encoding="UTF-8"?>
<CxF xmlns="http://colorexchangeformat.com/CxF3-core"><Resources>
<ObjectCollection><Object Name="Rose" Id="o1"><ColorValues>
<ReflectanceSpectrum ColorSpecification="s">{" ".join(map(str, ROSE))}</ReflectanceSpectrum>
</ColorValues></Object></ObjectCollection>
<ColorSpecificationCollection><ColorSpecification Id="s"><MeasurementSpec>
<GeometryChoice><SphereGeometry>Specular_Included</SphereGeometry></GeometryChoice>
<WavelengthRange StartWL="400" Increment="10"/>
</MeasurementSpec></ColorSpecification></ColorSpecificationCollection>
</Resources></CxF>
"""


def training_table(varieties=("Grey", "Rose", "Green"), specimens=6, readings=3, seed=0):
    """Varieties that are easy to tell apart, as CSV."""
    random, x = np.random.default_rng(seed), np.linspace(0, 1, len(GRID))
    rows = [["label", "specimen", *GRID]]
    for number, variety in enumerate(varieties):
        for specimen in range(specimens):
            curve = (0.35 + 0.2 * np.sin(3 * x + 2 * number)) * random.normal(1, 0.02)
            for _ in range(readings):
                values = (curve + random.normal(0, 0.002, len(x))).round(4)
                rows.append([variety, f"{seed}-{specimen}", *values])
    return lines(rows)
