"""Normalises IDs and names, so that two spellings of one thing compare equal."""

import re
import unicodedata
from functools import lru_cache
from itertools import accumulate

# Unicode's default-ignorable code points, which no font draws.
_INVISIBLE = re.compile(
    "[\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufff8\U0001bca0-\U0001bca3"
    "\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
_RUNS = re.compile(r"\d+|[^\W\d_]+")


def normalise_id(id: str) -> str:
    """An ID as it is compared: in NFC, without outer spaces or invisible characters.

    >>> normalise_id(" Porrin\\u0303o-1\\ufeff") == "Porriño-1"
    True
    """
    if not id.isascii():
        id = unicodedata.normalize("NFC", _INVISIBLE.sub("", id))
    return id.strip()


def normalise_name(name: str) -> str:
    """The name as it is shown: single spaces, composed accents."""
    return " ".join(unicodedata.normalize("NFC", name).split())


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """What two spellings of one name, such as a location's, have in common.

    >>> name_key(" Rosa  PORRIÑO") == name_key("rosa porriño")
    True
    """
    return normalise_name(normalise_id(name)).casefold()


@lru_cache(maxsize=4096)
def variety_key(name: str) -> str:
    """As `name_key`, but `_` and `-` count as spaces, as in the name of a folder.

    >>> variety_key("golden_storm") == variety_key("Golden Storm")
    True
    """
    return name_key(name.replace("_", " ").replace("-", " ")) or name_key(name)


def similarity_key(id: str) -> str:
    """A key that all similar IDs share, with few others."""
    return "".join(_RUNS.findall(id.casefold())).replace("0", "")


def are_similar(one: str, other: str) -> bool:
    """Whether two IDs differ only in letter case, separators or leading zeros.

    A separator may be missing, but not in another place: that makes other numbers.

    >>> are_similar("b-1005/2", "B-1005/02"), are_similar("B100502", "B-1005/02")
    (True, True)
    >>> are_similar("B-1/12", "B-11/2"), are_similar("B-10", "B-100")
    (False, False)
    """
    first, second = _RUNS.findall(one.casefold()), _RUNS.findall(other.casefold())
    if [run.lstrip("0") for run in first] == [run.lstrip("0") for run in second]:
        return bool(first)
    breaks = [set(accumulate(map(len, runs))) for runs in (first, second)]
    return "".join(first) == "".join(second) and (breaks[0] <= breaks[1] or breaks[1] <= breaks[0])
