"""Reads QR, Data Matrix and Code 128 barcodes in a picture."""

import os

import zxingcpp
from cv2.typing import MatLike

from slabtrace.errors import BadInput
from slabtrace.scans import parse_scan, scan_text
from slabtrace_models.readers.tables.text import ENCODING_VARIABLE

_FORMATS = zxingcpp.barcode_formats_from_str("QRCode,DataMatrix,Code128")
# A code that declares no encoding is Latin-1 by its standard, but printers use their own code
# page. Turkish differs from Latin-1 in just these letters, which few IDs really have.
_DOUBTFUL_LETTERS = set("ÐÝÞðýþ")


def slab_in(picture: MatLike) -> str | None:
    """The text of the one code in view, whatever it names. None where no code can be read."""
    return _only(_texts(picture, None))


def slab_id_in(picture: MatLike, encoding: str | None = None) -> str | None:
    """The ID of the one slab whose code is in view. A crate's label or a command is no slab's."""
    scans = map(parse_scan, _texts(picture, encoding))
    return _only({text for command, text in scans if command in (None, "slab")})


def _only(texts: set[str]) -> str | None:
    """With two in view, the photo could be of either."""
    if len(texts) > 1:
        raise BadInput(
            f"several QR codes or barcodes are in view: {', '.join(map(repr, sorted(texts)))}"
        )
    return next(iter(texts), None)


def _texts(picture: MatLike, encoding: str | None) -> set[str]:
    """A code that names no stone, such as a product's, counts only where there is no other."""
    texts, errors = set(), []
    for code in zxingcpp.read_barcodes(picture, _FORMATS, text_mode=zxingcpp.TextMode.Plain):
        try:
            is_gs1 = code.content_type == zxingcpp.ContentType.GS1
            texts.add(scan_text(code.symbology_identifier * is_gs1 + _text(code, encoding)))
        except BadInput as error:
            errors.append(error)
    if errors and not texts:
        raise errors[0]
    return texts


def _text(code: zxingcpp.Barcode, encoding: str | None) -> str:
    text: str = code.text
    if text.isascii() or text != code.bytes.decode("latin-1"):
        return text
    if encoding := encoding or os.environ.get(ENCODING_VARIABLE):
        return str(code.bytes.decode(encoding, errors="replace"))
    if _DOUBTFUL_LETTERS.intersection(text):
        raise BadInput(
            f"the code reads {text!r}, but may be in another code page: "
            "set `encoding`, such as cp1254 for Turkish"
        )
    return text
