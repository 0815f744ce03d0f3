"""Parses numbers, wavelengths and words as people and programs write them in a cell."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from math import isfinite

from slabtrace.errors import BadInput
from slabtrace.messages import check_text
from slabtrace.names import normalise_id, normalise_name

_SIGNS = str.maketrans(",−–", ".--")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_WAVELENGTH = re.compile(
    r"(?:%?r%?|x|nm|wl?|λ|lambda|band|wavelength|refl(?:ectance)?|spec(?:tral|trum)?(?:_nm|_pct|_dec)?)?"
    r"[ _(\[]*(\d+(?:[.,]\d+)?(?:e\+?\d+)?)[ _(\[]*(?:nm)?[ _()\[\]]*(?:%r?|r%)?[)\]]?",
    re.IGNORECASE,
)
# Rules out most cells that hold reflectance, at a tenth of the cost.
_HUNDREDS = re.compile(r"(?<![\d.,])\d{3}|[eE]\+?0*[23]")
_SHORTEST_NM, _LONGEST_NM = 180, 9999
_SPECULAR = re.compile(r"\bSC[IE]\b", re.IGNORECASE)
_SPELT_MODES = {
    word: mode
    for mode, words in {
        "SCI": "i in inc incl include included spin",
        "SCE": "e ex exc excl exclude excluded spex",
    }.items()
    for word in words.split()
}
_WET = dict.fromkeys(["wet", "yes", "y", "true", "1", "x"], True) | dict.fromkeys(
    ["dry", "no", "n", "false", "0", ""], False
)
_SUMMARY = re.compile(
    r"(grand|sub)?total[se]?|sum|summe|gesamt(ergebnis)?|suma|som+a|somme|toplam|合计|合計"
    r"|mean|average|avg|mittelwert|media|média|promedio|moyenne|ortalama|平均"
    r"|median|min(imum)?|max(imum)?|std?dev|standarddeviation"
)
_OTHER_QUANTITY = re.compile(
    r"(absorbance|abs\.?|k/s|(absolute |relative )?irradiance)\s*([\[(].*)?", re.IGNORECASE
)


def clean(cell: str) -> str:
    return normalise_name(normalise_id(cell))


def heading(cell: str) -> str:
    """What the spellings of one column's name have in common.

    >>> heading(" Data_Name ")
    'dataname'
    """
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", cell).casefold())


def is_dashes(cell: str) -> bool:
    """SpectraMagic writes dashes for what was not measured."""
    return "--" in cell and not cell.strip("- ")


def names_summary(cell: str) -> bool:
    """Whether it is the name of a figure that is computed from readings, such as their mean."""
    return bool(_SUMMARY.fullmatch(heading(cell)))


def names_other_quantity(cell: str) -> bool:
    """Whether it is the name of a spectral quantity that could pass for reflectance."""
    return bool(_OTHER_QUANTITY.fullmatch(cell.strip()))


def text(cell: str, where: str) -> str | None:
    if not (words := clean(cell)) or is_dashes(words):
        return None
    return check_text(where, words)


def wet(cell: str, where: str) -> bool:
    word = heading(cell) or (text(cell, where) or "")
    if word not in _WET:
        raise BadInput(f"{where}: {cell!r:.40} is neither yes nor no")
    return _WET[word]


def specular(words: str) -> str | None:
    """SCI or SCE, where the words name just one of them."""
    modes = {mode.upper() for mode in _SPECULAR.findall(unicodedata.normalize("NFKC", words))}
    return modes.pop() if len(modes) == 1 else None


def specular_column(cell: str) -> str | None:
    """Under its own heading the mode may be spelt out."""
    return specular(cell) or _SPELT_MODES.get(heading(cell).removeprefix("specular"))


def wavelength_nm(cell: str) -> float | None:
    """
    >>> [wavelength_nm(cell) for cell in ("400", "400 nm", "R400", "L*")]
    [400.0, 400.0, 400.0, None]
    """
    match = len(cell) < 60 and _HUNDREDS.search(cell) and _WAVELENGTH.fullmatch(_plain(cell))
    nm = float(match[1].replace(",", ".")) if match else 0
    return nm if _SHORTEST_NM <= nm <= _LONGEST_NM else None


def number(cell: str) -> float | None:
    """No reflectance reaches a thousand, so a comma is always the decimal mark."""
    plain = _plain(cell).translate(_SIGNS).removesuffix("%").strip()
    if len(plain) < 60 and _NUMBER.fullmatch(plain) and isfinite(value := float(plain)):
        return value
    return None


def numbers(cells: Sequence[str], locate: Callable[[int], str]) -> list[float]:
    """Every cell's value, or BadInput that locates the first bad one."""
    try:
        values = [float(cell.replace(",", ".")) for cell in cells]
        if isfinite(sum(values)) and "_" not in "".join(cells):
            return values
    except ValueError:
        pass
    return [_number_at(cell, index, locate) for index, cell in enumerate(cells)]


def _number_at(cell: str, index: int, locate: Callable[[int], str]) -> float:
    if (value := number(cell)) is None:
        fault = f"{cell.strip()!r:.40} is not a number" if clean(cell) else "the value is missing"
        raise BadInput(f"{locate(index)}: {fault}")
    return value


def _plain(cell: str) -> str:
    """Without the marks by which spreadsheets keep a number as text, or a comment's sign."""
    return unicodedata.normalize("NFKC", clean(cell)).lstrip("#='\" ").rstrip("'\"")
