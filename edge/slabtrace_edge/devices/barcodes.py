"""A slab's ID from a QR code in its photo."""

import cv2
from cv2.typing import MatLike

from slabtrace.errors import BadInput


def slab_in(picture: MatLike) -> str | None:
    """None where no code can be read. With two in view, the photo could be either slab's."""
    _, texts, _, _ = cv2.QRCodeDetectorAruco().detectAndDecodeMulti(picture)
    slabs = sorted({text.strip() for text in texts if text.strip()})
    if len(slabs) > 1:
        raise BadInput(f"several QR codes are in view: {', '.join(map(repr, slabs))}")
    return slabs[0] if slabs else None
