"""Reads Datacolor QTX: INI-like blocks, each a standard or a batch with a grid of its own."""

import re

from slabtrace.errors import BadInput
from slabtrace_models.readers import cells
from slabtrace_models.readers.context import ReadContext, Scale
from slabtrace_models.readers.scale import as_fractions
from slabtrace_models.readers.spectrum import NamedSpectrum, RawSpectrum

MARK = re.compile(r"^[ \t]*\[(STANDARD|BATCH)(?:[_ ]DATA)?[ _\d]*\]", re.MULTILINE | re.IGNORECASE)


def parse(text: str, context: ReadContext) -> list[NamedSpectrum]:
    found = []
    _, *parts = MARK.split(text)
    for n, (kind, block) in enumerate(zip(parts[::2], parts[1::2], strict=True), 1):
        entries = _entries(block)
        # Some programs write a batch's keys in a standard's block.
        prefixes = ("STD_", "BAT_") if kind.upper() == "STANDARD" else ("BAT_", "STD_")
        if prefix := next((one for one in prefixes if entries.get(f"{one}R")), None):
            with context.record():
                found.append(_spectrum(entries, prefix, n))
        elif kind.upper() == "BATCH" and "BAT_REFLPOINTS" in entries:
            context.faults.append(f"block {n} ({entries.get('BAT_NAME', ''):.40}) has no BAT_R")
    return as_fractions(found, context, Scale.PERCENT)


def _entries(block: str) -> dict[str, str]:
    """A line without `=` continues the entry before it. Trailing commas come and go."""
    lines: dict[str, list[str]] = {}
    current: list[str] = []
    for line in map(str.strip, block.split("\n")):
        key, equals, value = line.partition("=")
        if line.startswith((";", "#", "[")):
            continue
        if equals:
            current = lines[cells.clean(key).upper().replace("REFLFLOW", "REFLLOW")] = [value]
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
    if step <= 0 or points < 1:
        raise BadInput(f"{where}: its grid has {points:g} points, {step:g} nm apart")
    texts = entries[f"{prefix}R"].split(",")
    # What follows the declared points is left over from a longer reading, unless a comma split one.
    if all("." in text for text in texts[: int(points)]):
        texts = texts[: int(points)]
    values = cells.numbers(texts, locate)
    if len(values) != points:
        raise BadInput(f"{where}: {prefix}R has {len(values)} values, but {keys[2]} is {points:g}")
    wavelengths_nm = [low + step * band for band in range(len(values))]
    specular = cells.specular(entries.get(f"{prefix}VIEWING", ""))
    return RawSpectrum(NamedSpectrum(name, wavelengths_nm, values, specular), locate)
