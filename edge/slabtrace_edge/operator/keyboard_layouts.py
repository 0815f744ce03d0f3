"""Recognises what a wrong keyboard layout or Caps Lock makes of a scanner's keystrokes.

A scanner that types presses the keys of a US keyboard, and the computer reads them by its own
layout.
"""

import string
import zlib

from slabtrace.errors import BadInput

TEST_TEXT = "@-/_.:AQWYZMIaqwyzmi0123456789"

_RUSSIAN = "фисвуапршолдьтщзйкыегмцчня"
# For each layout, characters that IDs and commands use, and what arrives in their place.
_LAYOUTS = {
    "UK": ('@"', '"@'),
    "German": ("@-/_:yzYZ]", '"ß-?ÖzyZY+'),
    "Swiss": ("@-/_:yzYZ", "\"'-?ézyZY"),
    "Spanish": ("@-/_:]", "\"'-?Ñ+"),
    "Italian": ("@-/_:]", "\"'-?ç+"),
    "Portuguese": ("@-/_:", "\"'-?Ç"),
    "Brazilian": ("/:]", ";Ç["),
    "Swedish or Finnish": ("@-/_:", '"+-?Ö'),
    "Turkish": ("@-/_.:i]", "'*.?çŞıü"),
    "French": ("@-/_.:aqwzmAQWZM1234567890]", "2)!°:Mqazw,QAZW?&é\"'(-è_çà$"),
    "Russian": ("@/.:" + string.ascii_letters, '".юЖ' + _RUSSIAN + _RUSSIAN.upper()),
}
_FIX = "Set the scanner to this computer's keyboard layout, or the computer to US English"

# Keys that give one character each, with no dead key, on the layouts in common use.
_KEYS = "acdefghjklnprstu"
_AIM_PREFIX_LENGTH = 3


def encode(text: str) -> str:
    """A barcode's text that means the same on any layout, and with Caps Lock.

    It presses sixteen keys once each, which shows what they give here. Then it spells the text
    and a checksum in hexadecimal, with those keys for digits.

    >>> encode("done"), decode(encode("done").upper())
    ('acdefghjklnprstuhfhuhthgnp', ('done', ''))
    """
    data = text.encode()
    digits = (data + bytes([_checksum(data)])).hex()
    return _KEYS + "".join(_KEYS[int(digit, 16)] for digit in digits)


def decode(scan: str) -> tuple[str, str] | None:
    """What `encode` was given, and the text that follows after a space. None for other scans."""
    code, _, rest = scan.partition(" ")
    for start in (0, _AIM_PREFIX_LENGTH):  # a layout changes the prefix too
        keys, digits = code[start : start + len(_KEYS)], code[start + len(_KEYS) :]
        if len(set(keys)) == len(_KEYS) and len(digits) > 6 and set(digits) <= set(keys):
            if any(map(str.isdigit, keys)):
                return None
            spelt = "".join(f"{keys.index(digit):x}" for digit in digits)
            data = bytes.fromhex(spelt[: len(spelt) // 2 * 2])
            if len(spelt) % 2 or data[-1] != _checksum(data[:-1]):
                raise BadInput("the command's barcode arrived garbled: scan it again")
            return data[:-1].decode(errors="replace"), rest
    return None


def _checksum(data: bytes) -> int:
    return zlib.crc32(data) & 0xFF


def as_sent(scan: str) -> dict[str, str]:
    """By layout, what the scanner sent if that layout changed it into `scan`."""
    tables = {name: str.maketrans(got, sent) for name, (sent, got) in _LAYOUTS.items()}
    return {name: sent for name, table in tables.items() if (sent := scan.translate(table)) != scan}


def as_received(sent: str, layout: str) -> str:
    return sent.translate(str.maketrans(*_LAYOUTS[layout]))


def wrong_layout(names: list[str]) -> str:
    """Words for the operator, given the layouts that explain a scan."""
    which = f" ({' or '.join(names[:3])}{', or the like' * (len(names) > 3)})" if names else ""
    return f"the keyboard layout{which} is not the scanner's. {_FIX}"


def check_test_text(arrived: str) -> None:
    """Raises BadInput that names the cause, unless the test code arrived as it is printed."""
    if arrived == TEST_TEXT:
        return
    if arrived.swapcase() == TEST_TEXT:
        raise BadInput("Caps Lock is on, which changes every ID with a letter: switch it off")
    for pressed, caps_lock in (TEST_TEXT, ""), (TEST_TEXT.swapcase(), "Caps Lock is on, and "):
        gives = {name: as_received(pressed, name) for name in _LAYOUTS}
        if names := [name for name, text in gives.items() if text == arrived]:
            raise BadInput(caps_lock + wrong_layout(names))
    raise BadInput(f"{TEST_TEXT} arrived as {arrived:.60}: {wrong_layout([])}")
