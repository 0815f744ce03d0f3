"""Stored frames at the size that a page needs, in a format that every browser shows."""

import io
import threading
from functools import lru_cache

from slabtrace.storage.file_store import FileStore

_THUMBNAIL_SIDE = 480
# A page asks for dozens at once, and a camera's frame can unpack to hundreds of megabytes.
_DECODING = threading.Semaphore(2)


def stored_jpeg(store: FileStore, name: str, side: int) -> bytes:
    return (_thumbnail if side <= _THUMBNAIL_SIDE else _reduced)(store, name, side)


def _reduced(store: FileStore, name: str, side: int) -> bytes:
    with _DECODING:
        return as_jpeg(store.get(name), side)


_thumbnail = lru_cache(maxsize=512)(_reduced)


def as_jpeg(data: bytes, side: int) -> bytes:
    from PIL import Image

    from slabtrace_models.data.images import decode_image

    jpeg = io.BytesIO()
    Image.fromarray(decode_image(data, side)).save(jpeg, "JPEG", quality=88, subsampling=0)
    return jpeg.getvalue()


@lru_cache(maxsize=1024)
def stored_size(store: FileStore, name: str) -> tuple[int, int]:
    """The width and height that outlines are given in."""
    from slabtrace_models.data.images import check_image

    info = check_image(store.get(name))
    return info.width, info.height
