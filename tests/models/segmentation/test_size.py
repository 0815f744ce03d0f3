import numpy as np
import pytest

from slabtrace_models.segmentation.piece import Piece
from slabtrace_models.segmentation.polygons import area
from slabtrace_models.segmentation.scene import read_scene
from slabtrace_models.segmentation.shade import camera_lab
from slabtrace_models.segmentation.size import largest_rectangle, measure
from tests.support.scenes import SHAPES, belt, granite, jpeg, lay, photograph, shape


def turned(points, degrees):
    cosine, sine = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array(points, float) @ [[cosine, sine], [-sine, cosine]]


@pytest.mark.parametrize("name", SHAPES)
def test_a_scan_gives_size_and_area_within_one_percent(name):
    rng = np.random.default_rng(SHAPES.index(name))
    scene, (outline, holes) = belt(rng, (1000, 750)), shape(name, rng)
    laid = lay(scene, granite(rng, (600, 400)), outline, holes, share=1, degrees=3)
    (piece,) = read_scene(jpeg(photograph(scene, rng))).pieces
    geometry = measure(piece, mm_per_pixel=4)
    true_px = area(laid.outline) - sum(map(area, laid.holes))
    assert geometry.area_m2 == pytest.approx(true_px * 16e-6, rel=0.01)
    assert geometry.size_mm == pytest.approx(np.ptp(outline, axis=0) * (3000, 2000), rel=0.01)
    assert len(geometry.outline) <= 64


def test_stone_that_fills_the_frame_has_no_size():
    assert measure(Piece.whole_frame((800, 600)), 1) is None


BOX = [(0, 0), (900, 0), (900, 600), (0, 600)]


@pytest.mark.parametrize("degrees", [0, 17, 118])
@pytest.mark.parametrize(
    ("outline", "holes", "sides"),
    [
        (BOX, [], (600, 900)),
        ([(0, 0), (900, 0), (900, 200), (500, 200), (500, 600), (0, 600)], [], (500, 600)),
        (BOX, [[(100, 150), (400, 150), (400, 450), (100, 450)]], (500, 600)),
        ([(0, 0), (900, 0), (700, 600), (0, 600)], [], (600, 700)),
    ],
)
def test_the_largest_rectangle_at_any_turn(outline, holes, sides, degrees):
    found = largest_rectangle(turned(outline, degrees), tuple(turned(h, degrees) for h in holes))
    assert sorted(found) == pytest.approx(sides, rel=0.005)


def test_the_shade_is_the_stones_own_without_ground_or_label():
    photo = np.zeros((600, 800, 3), np.uint8)
    photo[100:500, 100:700] = 119  # the grey of L* 50
    photo[150:250, 150:300] = 240
    piece = Piece((800, 600), np.array([[100, 100], [699, 100], [699, 499], [100, 499.0]]))
    assert camera_lab(piece, photo) == pytest.approx((50, 0, 0), abs=0.2)
    assert camera_lab(piece, np.full_like(photo, 255)) is None
