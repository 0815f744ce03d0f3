"""Datacolor QTX: INI-like blocks, each a standard or a batch with a grid of its own."""

import re

from slabtrace.errors import BadInput
from slabtrace_models.readers import cells
from slabtrace_models.readers.scale import Scale, as_fractions
from slabtrace_models.readers.spectrum import NamedSpectrum, RawSpectrum

BLOCK = re.compile(r"^[ \t]*\[(STANDARD|BATCH)_DATA[ \d]*\]", re.MULTILINE | re.IGNORECASE)


def parse(text: str, scale: Scale | None) -> list[NamedSpectrum]:
    found = []
    _, *parts = BLOCK.split(text)
    for n, (kind, block) in enumerate(zip(parts[::2], parts[1::2], strict=True), 1):
        prefix = "STD_" if kind.upper() == "STANDARD" else "BAT_"
        entries = _entries(block)
        if entries.get(f"{prefix}R"):
            found.append(_spectrum(entries, prefix, n))
    return as_fractions(found, scale, Scale.PERCENT)


def _entries(block: str) -> dict[str, str]:
    """A line without `=` continues the entry before it. Trailing commas come and go."""
    lines: dict[str, list[str]] = {}
    current: list[str] = []
    for line in map(str.strip, block.split("\n")):
        key, equals, value = line.partition("=")
        if line.startswith((";", "#")):
            continue
        if equals:
            current = lines[cells.clean(key).upper()] = [value]
        elif line:
            current.append(line)
    return {key: ",".join(part.strip().rstrip(",") for part in lines[key]) for key in lines}


def _spectrum(entries: dict[str, str], prefix: str, n: int) -> RawSpectrum:
    name = cells.text(entries.get(f"{prefix}NAME", ""), f"{prefix}NAME") or f"spectrum {n}"
    where = f"block {n} ({name})"

    def locate(band: int) -> str:
        return f"{where}, value {band + 1} of {prefix}R"

    keys = [f"{prefix}REFL{key}" for key in ("LOW", "INTERVAL", "POINTS")]
    low, step, points = cells.numbers(
        [entries.get(key, "") for key in keys], lambda index: f"{where}, {keys[index]}"
    )
    values = cells.numbers(entries[f"{prefix}R"].split(","), locate)
    if len(values) != points:
        raise BadInput(f"{where}: {prefix}R has {len(values)} values, but {keys[2]} is {points:g}")
    wavelengths_nm = [low + step * band for band in range(len(values))]
    specular = cells.specular(entries.get(f"{prefix}VIEWING", ""))
    return RawSpectrum(NamedSpectrum(name, wavelengths_nm, values, specular), locate)
