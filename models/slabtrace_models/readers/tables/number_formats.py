"""Renders a spreadsheet's number as its cell shows it, but never with fewer decimals."""

import re
from datetime import datetime, time
from functools import lru_cache

_TOKEN = re.compile(r'"([^"]*)"|\\(.)|\[[^\]]*\]|[_*].|(General|.)', re.DOTALL)
_DIGITS = ("0", "#")

Token = tuple[str, bool]
"""A piece of a format, and whether it is literal text."""


def shown(value: object, number_format: str | None) -> str:
    """
    >>> shown(3001, "000000"), shown(102107, '"B-"0000\\\\/00'), shown(12.1, "0.00")
    ('003001', 'B-1021/07', '12.10')
    >>> shown(0.20513, "0.00"), shown(0.205, "0.0%"), shown(3001.0, "General")
    ('0.20513', '0.205', '3001')
    """
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value)
    plain = str(value) if isinstance(value, int) else f"{value:.15g}"
    tokens = _tokens(number_format or "")
    if not tokens or not plain.replace(".", "").isdigit():
        return plain
    whole, _, decimals = plain.partition(".")
    point = tokens.index((".", False)) if (".", False) in tokens else len(tokens)
    after = tokens[point + 1 :]
    decimals = decimals.ljust(after.count(("0", False)), "0")
    suffix = "".join(text for text, literal in after if literal)
    before = list(tokens[:point])
    while before[-1][1]:
        suffix = before.pop()[0] + suffix
    return _fill(before, whole) + f".{decimals}" * bool(decimals) + suffix


@lru_cache(maxsize=256)
def _tokens(number_format: str) -> tuple[Token, ...]:
    """The format for positive numbers. Empty for percent, exponents, fractions and text."""
    tokens: list[Token] = []
    for quoted, escaped, sign in _TOKEN.findall(number_format):
        if sign == ";":
            break
        if sign in ("%", "E", "e", "?", "@"):
            return ()
        if sign in (*_DIGITS, ".", "General"):
            tokens.append(("0" if sign == "General" else sign, False))
        elif text := quoted or escaped or sign.strip(","):
            tokens.append((text, True))
    first = next((text for text, literal in tokens if not literal), ".")
    return () if first == "." or tokens == [("0", False)] else tuple(tokens)


def _fill(tokens: list[Token], digits: str) -> str:
    """Digits fill the places from the right, and the first place takes all that are left."""
    first = next(index for index, (_, literal) in enumerate(tokens) if not literal)
    parts = []
    for index, (text, literal) in reversed(list(enumerate(tokens))):
        if literal:
            parts.append(text)
        else:
            taken, digits = (digits, "") if index == first else (digits[-1:], digits[:-1])
            parts.append(taken or text.strip("#"))
    return "".join(reversed(parts))
