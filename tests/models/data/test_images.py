import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageCms, PngImagePlugin

from slabtrace.errors import BadInput
from slabtrace.limits import MAX_IMAGE_BYTES
from slabtrace_models.data.images import (
    blank_reason,
    check_image,
    decode_image,
    image_files,
    read_image_file,
)
from tests.support.spectra_files import FIELD

STONE = cv2.resize(np.random.default_rng(0).integers(60, 200, (6, 9, 3), np.uint8), (96, 64))
SAVED_AS = {
    "jpeg": ("JPEG", {"quality": 98, "subsampling": 0}),
    "progressive jpeg": ("JPEG", {"quality": 98, "subsampling": 0, "progressive": True}),
    "png": ("PNG", {}),
    "tiff": ("TIFF", {}),
    "lzw tiff": ("TIFF", {"compression": "tiff_lzw"}),
    "webp": ("WEBP", {"lossless": True}),
    "bmp": ("BMP", {}),
    "avif": ("AVIF", {"quality": 100, "subsampling": "4:4:4", "speed": 10}),
}


def saved(image, kind, **more):
    name, options = SAVED_AS[kind]
    file = io.BytesIO()
    image = image if isinstance(image, Image.Image) else Image.fromarray(image)
    image.save(file, name, **options, **more)
    return file.getvalue()


def assert_shows(data, expected=STONE):
    rgb = decode_image(data)
    assert (rgb.shape, rgb.dtype) == (expected.shape, np.uint8)
    assert np.abs(rgb.astype(int) - expected).mean() < 2
    assert check_image(data)[:2] == expected.shape[1::-1]


@pytest.mark.parametrize("kind", SAVED_AS)
def test_each_format_gives_the_same_pixels(kind):
    assert_shows(saved(STONE, kind))
    assert check_image(saved(STONE, kind)).media_type == f"image/{kind.split()[-1]}"


@pytest.mark.parametrize(
    ("mode", "kind"),
    [("CMYK", "jpeg"), ("CMYK", "tiff"), ("RGBA", "png"), ("RGBA", "webp"), ("RGBA", "tiff")],
)
def test_colour_modes(mode, kind):
    assert_shows(saved(Image.fromarray(STONE).convert(mode), kind))


@pytest.mark.parametrize("ending", [".png", ".tif"])
@pytest.mark.parametrize("depth", [np.uint8(1), np.uint16(257)])
def test_grey_and_sixteen_bits(ending, depth):
    assert_shows(cv2.imencode(ending, STONE[..., ::-1] * depth)[1].tobytes())
    grey = STONE[..., :1]
    assert_shows(cv2.imencode(ending, grey * depth)[1].tobytes(), grey.repeat(3, axis=2))


def test_float_pixels_are_refused_since_their_scale_is_unknown():
    with pytest.raises(BadInput, match="32-bit"):
        check_image(saved(STONE[..., 0].astype(np.float32), "tiff"))


@pytest.mark.parametrize("path", sorted(FIELD.glob("photo*")), ids=lambda path: path.name)
def test_a_photo_has_one_colour_however_it_was_saved(path):
    assert decode_image(path.read_bytes()).mean(axis=(0, 1)) == pytest.approx([169, 79, 59], abs=2)
    assert check_image(path.read_bytes())[:2] == (64, 48)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_broken_exif_does_not_cost_the_photo():
    data = (FIELD / "photo-adobergb-by-exif.jpg").read_bytes()
    pointer = b"\x87i\0\4\0\0"
    assert decode_image(data.replace(pointer + b"\0\1", pointer + b"\xff\xff")).shape == (48, 64, 3)


def test_a_truncated_heic_is_refused():
    with pytest.raises(BadInput, match=r"truncated|not a whole"):
        check_image((FIELD / "photo.heic").read_bytes()[:-50])


def png_with(chunk, body, colour):
    info = PngImagePlugin.PngInfo()
    info.add(chunk, body)
    return saved(Image.new("RGB", (8, 8), colour), "png", pnginfo=info)


def avif_with(primaries, transfer, colour):
    data = saved(Image.new("RGB", (8, 8), colour), "avif")
    at = data.index(b"colrnclx") + 8
    return data[:at] + struct.pack(">HH", primaries, transfer) + data[at + 4 :]


@pytest.mark.parametrize(
    "data",
    [
        png_with(b"gAMA", struct.pack(">I", 100_000), (101, 20, 11)),
        png_with(b"gAMA", struct.pack(">I", 45_455), (169, 79, 59)),
        png_with(b"cICP", bytes([12, 13, 0, 1]), (158, 84, 65)),
        avif_with(12, 13, (158, 84, 65)),
    ],
    ids=["linear", "usual gamma", "Display P3 PNG", "Display P3 AVIF"],
)
def test_a_colour_space_that_is_declared_without_a_profile_is_applied(data):
    assert decode_image(data)[0, 0] == pytest.approx([169, 79, 59], abs=2)


def test_hdr_is_refused():
    with pytest.raises(BadInput, match="HDR"):
        check_image(avif_with(9, 16, "red"))


def test_what_is_transparent_is_white_whatever_lies_under_it():
    alpha = np.full((64, 96), 255, np.uint8)
    alpha[:20] = 0
    expected = np.where(alpha[..., None], STONE, 255)
    assert_shows(saved(np.dstack([STONE, alpha]), "png"), expected)


def test_a_colour_profile_is_applied_whatever_its_name():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"tXYZ").replace(b"bXYZ", b"rXYZ").replace(b"tXYZ", b"bXYZ")
    assert_shows(saved(STONE[..., ::-1].copy(), "png", icc_profile=swapped))
    assert_shows(saved(STONE, "png", icc_profile=b"damaged"))


@pytest.mark.parametrize("kind", ["jpeg", "png", "tiff", "lzw tiff", "webp", "avif"])
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
def test_exif_rotation(kind, orientation, turns):
    exif = Image.Exif()
    exif[0x0112] = orientation
    assert_shows(saved(np.rot90(STONE, turns).copy(), kind, exif=exif))


@pytest.mark.parametrize(("orientation", "turns"), [(2, 0), (4, 2), (5, 1), (7, 3)])
def test_exif_mirroring(orientation, turns):
    exif = Image.Exif()
    exif[0x0112] = orientation
    assert_shows(saved(np.rot90(STONE[:, ::-1], turns).copy(), "jpeg", exif=exif))


@pytest.mark.parametrize("kind", SAVED_AS)
def test_reducing_keeps_the_shape_and_never_enlarges(kind):
    assert decode_image(saved(STONE, kind), max_side=24).shape == (16, 24, 3)
    assert decode_image(saved(STONE, kind), max_side=500).shape == STONE.shape


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", SAVED_AS)
@pytest.mark.parametrize("read", [check_image, decode_image])
@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.98])
def test_a_truncated_file_is_refused(kind, read, share):
    data = saved(STONE, kind)
    with pytest.raises(BadInput, match=r"truncated|not a whole"):
        read(data[: int(len(data) * share)])


@pytest.mark.parametrize("tail", [b"\xff\xd9", bytes(20_000)], ids=["end marker", "zeros"])
def test_a_truncated_jpeg_is_refused_whatever_closes_it(tail):
    data = saved(STONE, "jpeg")
    with pytest.raises(BadInput, match="truncated"):
        check_image(data[: len(data) // 2] + tail)


def test_padding_as_webcams_write_it_is_harmless():
    data = saved(STONE, "jpeg")
    assert_shows(data[:-2] + bytes(40) + data[-2:] + bytes(100))


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.sampled_from(list(SAVED_AS)), st.integers(0, 200), st.binary(min_size=1, max_size=2))
def test_a_damaged_header_gives_pixels_or_bad_input(kind, at, damage):
    data = saved(STONE, kind)
    try:
        rgb = decode_image(data[:at] + damage + data[at + len(damage) :], max_side=64)
    except BadInput:
        return
    assert rgb.shape[2] == 3


@pytest.mark.parametrize("side", [12_300, 60_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    data = saved(STONE, "png")
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    with pytest.raises(BadInput, match="150 megapixels"):
        check_image(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])


@pytest.mark.filterwarnings("error")
def test_the_largest_image_is_read():
    data = saved(Image.new("L", (15_000, 10_000), 90), "jpeg")
    assert decode_image(data, max_side=300).shape == (200, 300, 3)


def test_too_large_a_file_is_refused(tmp_path):
    with (tmp_path / "scan.tif").open("wb") as file:
        file.truncate(MAX_IMAGE_BYTES + 1)
    with pytest.raises(BadInput, match=r"scan\.tif.*limit is 64 MB"):
        read_image_file(tmp_path / "scan.tif")


def test_a_folder_gives_its_images_and_no_strays(tmp_path):
    images = ["a.JPG", "b.Tiff", "block/c.webp"]
    for name in [*images, "Thumbs.db", "._a.JPG", ".trash/d.png", "@eaDir/e.jpg", "f.jpg/notes"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert image_files(tmp_path) == [tmp_path / name for name in images]


def through_camera(scene, shape, noise=2.0):
    rng = np.random.default_rng(1)
    down, across = np.meshgrid(*(np.linspace(-1, 1, n) for n in shape), indexing="ij")
    lit = scene * (1 - 0.15 * (down**2 + across**2) + 0.05 * across)
    rgb = (lit[..., None] + rng.normal(0, noise, (*shape, 3))).clip(0, 255).astype(np.uint8)
    return decode_image(cv2.imencode(".jpg", rgb, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes())


@pytest.mark.parametrize("shape", [(224, 224), (600, 800)])
@pytest.mark.parametrize(
    ("level", "reason"), [(0, "black"), (6, "black"), (500, "blown"), (40, "empty"), (170, "empty")]
)
def test_a_frame_without_stone_is_blank(shape, level, reason):
    assert reason in blank_reason(through_camera(level, shape))


def test_black_granite_and_white_marble_are_not_blank():
    shape = (600, 800)
    flecks = np.random.default_rng(2).random(shape) < 0.004
    assert blank_reason(through_camera(8 + 110.0 * flecks, shape)) is None
    veins = cv2.GaussianBlur(cv2.line(np.zeros(shape), (0, 90), (800, 400), 1, 9), (0, 0), 3)
    assert blank_reason(through_camera(250 - 25 * veins, shape)) is None


def test_sixteen_bits_in_which_white_is_zero():
    stored = 65535 - STONE[..., 1].astype(np.uint16) * 257
    data = cv2.imencode(".tif", stored)[1].tobytes()
    black_is_zero = struct.pack("<HHIH", 262, 3, 1, 1)
    assert data.count(black_is_zero) == 1
    data = data.replace(black_is_zero, struct.pack("<HHIH", 262, 3, 1, 0))
    assert (decode_image(data)[..., 0] == STONE[..., 1]).all()


def test_unscaled_twelve_bits_are_named_as_a_cause():
    data = cv2.imencode(".tif", STONE.astype(np.uint16) * 16)[1].tobytes()
    assert "12 bits" in blank_reason(decode_image(data))


def test_a_tiff_of_float_colour_is_not_just_called_broken():
    with pytest.raises(BadInput, match="32-bit colour"):
        check_image(cv2.imencode(".tif", STONE.astype(np.float32), [259, 1])[1].tobytes())


def test_a_link_that_leads_back_up_gives_no_image_twice(tmp_path):
    (tmp_path / "a.jpg").touch()
    (tmp_path / "again").symlink_to(tmp_path)
    assert image_files(tmp_path) == [tmp_path / "a.jpg"]
