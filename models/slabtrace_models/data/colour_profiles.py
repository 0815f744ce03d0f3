"""Finds the colour space that an image file declares, and converts its pixels to sRGB."""

import io
import struct
from contextlib import suppress
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from PIL import ExifTags, Image, ImageCms

from slabtrace.errors import BadInput

Chromaticities = tuple[float, ...]
"""The x and y of white, red, green and blue, in the order of PNG's cHRM chunk."""

_D65 = (0.3127, 0.3290)
_SRGB = (*_D65, 0.64, 0.33, 0.30, 0.60, 0.15, 0.06)
_ADOBE_RGB, _ADOBE_GAMMA = (*_D65, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06), 563 / 256
# ITU-T H.273's code points, which HEIC, AVIF and PNG use in place of a profile.
_PRIMARIES = {
    9: (*_D65, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046),  # BT.2020
    11: (0.314, 0.351, 0.680, 0.320, 0.265, 0.690, 0.150, 0.060),  # DCI-P3
    12: (*_D65, 0.680, 0.320, 0.265, 0.690, 0.150, 0.060),  # Display P3
}
_GAMMAS = {4: 2.2, 5: 2.8, 8: 1.0, 17: 2.6}
_HDR_TRANSFERS = (16, 18)
_EXIF_SRGB, _EXIF_ADOBE_RGB = 1, 2

_D50_XYZ = np.array([0.9642, 1.0, 0.8249])
_BRADFORD = np.array(
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]]
)
_SRGB_CURVE = (2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045)


def declared_profile(image: Image.Image, data: bytes) -> bytes | None:
    """The embedded ICC profile, or one made from the file's other marks. None stands for sRGB."""
    if profile := image.info.get("icc_profile"):
        return profile if isinstance(profile, bytes) else None
    if codes := _code_points(image, data):
        primaries, transfer = codes
        if transfer in _HDR_TRANSFERS:
            raise BadInput(
                "the image is HDR (PQ or HLG), which has no one sRGB colour; save as SDR"
            )
        if primaries in _PRIMARIES or transfer in _GAMMAS:
            return _matrix_profile(_PRIMARIES.get(primaries, _SRGB), _GAMMAS.get(transfer))
    if image.format == "PNG" and "srgb" not in image.info:
        # Most programs write a gamma of 1/2.2 to mean sRGB.
        gamma = 1 / (image.info.get("gamma") or 1 / 2.2)
        if abs(gamma - 2.2) > 0.02 or "chromaticity" in image.info:
            curve = gamma if abs(gamma - 2.2) > 0.02 else None
            return _matrix_profile(tuple(image.info.get("chromaticity", _SRGB)), curve)
    # Editors often leave EXIF's pointers broken, and the picture is none the worse for it.
    with suppress(LookupError, TypeError, ValueError, OSError, SyntaxError, struct.error):
        if _is_adobe_rgb(image):
            return _matrix_profile(_ADOBE_RGB, _ADOBE_GAMMA)
    return None


def to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """An RGB image is converted in place."""
    if profile and image.mode != "CMYK":
        mode = "L" if profile[16:20] == b"GRAY" and _is_grey(image) else "RGB"
        image = image if image.mode == mode else image.convert(mode)
    if profile and (transform := _transform(profile, image.mode)):
        return transform.apply_in_place(image) if image.mode == "RGB" else transform.apply(image)
    return image if image.mode == "RGB" else image.convert("RGB")


def _is_grey(image: Image.Image) -> bool:
    return image.mode == "L" or not np.ptp(np.asarray(image.resize((16, 16))), axis=2).any()


def _code_points(image: Image.Image, data: bytes) -> tuple[int, int] | None:
    """Primaries and transfer function. Pillow hands on neither AVIF's nor PNG's."""
    if nclx := image.info.get("nclx_profile"):
        return nclx["color_primaries"], nclx["transfer_characteristics"]
    marks = {"AVIF": (b"colrnclx", b"mdat", ">HH"), "PNG": (b"\0\0\0\4cICP", b"IDAT", "BB")}
    if image.format in marks:
        mark, pixels, layout = marks[image.format]
        if (at := data.find(mark, 0, data.find(pixels))) >= 0:
            return struct.unpack_from(layout, data, at + len(mark))
    return None


def _is_adobe_rgb(image: Image.Image) -> bool:
    """Cameras embed no profile for it, but mark the file as DCF's option file, R03."""
    exif = Image.Image.getexif(image)
    details = exif.get_ifd(ExifTags.IFD.Exif)
    space = details.get(ExifTags.Base.ColorSpace)
    if space in (_EXIF_SRGB, _EXIF_ADOBE_RGB):
        return bool(space == _EXIF_ADOBE_RGB)
    if ExifTags.IFD.Interop in details:
        index = exif.get_ifd(ExifTags.IFD.Interop).get(ExifTags.Interop.InteropIndex)
        return index in ("R03", b"R03")
    stated = np.asarray(exif.get(ExifTags.Base.PrimaryChromaticities, ()), float)
    return stated.shape == (6,) and np.allclose(stated, _ADOBE_RGB[2:], atol=0.005)


@lru_cache(maxsize=8)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None where it would change no colour, and for a profile that viewers too would ignore."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        transform = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (OSError, ImageCms.PyCMSError):
        return None
    if mode == "RGB":
        levels = np.arange(0, 256, 15, dtype=np.uint8)
        cube = np.stack(np.meshgrid(levels, levels, levels), axis=-1).reshape(1, -1, 3)
        if np.abs(np.asarray(transform.apply(Image.fromarray(cube)), int) - cube).max() <= 1:
            return None
    return transform


@lru_cache(maxsize=8)
def _matrix_profile(chromaticities: Chromaticities, gamma: float | None) -> bytes | None:
    """A minimal ICC profile, with sRGB's curve unless `gamma` is given. None for absurd values."""
    x, y = np.reshape(chromaticities, (4, 2)).T
    xyz = np.stack([x, y, 1 - x - y])
    if y.min() <= 0 or xyz.max() > 1 or abs(np.linalg.det(xyz[:, 1:])) < 0.01:
        return None
    white = xyz[:, 0] / y[0]
    to_xyz = xyz[:, 1:] * np.linalg.solve(xyz[:, 1:], white)
    gains = (_BRADFORD @ _D50_XYZ) / (_BRADFORD @ white)
    red, green, blue = (np.linalg.inv(_BRADFORD) * gains @ _BRADFORD @ to_xyz).T
    function, parameters = (0, (gamma,)) if gamma else (3, _SRGB_CURVE)
    curve = struct.pack(">4s4xH2x", b"para", function) + _fixed_point(parameters)
    points = {b"wtpt": _D50_XYZ, b"rXYZ": red, b"gXYZ": green, b"bXYZ": blue}
    tags = {name: b"XYZ \0\0\0\0" + _fixed_point(point) for name, point in points.items()}
    tags |= dict.fromkeys((b"rTRC", b"gTRC", b"bTRC"), curve)
    table, offset = struct.pack(">I", len(tags)), 128 + 4 + 12 * len(tags)
    for name, body in tags.items():
        table += struct.pack(">4sII", name, offset, len(body))
        offset += len(body)
    header = struct.pack(">I4xI12s12x4s28x", offset, 0x04000000, b"mntrRGB XYZ ", b"acsp")
    return (header + _fixed_point(_D50_XYZ)).ljust(128, b"\0") + table + b"".join(tags.values())


def _fixed_point(values: ArrayLike) -> bytes:
    return bytes(np.round(np.clip(values, -100, 100) * 65536).astype(">i4").tobytes())
