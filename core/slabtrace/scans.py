"""Parses the text of a barcode, whether a scanner, a camera or a phone has read it."""

import re
from typing import Literal, NamedTuple

from slabtrace.errors import BadInput
from slabtrace.messages import check_text

# ISO/IEC 15424: a flag, the symbology's letter and a modifier. Caps Lock turns the letter's case.
AIM_PREFIX = re.compile(r"\][A-Za-z][0-9]")
_AIM_GS1 = ("]c1", "]d2", "]d5", "]q3", "]q4", "]e0", "]j1")
_AIM_WITH_ECI = ("]d4", "]d5", "]q2", "]q4")
_ECI_DESIGNATOR = re.compile(r"\\\d{6}")
_GROUP_SEPARATOR = "\x1d"
_BRACKETED = re.compile(r"\((00|01|21|8004)\).+")
_DIGITAL_LINK = re.compile(r"https?://\S+/(00/\d{18}|01/\d{8,14}|8004/\d)\S*", re.IGNORECASE)
# Without its prefix, an element string is known by a product number with more data after it.
_UNMARKED = re.compile(r"01\d{14}(10|11|21|24\d|3\d{3}).+", re.DOTALL)
# The application identifiers that name one object: serial number, asset, shipping container.
_IDENTIFYING = ("21", "8004", "00")


class Scan(NamedTuple):
    """`command` is in lower case and has no `@`. It is None for a bare ID, which is in `text`."""

    command: str | None
    text: str


def scan_text(raw: str) -> str:
    """The text without an AIM prefix. Of GS1 data, it is the serial number.

    >>> scan_text("]C0AB-1021/07"), scan_text("(01)09506000134352(21)AB-1021/07")
    ('AB-1021/07', 'AB-1021/07')
    """
    text, prefix = raw.strip(" \t\r\n\x02\x03"), ""
    if "\ufffd" in text:
        raise BadInput(f"garbled scan {text!r:.80}: scan it again")
    if AIM_PREFIX.match(text):
        prefix, text = text[:3].lower(), text[3:]
    if prefix in _AIM_WITH_ECI:
        text = _ECI_DESIGNATOR.sub("", text)
    check_text("the scan", text.replace(_GROUP_SEPARATOR, ""))
    marked = prefix in _AIM_GS1 or _GROUP_SEPARATOR in text
    if marked or any(form.fullmatch(text) for form in (_BRACKETED, _DIGITAL_LINK, _UNMARKED)):
        text = _gs1_id(text.strip(_GROUP_SEPARATOR), marked)
    return text.strip()


def parse_scan(raw: str) -> Scan:
    """
    >>> parse_scan("]Q1@Crate C-1"), parse_scan("B-1")
    (Scan(command='crate', text='C-1'), Scan(command=None, text='B-1'))
    """
    text = scan_text(raw)
    if not text.startswith("@"):
        return Scan(None, text)
    command, _, rest = text[1:].partition(" ")
    return Scan(command.lower(), rest.strip())


def label_text(kind: Literal["slab", "crate"], id: str) -> str:
    """What to print in a label's barcode: a slab's bare ID, unless that would be misread."""
    check_text(kind, id)
    try:
        is_plain = kind == "slab" and parse_scan(id) == (None, id)
    except BadInput:
        is_plain = False
    return id if is_plain else f"@{kind} {id}"


def _gs1_id(text: str, marked: bool) -> str:
    """Text that only resembles GS1 data, and is not `marked` as such, is an ID as it stands."""
    from biip import ParseError
    from biip.gs1_digital_link_uris import GS1DigitalLinkURI
    from biip.gs1_messages import GS1Message

    try:
        if _DIGITAL_LINK.fullmatch(text):
            elements = GS1DigitalLinkURI.parse(text).element_strings
        else:
            parse = GS1Message.parse_hri if text.startswith("(") else GS1Message.parse
            elements = parse(text).element_strings
        if error := next(filter(None, (e.gtin_error or e.sscc_error for e in elements)), None):
            raise ParseError(error)
    except (ParseError, ValueError) as error:
        if marked:
            raise BadInput(f"the GS1 barcode {text!r:.80} cannot be read: {error}") from None
        return text
    values = {element.ai.ai: element.value for element in elements}
    for identifier in _IDENTIFYING:
        if identifier in values:
            return values[identifier]
    raise BadInput(
        f"the GS1 barcode {text!r:.80} has no serial number (21), so it names a product or a lot "
        "and not one stone. If the scanner types, set it to send the group separator"
    )
