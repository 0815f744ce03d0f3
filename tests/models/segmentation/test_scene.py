import cv2
import numpy as np
import pytest

from slabtrace_models.segmentation.advice import BLURRED, GLARE, MOVE_CLOSER
from slabtrace_models.segmentation.features import pixel_features
from slabtrace_models.segmentation.ground import is_board_gap
from slabtrace_models.segmentation.piece import NO_STONE
from slabtrace_models.segmentation.polygons import transformed
from slabtrace_models.segmentation.scene import find_pieces, read_scene
from tests.support import scenes, stones
from tests.support.scenes import GROUNDS, granite, jpeg, lay, overlap, photograph, shape

SIZE = (800, 600)
PINK = (190, 140, 130)


def one_piece(ground="concrete", name="rectangle", light="even", blur_px=0.7, **place):
    rng = np.random.default_rng(1)
    scene = GROUNDS[ground](rng, SIZE)
    laid = lay(scene, granite(rng, (480, 320), PINK), *shape(name, rng), **{"share": 0.7} | place)
    return photograph(scene, rng, light, blur_px), laid


@pytest.mark.parametrize("ground", GROUNDS)
def test_a_piece_is_found_on_each_ground(ground):
    photo, laid = one_piece(ground, degrees=20, tilt=25, lift=5)
    (piece,) = find_pieces(photo).pieces
    assert overlap(piece, laid, SIZE) > 0.97
    assert (piece.sawn, piece.edges_seen, piece.advice) == (True, True, None)


@pytest.mark.parametrize("name", ["sink", "corner", "offcut", "ragged"])
def test_the_outline_follows_each_shape(name):
    photo, laid = one_piece("belt", name, degrees=10, share=0.9)
    (piece,) = find_pieces(photo).pieces
    assert len(piece.holes) == len(laid.holes)
    assert overlap(piece, laid, SIZE) > 0.97


@pytest.mark.parametrize("ground", GROUNDS)
def test_an_empty_ground_is_no_stone(ground):
    rng = np.random.default_rng(2)
    scene = read_scene(jpeg(photograph(GROUNDS[ground](rng, scenes.SIZE), rng)))
    assert (scene.pieces, scene.advice) == ((), NO_STONE)


@pytest.mark.parametrize("mark", [np.copy, stones.with_watermark, "label"])
def test_stone_that_fills_the_frame_stays_whole(mark):
    grey = stones.stone(1, (400, 560))
    marked = stones.with_label(grey, (200, 150)) if mark == "label" else mark(grey)
    (piece,) = read_scene(stones.shoot(marked)).pieces
    assert (piece.fills_frame, piece.edges_seen, piece.advice) == (True, False, None)
    assert piece.face(marked).pixels is marked


def test_a_shadow_does_not_divide_a_piece():
    photo, laid = one_piece(light="shadow", degrees=15)
    (piece,) = find_pieces(photo).pieces
    assert overlap(piece, laid, SIZE) > 0.97


def test_pieces_of_one_slab_side_by_side_are_told_apart_largest_first():
    rng = np.random.default_rng(3)
    scene, slab = scenes.pallet(rng, SIZE), granite(rng, (400, 400), (120, 130, 150))
    laid = [
        lay(scene, slab[:, left:right], *shape("rectangle", rng), (x, 0.5), 400 / 600, lift=4)
        for left, right, x in ((0, 180, 0.3), (180, 310, 0.505), (310, 400, 0.655))
    ]
    pieces = find_pieces(photograph(scene, rng)).pieces
    assert [overlap(*pair, SIZE) > 0.93 for pair in zip(pieces, laid, strict=True)] == [True] * 3


@pytest.mark.parametrize("count", [0, 2])
def test_a_gap_between_a_pallets_boards_is_no_piece(count):
    rng = np.random.default_rng(1)
    scene = np.float32(scenes.pallet(rng, (1200, 800)))
    for colour, x in [(PINK, 0.27), ((90, 110, 160), 0.73)][:count]:
        stone = np.float32(granite(rng, colour=colour)[50:350, 100:500])
        lay(scene, stone, *shape("rectangle", rng), (x, 0.5), 0.8 - x / 2, 80)
    assert len(read_scene(jpeg(photograph(scene, rng))).pieces) == count


@pytest.mark.parametrize(("gap_px", "is_gap"), [(120, True), (40, False)])
def test_dark_stone_over_a_narrower_gap_is_not_the_gap(gap_px, is_gap):
    photo = np.full((480, 640, 3), 170, np.uint8)
    photo[:, 320 - gap_px // 2 : 320 + gap_px // 2] = 60
    photo[120:360, 260:380] = 30
    outline = np.array([[260, 120], [380, 120], [380, 360], [260, 360]])
    assert is_board_gap(outline, pixel_features(photo)) is is_gap


def test_black_sills_laid_end_to_end_are_pieces():
    rng = np.random.default_rng(1)
    scene, sill = scenes.concrete(rng, SIZE), np.full((80, 300, 3), 35, np.float32)
    for x in (0.29, 0.71):
        lay(scene, sill, *shape("rectangle", rng), (x, 0.5), 0.5, lift=4)
    assert len(find_pieces(photograph(scene, rng)).pieces) == 2


def test_a_piece_that_leaves_the_frame_has_edges_unseen():
    photo, laid = one_piece("belt", centre=(0.75, 0.5), share=1.1, degrees=5)
    (piece,) = find_pieces(photo).pieces
    assert overlap(piece, laid, SIZE) > 0.95
    assert not piece.edges_seen


@pytest.mark.parametrize("reduction", [1, 3])
def test_a_tilted_piece_is_set_square_from_pixels_of_any_size(reduction):
    photo, laid = one_piece(degrees=25, tilt=45)
    (piece,) = find_pieces(photo).pieces
    small = cv2.resize(photo, None, fx=1 / reduction, fy=1 / reduction)
    pixels, mask, to_photo = piece.face(small)
    height, width = mask.shape
    assert width / height == pytest.approx(1.5, rel=0.05)
    corners = np.array([[0, 0], [width, 0], [width, height], [0, height]]) - 0.5
    assert transformed(corners, to_photo) == pytest.approx(laid.outline, abs=1.5)
    assert pixels[mask > 0].mean(axis=0) == pytest.approx(pixels[9:-9, 9:-9].mean((0, 1)), abs=2)


@pytest.mark.parametrize(
    ("fault", "advice"),
    [({"share": 0.2}, MOVE_CLOSER), ({"light": "glare"}, GLARE), ({"blur_px": 3}, BLURRED)],
)
def test_a_poor_photo_gets_advice(fault, advice):
    assert find_pieces(one_piece("belt", **fault)[0]).advice == advice


def test_outlines_are_in_the_pixels_of_a_large_photo():
    photo, laid = one_piece(degrees=10)
    (piece,) = read_scene(jpeg(cv2.resize(photo, None, fx=4, fy=4))).pieces
    assert piece.photo_size == (3200, 2400)
    assert piece.outline.mean(axis=0) == pytest.approx(4 * laid.outline.mean(axis=0) + 1.5, abs=2)


@pytest.mark.parametrize("seed", range(25))
def test_any_image_gives_outlines_within_it(seed):
    rng = np.random.default_rng(seed)
    width, height = rng.choice([1, 17, 40, 301, 420, 700], 2).tolist()
    image = np.full((height, width, 3), rng.integers(256, size=3), np.uint8)
    for _ in range(rng.integers(6)):
        corners = rng.uniform(-0.2, 1.2, (rng.integers(3, 7), 2)) * (width, height)
        cv2.fillPoly(image, [corners.astype(np.int32)], rng.integers(256, size=3).tolist())
    image = cv2.add(image, rng.integers(rng.choice([1, 40]), size=image.shape, dtype=np.uint8))
    for piece in find_pieces(image).pieces:
        assert ((piece.outline > -0.51) & (piece.outline < (width, height))).all()
        face = piece.face(image, 100)
        assert face.pixels.shape[:2] == face.mask.shape
