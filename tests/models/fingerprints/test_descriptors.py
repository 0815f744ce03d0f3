import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageOps

from slabtrace.errors import BadInput
from slabtrace_models.fingerprints import keypoints
from slabtrace_models.fingerprints.descriptors import Descriptors, unpack_geometry
from slabtrace_models.fingerprints.photos import GreyPhoto
from tests.support.stones import shoot, stone

PHOTO = GreyPhoto.decode(shoot(stone(0, (120, 160))))
FINGERPRINT = Descriptors.of(PHOTO.keypoints)
STORED = FINGERPRINT.dumps()


def test_a_stored_fingerprint_keeps_each_keypoints_bits_position_and_pose():
    again = Descriptors.loads(STORED)
    positions, poses = unpack_geometry(again.geometry)
    assert len(positions) > 50
    assert np.array_equal(again.keys, FINGERPRINT.keys)
    assert np.array_equal(again.signatures, FINGERPRINT.signatures)
    assert abs(positions - PHOTO.keypoints.positions).max() < 0.71
    assert abs(poses / PHOTO.keypoints.poses - 1).max() < 0.02


def test_a_large_photo_gives_the_same_keypoints_in_strips(monkeypatch):
    grey = stone(1)
    whole = keypoints.find_keypoints(grey)
    monkeypatch.setattr(keypoints, "_STRIP_PX", 20_000)
    in_strips = keypoints.find_keypoints(grey)
    misses = abs(whole.positions[:, None] - in_strips.positions)
    assert len(in_strips.positions) == pytest.approx(len(whole.positions), rel=0.01)
    assert np.mean(misses.min(axis=1) < 0.01) > 0.99
    assert np.mean((whole.terms > 0) == (in_strips.terms[misses.argmin(axis=1)] > 0)) > 0.99


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(0, len(STORED) - 1))
def test_a_fingerprint_cut_short_is_refused(length):
    with pytest.raises(BadInput, match="fingerprint"):
        Descriptors.loads(STORED[:length])


def test_a_fingerprint_of_another_format_is_refused():
    with pytest.raises(BadInput, match="format 9"):
        Descriptors.loads(STORED[:6] + b"\x09" + STORED[7:])


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_jpeg_is_turned_upright(orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(PHOTO.grey).save(file := io.BytesIO(), "JPEG", exif=exif)
    upright = np.asarray(ImageOps.exif_transpose(Image.open(file)), int)
    assert abs(GreyPhoto.decode(file.getvalue()).grey - upright).max() <= 2
