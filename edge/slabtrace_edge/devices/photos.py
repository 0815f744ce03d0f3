"""Reads a photo from disk, and checks that it is whole."""

from pathlib import Path

from slabtrace.errors import BadInput
from slabtrace_models.data.images import check_image, is_image_file, read_image_file

__all__ = ["checked_photo", "is_image_file"]


def checked_photo(path: Path) -> bytes:
    """The bytes of a whole image."""
    data = read_image_file(path)
    try:
        check_image(data)
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None
    return data
