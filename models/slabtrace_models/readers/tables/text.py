"""Reads a file's bytes within the size limit, and decodes them in a stated encoding."""

import codecs
import os
import re
from pathlib import Path

from slabtrace import limits
from slabtrace.errors import BadInput

ENCODING_VARIABLE = "SLABTRACE_ENCODING"

# Some programs write fixed-width fields into text, and pad them with zero bytes.
_PADDING = re.compile(r"\0{2,}|\0$", re.MULTILINE)
_BINARY = (
    "the file is in a binary form that is not read; export it as text or xlsx. "
    "If it is UTF-16 with no byte order mark, state the encoding utf-16-le"
)


def read_limited(path: Path) -> bytes:
    """A file's bytes. One past the limit is refused without being read whole."""
    try:
        with path.open("rb") as file:
            return check_size(file.read(limits.MAX_SPECTRA_FILE_BYTES + 1))
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None


def check_size(data: bytes) -> bytes:
    if len(data) > (limit := limits.MAX_SPECTRA_FILE_BYTES):
        raise BadInput(f"the file is too large: the limit is {limit // limits.MEGABYTE} MB")
    return data


def check_encoding(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise BadInput(f"{encoding!r} is no text encoding; give one such as cp1252") from None
    return encoding


def decode_text(data: bytes, encoding: str | None = None) -> str:
    """Text whose lines end in LF. A byte order mark outranks `encoding`, whose default is UTF-8."""
    encoding = check_encoding(encoding or os.environ.get(ENCODING_VARIABLE) or "utf-8")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif data.startswith(codecs.BOM_UTF8):
        encoding = "utf-8-sig"
    try:
        text = check_size(data).decode(encoding)
    except UnicodeError as error:
        if re.search(rb"[\1-\10]", data):
            raise BadInput(_BINARY) from None
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise BadInput(
            f"line {line} is not {encoding} text. Save the file as UTF-8, or state its encoding, "
            "such as cp1252 (Western) or cp1254 (Turkish): with --encoding, a watched folder's "
            f"`encoding`, or the variable {ENCODING_VARIABLE}"
        ) from None
    text = text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")
    if "\0" in text and "\0" in (text := _PADDING.sub("", text)):
        raise BadInput(_BINARY)
    return text
