import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageOps

from slabtrace.errors import BadInput
from slabtrace_models.fingerprints.descriptors import Descriptors, GreyPhoto, unpack_marks
from tests.support.stones import stone

FACE = GreyPhoto(stone(0, (120, 160)))
STORED = FACE.print.dumps()


def test_a_stored_print_keeps_each_spots_bits_place_and_pose():
    again = Descriptors.loads(STORED)
    places, poses = unpack_marks(again.marks)
    assert len(places) > 50
    assert np.array_equal(again.codes(), FACE.print.codes())
    assert abs(places - FACE.keypoints.places).max() < 0.71
    assert abs(poses / FACE.keypoints.poses - 1).max() < 0.02


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(0, len(STORED) - 1))
def test_a_print_cut_short_is_refused(length):
    with pytest.raises(BadInput, match="fingerprint"):
        Descriptors.loads(STORED[:length])


def test_a_print_of_another_format_is_refused():
    with pytest.raises(BadInput, match="format 9"):
        Descriptors.loads(STORED[:6] + b"\x09" + STORED[7:])


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_jpeg_is_turned_upright(orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(FACE.grey).save(file := io.BytesIO(), "JPEG", exif=exif)
    upright = np.asarray(ImageOps.exif_transpose(Image.open(file)), int)
    assert abs(GreyPhoto.decode(file.getvalue()).grey - upright).max() <= 2
