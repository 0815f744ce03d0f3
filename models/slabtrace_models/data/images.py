"""Reads image files as cameras save them into upright 8-bit sRGB. Stations import this too."""

import io
import struct
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import pi_heif
import simplejpeg
from numpy.typing import NDArray
from PIL import ExifTags, Image, TiffImagePlugin, UnidentifiedImageError

from slabtrace.errors import BadInput
from slabtrace.limits import MAX_IMAGE_BYTES, MAX_IMAGE_PIXELS, MEGABYTE
from slabtrace_models.data.colour_profiles import declared_profile, to_srgb
from slabtrace_models.data.folders import visible_files

Rgb = NDArray[np.uint8]

FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP", "AVIF", "HEIF")
SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".webp", ".bmp"}
) | {".heic", ".heif", ".hif", ".avif"}
# These are not read, but count as images so that none is passed over in silence.
UNREAD_SUFFIXES = frozenset({".gif", ".jxl", ".jp2", ".pgm", ".ppm", ".dng"})

BLACK_LEVEL, BLACK_SHARE = 20, 0.999
BLOWN_LEVEL, BLOWN_SHARE = 250, 0.99
MIN_SIDE_PX = 16
MAX_NOISE_LEVELS = 6

_TWELVE_BIT_LEVELS = 2**12 >> 8
_DECODER_ERRORS = (
    OSError,
    SyntaxError,
    ValueError,
    EOFError,
    TypeError,
    RuntimeError,
    ZeroDivisionError,
    struct.error,
)
_STRIP_ROWS = 256
_WHITE_IS_ZERO = 0
_ORIENTATION = ExifTags.Base.Orientation
_SIDEWAYS = (5, 6, 7, 8)
# For each EXIF orientation: the directions of the stored rows and columns in the upright image.
_DIRECTIONS = {2: (1, -1), 3: (-1, -1), 4: (-1, 1), 6: (-1, 1), 7: (-1, -1), 8: (1, -1)}

pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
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
    return path.suffix.lower() in SUFFIXES | UNREAD_SUFFIXES and not path.name.startswith(".")


def image_files(folder: Path) -> list[Path]:
    """The images in a folder and in all visible folders below it, sorted."""
    return list(filter(is_image_file, visible_files(folder)))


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
        # Pillow gives a TIFF's size upright already. PNG's own getexif would decode the pixels.
        if image.format != "TIFF" and Image.Image.getexif(image).get(_ORIENTATION) in _SIDEWAYS:
            width, height = height, width
        kind = _kind(image)
        declared_profile(image, data)
        _WHOLENESS_CHECKS.get(kind, lambda image, _: image.load())(image, data)
        return ImageInfo(width, height, f"image/{kind}")


def decode_image(data: bytes, max_side: int | None = None) -> Rgb:
    """The pixels as [rows, columns, 3], reduced if need be so that no side exceeds `max_side`."""
    with _opened(data) as image:
        if _kind(image) in _WHOLENESS_CHECKS:
            check_image(data)
        profile = declared_profile(image, data)
        image.draft(None, _fitted(image.size, max_side))
        image.load()
        result = _eight_bit(image)
        if (size := _fitted(result.size, max_side)) != result.size:
            result = result.resize(size, Image.Resampling.BILINEAR, reducing_gap=2.0)
        orientation = image.getexif().get(_ORIENTATION, 1)
        if result.mode == "RGBA":
            backdrop = Image.new("RGB", result.size, "white")
            backdrop.paste(result, mask=result)
            result = backdrop
        return _upright_array(to_srgb(result, profile), orientation)


def blank_reason(rgb: Rgb) -> str | None:
    """Why a frame shows no stone, or None if it may.

    Brightness alone cannot tell: black granite is as dark as a capped lens, but has specks.
    """
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    counts = cv2.calcHist([grey], [0], None, [256], [0, 256]).ravel()
    if counts[:BLACK_LEVEL].sum() > BLACK_SHARE * grey.size:
        if 0 < rgb.max() < _TWELVE_BIT_LEVELS:
            return "the frame is black, or holds 10 or 12 bits that were not scaled up to 16"
        return "the frame is black"
    if counts[BLOWN_LEVEL:].sum() > BLOWN_SHARE * grey.size:
        return "the frame is blown out"
    if min(grey.shape) < MIN_SIDE_PX:
        return f"the frame is under {MIN_SIDE_PX} pixels across"
    if _is_featureless(grey):
        return "the frame is empty: it shows only even light and sensor noise"
    return None


def _is_featureless(grey: NDArray[Any]) -> bool:
    """No grain, speck or vein stands out from uneven light and a sensor's noise."""
    middle = grey[tuple(slice(max(0, n // 2 - 128), n // 2 + 128) for n in grey.shape)]
    if np.std(middle - cv2.blur(middle.astype(np.float32), (9, 9))) > MAX_NOISE_LEVELS:
        return False
    step = max(1, min(max(grey.shape) // 256, min(grey.shape) // MIN_SIDE_PX))
    small = cv2.resize(grey, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
    # A lamp's falloff is nearly a polynomial; left in, it would pass for detail at the edges.
    down, across = (np.linalg.qr(np.vander(np.linspace(-1, 1, n), 7))[0] for n in small.shape)
    flat = small - down @ (down.T @ small @ across) @ across.T
    specks = np.count_nonzero(np.abs(flat) > max(8, 6 * flat.std()))
    smooth = cv2.GaussianBlur(flat, (0, 0), 1.5)
    pattern_levels = np.std(smooth - cv2.GaussianBlur(smooth, (0, 0), 8))
    # Noise and JPEG's blocks leave some pattern too, less so the more pixels were averaged.
    return bool(specks < 10 and pattern_levels < 0.3 + 0.8 / step)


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
    except UnidentifiedImageError:
        raise BadInput(_why_unopened(data)) from None
    except _DECODER_ERRORS as error:
        raise BadInput(f"the image is truncated or damaged ({error})") from None


def _why_unopened(data: bytes) -> str:
    if data.startswith(tuple(TiffImagePlugin.PREFIXES)):
        return (
            "the TIFF is truncated, or has pixels that are not read, such as 32-bit colour or "
            "16-bit grey with alpha; save it as RGB with 8 or 16 bits"
        )
    return "not a whole JPEG, PNG, TIFF, WebP, BMP, HEIC or AVIF image; save it as one of those"


def _check_jpeg(image: Image.Image, data: bytes) -> None:
    """Pillow paints the rest grey where a camera has closed a cut stream with an end marker."""
    try:
        simplejpeg.decode_jpeg(data, "GRAY", min_height=1, min_width=1, strict=True)
    except ValueError as error:
        if "premature" in str(error).lower():
            raise
        # Strictness also objects to the harmless padding that many webcams write.
        image.draft(None, (1, 1))
        image.load()


def _check_tiff(image: Any, data: bytes) -> None:
    tags = image.tag_v2
    offsets = tags.get(ExifTags.Base.StripOffsets) or tags.get(ExifTags.Base.TileOffsets, ())
    sizes = tags.get(ExifTags.Base.StripByteCounts) or tags.get(ExifTags.Base.TileByteCounts, ())
    if not offsets or max(map(sum, zip(offsets, sizes, strict=True))) > len(data):
        raise EOFError("the file ends before its pixels do")
    if image.mode in ("I", "F"):
        raise BadInput("the image has signed or 32-bit pixels; save it with 8 or 16 bits")


# Any other format is checked by decoding it.
_WHOLENESS_CHECKS: dict[str, Callable[[Image.Image, bytes], object]] = {
    "jpeg": _check_jpeg,
    "tiff": _check_tiff,
    "png": lambda image, _: image.verify(),
    "webp": lambda *_: None,  # Opening it has checked the length that it declares.
}


def _kind(image: Image.Image) -> str:
    return "jpeg" if image.format == "MPO" else str(image.format).lower()


def _fitted(size: tuple[int, int], max_side: int | None) -> tuple[int, int]:
    scale = min(1.0, max_side / max(size)) if max_side else 1.0
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _eight_bit(image: Image.Image) -> Image.Image:
    """In a mode that can be resized and colour-managed, copying the pixels only if need be."""
    if image.mode.startswith("I;16"):
        grey = (np.asarray(image) >> 8).astype(np.uint8)
        # Pillow inverts such a TIFF only at 8 bits or fewer.
        sense = getattr(image, "tag_v2", {}).get(ExifTags.Base.PhotometricInterpretation)
        return Image.fromarray(~grey if sense == _WHITE_IS_ZERO else grey)
    if image.has_transparency_data:
        return image if image.mode == "RGBA" else image.convert("RGBA")
    if image.mode == "1":
        return image.convert("L")
    return image if image.mode in ("RGB", "L", "CMYK") else image.convert("RGB")


def _upright_array(image: Image.Image, orientation: int) -> Rgb:
    """Copies strip by strip into a turned view, so that no third copy of the pixels is made."""
    sideways = orientation in _SIDEWAYS
    upright = np.empty((*(image.size if sideways else image.size[::-1]), 3), np.uint8)
    down, across = _DIRECTIONS.get(orientation, (1, 1))
    stored = (upright.swapaxes(0, 1) if sideways else upright)[::down, ::across]
    for top in range(0, image.height, _STRIP_ROWS):
        bottom = min(top + _STRIP_ROWS, image.height)
        stored[top:bottom] = np.asarray(image.crop((0, top, image.width, bottom)))
    return upright
