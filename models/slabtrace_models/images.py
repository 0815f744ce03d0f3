"""Image files as cameras save them, read into upright 8-bit sRGB. Stations import this too."""

import io
import os
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from slabtrace.errors import BadInput
from slabtrace.limits import MAX_IMAGE_BYTES, MAX_IMAGE_PIXELS, MEGABYTE

Rgb = NDArray[np.uint8]

FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP")
SUFFIXES = frozenset({".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".webp", ".bmp"})

# Pillow's own guard stands below our limit, and only warns at first; `_opened` refuses instead.
Image.MAX_IMAGE_PIXELS = MAX_IMAGE_PIXELS
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class ImageInfo(NamedTuple):
    """The size is the upright one, after EXIF rotation."""

    width: int
    height: int
    media_type: str


def is_image_file(path: Path) -> bool:
    """By its name alone. Hidden files, such as macOS's ._photo.jpg, are not images."""
    return path.suffix.lower() in SUFFIXES and not path.name.startswith(".")


def image_files(folder: Path) -> list[Path]:
    """The images in a folder and in all visible folders below it, sorted."""
    found: list[Path] = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith((".", "@eaDir", "__MACOSX"))]
        found += filter(is_image_file, (Path(parent, name) for name in names))
    return sorted(found)


def read_image_file(path: Path) -> bytes:
    """A file's bytes. One past the limit is refused without being read."""
    try:
        _check_size(path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None


def check_image(data: bytes) -> ImageInfo:
    """Refuses what is no image, too large or cut short, decoding as little as the format allows."""
    with _opened(data) as image:
        width, height = image.size
        kind = "jpeg" if image.format == "MPO" else str(image.format).lower()
        image.draft(None, (1, 1))
        image.load()
        if kind != "tiff" and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8):
            width, height = height, width
        return ImageInfo(width, height, f"image/{kind}")


def decode_image(data: bytes, max_side: int | None = None) -> Rgb:
    """The pixels as [rows, columns, 3], reduced if need be so that no side exceeds `max_side`."""
    with _opened(data) as image:
        scale = min(1.0, max_side / max(image.size)) if max_side else 1.0
        size = (max(1, round(image.width * scale)), max(1, round(image.height * scale)))
        image.draft(None, size)
        profile = image.info.get("icc_profile")
        result = _eight_bit(image)
        if result.size != size:
            result = result.resize(size, Image.Resampling.BILINEAR, reducing_gap=2.0)
        ImageOps.exif_transpose(result, in_place=True)
        return np.array(_srgb(result, profile))


def blank_reason(rgb: Rgb) -> str | None:
    """Why a frame shows no stone, or None if it may."""
    step = max(1, max(rgb.shape[:2]) // 512)
    low, high = np.percentile(rgb[::step, ::step].mean(axis=2), [0.5, 99.5])
    if high < 8:
        return "the frame is black"
    if low > 250:
        return "the frame is blown out"
    return "the frame is empty" if high - low < 2 else None


def _check_size(size_bytes: int) -> None:
    if size_bytes > MAX_IMAGE_BYTES:
        raise BadInput(
            f"the image has {size_bytes / MEGABYTE:.1f} MB; "
            f"the limit is {MAX_IMAGE_BYTES // MEGABYTE} MB"
        )


@contextmanager
def _opened(data: bytes) -> Iterator[Image.Image]:
    """The image with only its header read. Whatever Pillow then raises becomes BadInput."""
    _check_size(len(data))
    too_large = f"the image has more than the limit of {MAX_IMAGE_PIXELS // 10**6} megapixels"
    try:
        with Image.open(io.BytesIO(data), formats=FORMATS) as image:
            if image.width * image.height > MAX_IMAGE_PIXELS:
                raise BadInput(too_large)
            yield image
    except BadInput:
        raise
    except Image.DecompressionBombError:
        raise BadInput(too_large) from None
    except Image.UnidentifiedImageError:
        raise BadInput("not a whole JPEG, PNG, TIFF, WebP or BMP image") from None
    except (OSError, SyntaxError, ValueError, EOFError, TypeError, struct.error) as error:
        raise BadInput(f"the image is truncated or damaged ({error})") from None


def _eight_bit(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):
        return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        return image.convert("RGBA")
    return image if image.mode in ("RGB", "L", "CMYK") else image.convert("RGB")


def _srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    if image.mode == "RGBA":
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    return image.convert("RGB")
