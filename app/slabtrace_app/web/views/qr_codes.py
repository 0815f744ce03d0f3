"""Draws and reads QR codes. A label holds what a station's scanner expects."""

import segno
from markupsafe import Markup

from slabtrace.errors import BadInput

_SCAN_SIDE = 1600


def qr_svg(text: str) -> Markup:
    code = segno.make_qr(text, error="m", encoding="utf-8")
    return Markup(code.svg_inline(omitsize=True, light="#fff"))


def scan_of(photo: bytes) -> str:
    from slabtrace_edge.devices.barcodes import slab_in
    from slabtrace_models.data.images import decode_image

    if (text := slab_in(decode_image(photo, _SCAN_SIDE))) is None:
        raise BadInput("no label could be read in the photo: come closer, and hold still")
    return text
