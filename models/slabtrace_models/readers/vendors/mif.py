"""Reads X-Rite Color Master's MIF: sections, with a line of percent values for each geometry."""

import re

from slabtrace.errors import BadInput
from slabtrace_models.readers import cells
from slabtrace_models.readers.context import ReadContext, Scale
from slabtrace_models.readers.scale import as_fractions
from slabtrace_models.readers.spectrum import NamedSpectrum, RawSpectrum

MARK = re.compile(r"^[ \t]*ANGL[ \t]*=", re.MULTILINE | re.IGNORECASE)

# The format states no grid.
_GRID_NM = [float(nm) for nm in range(400, 701, 10)]
_STONE_SECTION = re.compile(r"\[\s*(STANDARD|SAMPLE|TRIAL|BATCH)[\s\d]*\]", re.IGNORECASE)


def parse(text: str, context: ReadContext) -> list[NamedSpectrum]:
    """A sample never takes its standard's name, which may be another slab's."""
    found = []
    names: dict[str, str] = {}
    stones, describes_stone = 0, False
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        key, _, value = line.partition("=")
        key = key.strip().upper()
        if line.startswith("["):
            if describes_stone := bool(_STONE_SECTION.match(line)):
                names, stones = {}, stones + 1
        elif key == "ANGL":
            with context.record():
                name = cells.text(names.get("NAME") or names.get("LOT", ""), f"line {number}")
                found.append(_spectrum(name or f"spectrum {stones}", value, number))
        elif describes_stone:
            names[key] = value.strip()
    return as_fractions(found, context, Scale.PERCENT)


def _spectrum(name: str, line: str, number: int) -> RawSpectrum:
    def locate(band: int) -> str:
        return f"line {number} ({name}), value {band + 1}"

    geometry, *texts = line.split() or [""]
    if len(texts) != len(_GRID_NM):
        raise BadInput(
            f"line {number} ({name}) has {len(texts)} values. MIF states no wavelengths, so only "
            f"its usual {len(_GRID_NM)} values, from 400 to 700 nm, are read"
        )
    values, specular = cells.numbers(texts, locate), cells.specular_column(geometry)
    return RawSpectrum(NamedSpectrum(name, list(_GRID_NM), values, specular), locate)
