"""Names that people type, where letter case and stray spaces mean nothing."""

import unicodedata
from functools import lru_cache


def normalise_name(name: str) -> str:
    """The name as it is shown: single spaces, composed accents."""
    return " ".join(unicodedata.normalize("NFC", name).split())


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """What two spellings of one name have in common.

    >>> name_key(" Rosa  PORRIÑO") == name_key("rosa porriño")
    True
    """
    return normalise_name(name).casefold()
