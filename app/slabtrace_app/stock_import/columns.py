"""Finds a stock list's header, and works out which field each column holds."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from slabtrace.errors import BadInput
from slabtrace_app.stock_import.lengths import split_unit

ATTRIBUTE, IGNORED = "attribute", "ignore"
SIDES = ("length", "width", "thickness")

# The headings of each field in English, Spanish, Portuguese, Italian, French, German and Turkish.
# Where a list has two of one field, the earlier is the field and the other is an attribute.
HEADINGS = {
    "block": "block, bloque, bloco, blocco, bloc, blok",
    "slab": (
        "slab, tabla, chapa, lastra, tranche, platte, platten, tafel, plaka, "
        "piece, serial, barcode, id"
    ),
    "variety": (
        "variety, material, stone, variedad, variedade, materiale, materiau, matiere, sorte, "
        "malzeme, product"
    ),
    "length": (
        "length, largo, longitud, comprimento, lunghezza, longueur, lange, laenge, boy, "
        "len, compr, comp, lungh, l"
    ),
    "width": (
        "width, ancho, largura, larghezza, largeur, breite, genislik, en, larg, largh, w, "
        "height, alto, altura, altezza, hauteur, hohe, hoehe, ht, alt, h"
    ),
    "thickness": (
        "thickness, thick, thk, espesor, grosor, espessura, spessore, epaisseur, starke, dicke, "
        "kalinlik, esp, spess, t"
    ),
    "size": "size, dimensions, medidas, misure, abmessungen, ebat",
    "finish": "finish, surface, acabado, acabamento, finitura, finition, oberflache, yuzey",
    "bundle": "bundle, crate, container, paquete, cavalete, pacco, legaccio, paquet, paket, bandil",
    "location": (
        "location, ubicacion, localizacao, local, ubicazione, emplacement, lagerort, standort, "
        "konum"
    ),
}
CHOICES = (*HEADINGS, ATTRIBUTE, IGNORED)

_RANKS = {
    word: (rank, field)
    for field, words in HEADINGS.items()
    for rank, word in enumerate(words.split(", "))
}
# Words that may stand beside a field's own, as in "Slab No." or "Nº de bloque".
_FILLERS = {"no", "nr", "n", "num", "number", "numero", "nummer", "id", "code", "name"} | {
    *("de", "do", "da", "di", "net")
}
_OTHER_UNIT = re.compile(r"[(\[]?(m[2²3³]|sq\.? ?(m|ft)|kg|t|pcs|[€$£])\.?[)\]]?", re.IGNORECASE)
_MOST_TITLE_ROWS = 30


class Column(Struct):
    """`field` is one of CHOICES. `unit` is the one that the heading or the user gives."""

    heading: str
    field: str
    unit: str | None = None


class _Claim(NamedTuple):
    """A column's claim to a field. The lowest rank wins, and the user's choice has -1."""

    rank: int
    at: int
    field: str
    unit: str | None


def find_header(
    rows: Sequence[Sequence[str]], fields: Mapping[str, str], units: Mapping[str, str]
) -> tuple[int, list[Column]]:
    """The index of the header's last row among `rows`, and its columns.

    `fields` gives the user's choice of field by heading. `units` gives units by field, or under
    "" for each heading that has none. If no heading is known, the header is the fullest row.
    """
    chosen = {heading_words(heading): field for heading, field in fields.items()}
    candidates = [_columns(row, chosen) for row in rows[:_MOST_TITLE_ROWS]]
    if not candidates:
        return 0, []
    index = max(range(len(candidates)), key=lambda at: _header_score(candidates[at]))
    columns = candidates[index]
    if index + 1 < len(rows) and _holds_units(rows[index + 1], rows[index]):
        index += 1
        for column, cell in zip(columns, rows[index], strict=False):
            if column.field in (*SIDES, "size"):
                column.unit = split_unit(cell)[1] or column.unit
    for column in columns:
        if column.field in (*SIDES, "size"):
            column.unit = units.get(column.field) or column.unit or units.get("")
    return index, columns


def is_header(row: Sequence[str]) -> bool:
    return has_slabs(_columns(row, {}))


def has_slabs(columns: Sequence[Column]) -> bool:
    fields = [column.field for column in columns if column.field in HEADINGS]
    return "slab" in fields and len(fields) > 1


def require_headings(columns: Sequence[Column], headings: Iterable[str]) -> None:
    present = {heading_words(column.heading) for column in columns}
    for heading in headings:
        if heading_words(heading) not in present:
            raise BadInput(f"it has no column {heading!r}; it has {headings_of(columns)}")


def headings_of(columns: Sequence[Column]) -> str:
    return ", ".join(repr(column.heading) for column in columns if column.heading)


def _holds_units(row: Sequence[str], headings: Sequence[str]) -> bool:
    """Whether it is a row of units. A heading with no unit may be merged down into it."""
    rests = [split_unit(cell)[0] for cell in row if cell and cell not in headings]
    return "" in rests and all(not rest or _OTHER_UNIT.fullmatch(rest) for rest in rests)


def _header_score(columns: list[Column]) -> tuple[int, int]:
    """One known word may be a title or a value, so it takes two to count."""
    known = sum(column.field in HEADINGS for column in columns)
    return known * (known > 1), sum(bool(column.heading) for column in columns)


def _columns(row: Sequence[str], chosen: Mapping[tuple[str, ...], str]) -> list[Column]:
    columns = [Column(cell, ATTRIBUTE if cell else IGNORED) for cell in row]
    claims = []
    for at, column in enumerate(columns):
        name, unit = split_unit(column.heading)
        if field := chosen.get(heading_words(column.heading)):
            claims.append(_Claim(-1, at, field, unit))
        elif known := _known(name):
            claims.append(_Claim(known[0], at, known[1], unit))
    taken = set()
    for _, at, field, unit in _with_three_sides(sorted(claims)):
        if field not in taken or field not in HEADINGS:
            taken.add(field)
            columns[at].field = field
            columns[at].unit = unit if field in (*SIDES, "size") else None
    return columns


def _with_three_sides(claims: list[_Claim]) -> list[_Claim]:
    """A height beside a width is the side that has no column. A thickness alone is no size."""
    fields = {claim.field for claim in claims}
    if not fields & {"length", "width", "size"}:
        return [claim for claim in claims if claim.field != "thickness"]
    widths = [claim for claim in claims if claim.field == "width" and claim.rank >= 0]
    if len(widths) != 2 or len(absent := set(SIDES) - fields) != 1:
        return claims
    spare = widths[0] if "length" in absent else widths[1]
    return [claim._replace(field=min(absent)) if claim is spare else claim for claim in claims]


def _known(heading: str) -> tuple[int, str] | None:
    """The rank of the heading among its field's, and that field."""
    words = heading_words(heading)
    own = [word for word in words if word not in _FILLERS] or list(words)
    found = [_RANKS.get(re.sub("(?<=.{4})(nummer|nr)$", "", word)) for word in own]
    if len(found) == 2 and found[0] and found[0][1] == "slab":  # as in "Slab length"
        return found[1] if found[1] and found[1][1] != "slab" else found[0] if found[1] else None
    return found[0] if len(found) == 1 else None


def heading_words(heading: str) -> tuple[str, ...]:
    """Whatever the letter case, accents and punctuation."""
    spaced = re.sub("(?<=[a-z]{3})(?=[A-Z])", " ", heading.replace("ı", "i"))
    letters = unicodedata.normalize("NFKD", spaced).casefold()
    return tuple(
        re.findall(r"[^\W_]+", "".join(c for c in letters if not unicodedata.combining(c)))
    )
