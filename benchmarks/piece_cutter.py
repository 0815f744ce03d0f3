"""Pieces cut from a slab's photo, as a second camera might see them."""

import cv2
import numpy as np

from tests.support.stones import CAMERA_FAULTS, cut, on_belt, with_label, with_ruler, with_watermark

FIXTURES = ("belt", "ruler", "label", "watermark")


def colours_of(data):
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)


def jpeg(image):
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()


def cut_piece(photo, rng, wet, side_px=None):
    """A square at any angle and at 0.8 to 1.3 times the scale, and its centre on the photo."""
    slab = colours_of(photo)
    side_px = side_px or min(slab.shape[:2]) * rng.uniform(0.35, 0.6)
    margin = side_px * 0.71
    centre = rng.uniform(margin, np.array(slab.shape[1::-1]) - margin).tolist()
    piece = cut(slab, centre, (side_px, side_px), rng.uniform(0, 360), rng.uniform(0.8, 1.3))
    return jpeg(_seen_again(piece, rng, wet)), centre


def _seen_again(piece, rng, wet):
    """Under a lamp to one side, a little out of focus. Water darkens it, and mirrors the lamp."""
    places = np.indices(piece.shape[:2], np.float32).transpose(1, 2, 0) / len(piece)
    from_lamp = np.square(places - rng.uniform(0.15, 0.85, 2).astype(np.float32))
    from_lamp = from_lamp.sum(axis=2, keepdims=True)
    shade = (piece / np.float32(255)) ** rng.uniform(0.85, 1.2)
    shade *= rng.uniform(0.8, 1.05) - 0.2 * from_lamp
    if wet:
        shade = 0.7 * shade**1.3 + 0.7 * np.exp(-from_lamp / 0.015)
    levels = cv2.GaussianBlur(255 * shade, (0, 0), rng.uniform(0.4, 1))
    levels += 2.5 * rng.standard_normal(levels.shape, np.float32)
    return np.rint(levels).clip(0, 255).astype(np.uint8)


def faulty_piece(photo, fault, rng):
    """A piece whose photo also has one of CAMERA_FAULTS."""
    grey = cv2.cvtColor(colours_of(photo), cv2.COLOR_BGR2GRAY)
    side_px = min(grey.shape) * rng.uniform(0.45, 0.6)
    centre = rng.uniform(side_px * 0.8, np.array(grey.shape[::-1]) - side_px * 0.8).tolist()
    piece = cut(grey, centre, (side_px, side_px), rng.uniform(0, 360), rng.uniform(1, 1.6))
    return jpeg(_seen_again(CAMERA_FAULTS[fault](piece, rng)[..., None], rng, wet=False))


def with_fixture(photo, fixture, rng=None):
    """With one of the FIXTURES. Given `rng`, it lies anyhow on the belt."""
    grey = cv2.cvtColor(colours_of(photo), cv2.COLOR_BGR2GRAY)
    if fixture == "belt":
        grey = np.ascontiguousarray(grey if len(grey) <= grey.shape[1] else np.rot90(grey))
        shift, degrees = (rng.uniform(-120, 120, 2), rng.uniform(0, 360)) if rng else ((0, 0), 0)
        return jpeg(on_belt(grey, (700, 900), shift, degrees))
    if fixture == "label":
        return jpeg(with_label(grey, (10, 10)))
    return jpeg((with_ruler if fixture == "ruler" else with_watermark)(grey))
