"""QR labels. They hold what a station's scanner expects, so one label serves both."""

from typing import Literal

import segno
from markupsafe import Markup

from slabtrace.errors import BadInput
from slabtrace.messages import check_text

Kind = Literal["slab", "crate"]

_SCAN_SIDE = 1600


def qr_svg(kind: Kind, id: str) -> Markup:
    """A bare ID is a slab's, unless a station would take it for a command."""
    check_text(kind, id)
    text = id if kind == "slab" and not id.startswith("@") else f"@{kind} {id}"
    code = segno.make_qr(text, error="m", encoding="utf-8")
    return Markup(code.svg_inline(omitsize=True, light="#fff"))


def meaning(scan: str) -> tuple[Kind | None, str]:
    """What a scan or a typed ID names. None: either kind."""
    word, _, rest = scan.partition(" ")
    kinds: dict[str, Kind] = {"@slab": "slab", "@crate": "crate"}
    return (kinds[word], rest) if word in kinds and rest else (None, scan)


def scan_of(photo: bytes) -> str:
    from slabtrace_edge.devices.barcodes import slab_in
    from slabtrace_models.data.images import decode_image

    if (text := slab_in(decode_image(photo, _SCAN_SIDE))) is None:
        raise BadInput("no QR code could be read in the photo: come closer, and hold still")
    return text
