"""Turns a raw scan into a known command or a slab's ID, and refuses what a keyboard has changed."""

import re
from typing import NamedTuple

from slabtrace.errors import BadInput
from slabtrace.names import normalise_id
from slabtrace.scans import AIM_PREFIX, parse_scan
from slabtrace_edge.measurements import NEW_ID
from slabtrace_edge.operator import keyboard_layouts

_NEED_TEXT = ("code", "variety", "move", "count", "size", "order", "slab", "crate")
COMMANDS = (
    *_NEED_TEXT,
    *("cut", "pack", "unpack", "ship", "return", "scrap", "range", "new"),
    *("done", "cancel", "undo", "resume", "accept", "confirm", "test"),
)

_USUAL_ID = re.compile(r"[A-Za-z0-9]+([-/_.][A-Za-z0-9]+)+|[A-Z]*[0-9]{3,}")


class Command(NamedTuple):
    """A bare ID is the command `slab`. `warning` says what is wrong with the keyboard."""

    word: str
    text: str = ""
    warning: str | None = None


def decode_scan(raw: str, id_pattern: str | None = None) -> Command:
    if coded := keyboard_layouts.decode(raw.strip()):
        first, _, rest = coded[0].partition(" ")
        return _checked(Command(first.lower(), rest or coded[1]))
    word, text = parse_scan(raw)
    if word is not None:
        return _checked(Command(word, text))
    if not (id_pattern and re.fullmatch(id_pattern, text)) and (command := _mistyped(text)):
        return _checked(command)
    return Command("slab", check_id_pattern(normalise_id(text), id_pattern))


def check_id_pattern(id: str, id_pattern: str | None) -> str:
    """Without a pattern, only an ID with the signs of a wrong layout is refused."""
    if id_pattern and (re.fullmatch(id_pattern, id) or NEW_ID.fullmatch(id)):
        return id
    as_sent = keyboard_layouts.as_sent(id)
    names = [name for name, sent in as_sent.items() if _explains(name, sent, id, id_pattern)]
    cause = names and f"It may be {as_sent[names[0]]}, if {keyboard_layouts.wrong_layout(names)}"
    if not id_pattern:
        if names:
            raise BadInput(f"{id}: NOT recorded. {cause}. If the ID is right, set `id_pattern`")
        return id
    if re.fullmatch(id_pattern, id.swapcase()):
        cause = f"It may be {id.swapcase()}, if Caps Lock is on"
    refusal = f"{id}: NOT recorded, as it does not fit this station's IDs, {id_pattern}"
    raise BadInput(f"{refusal}. {cause}" if cause else refusal)


def _explains(layout: str, sent: str, id: str, id_pattern: str | None) -> bool:
    """Whether `id` is likely what that layout has made of `sent`."""
    if AIM_PREFIX.match(sent):
        return True
    if id_pattern:
        return bool(re.fullmatch(id_pattern, sent))
    if layout == "Russian" or _USUAL_ID.fullmatch(id):  # an ID may well be in Cyrillic
        return False
    return bool(_USUAL_ID.fullmatch(sent)) and keyboard_layouts.as_received(sent, layout) == id


def _checked(command: Command) -> Command:
    if command.word not in COMMANDS:
        raise BadInput(f"no command @{command.word}; there are @{', @'.join(sorted(COMMANDS))}")
    if command.word in _NEED_TEXT and not command.text:
        raise BadInput(f"@{command.word} needs its text after a space")
    return command


def _mistyped(text: str) -> Command | None:
    """A command whose `@` a layout has changed. One with text, which may be wrong, is refused."""
    first, _, rest = text.partition(" ")
    words = {
        name: sent[1:].lower()
        for name, sent in keyboard_layouts.as_sent(first).items()
        if sent.startswith("@") and sent[1:].lower() in COMMANDS
    }
    word = next(iter(words.values()), first[1:].lower())
    if not (words or (word in COMMANDS and not first[0].isalnum())):
        return None
    cause = keyboard_layouts.wrong_layout(list(words))
    if rest:
        raise BadInput(f"{text}: NOT done. It looks like @{word}, but {cause}")
    return Command(word, warning=f"{text} is taken for @{word}, but {cause}")
