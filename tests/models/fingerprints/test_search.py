import cv2
import numpy as np
import pytest

from slabtrace_edge.simulator import instruments
from slabtrace_edge.simulator.stone import Block
from slabtrace_edge.simulator.varieties import NAMES
from slabtrace_models.fingerprints.descriptors import Descriptors
from slabtrace_models.fingerprints.gallery import Gallery
from slabtrace_models.fingerprints.inverted_file import InvertedFile
from slabtrace_models.fingerprints.parents import ParentSearch
from slabtrace_models.fingerprints.photos import GreyPhoto
from tests.support.stones import (
    CAMERA_FAULTS,
    cut,
    on_belt,
    shoot,
    stone,
    with_label,
    with_ruler,
    with_watermark,
)

SLAB = stone(0)
CENTRE = (250, 140)


def gallery_of(photos):
    fingerprints = [Descriptors.of(photo.keypoints) for photo in photos.values()]
    tiers = [[InvertedFile.of(list(photos), fingerprints)]]
    return Gallery(photos.__getitem__, lambda: tiers)


def locate(gallery, photo, slabs_in=lambda name: [name]):
    return ParentSearch(gallery, slabs_in).of_pieces(photo)[0]


def match(piece, /, **slabs):
    photos = {
        name: GreyPhoto.decode(shoot(slab, n, 1)) for n, (name, slab) in enumerate(slabs.items())
    }
    return locate(gallery_of(photos), GreyPhoto.decode(shoot(piece, 99)))


def find(piece, /, **slabs):
    return match(piece, **slabs).place


def assert_at(place, slab, centre, within=1.5):
    assert place is not None
    assert (place.slab, place.whole) == (slab, False)
    assert place.centre == pytest.approx(centre, abs=within)


@pytest.mark.parametrize(("degrees", "scale"), [(0, 1), (77, 0.6), (180, 1.3), (301, 4)])
def test_a_piece_is_placed_at_any_angle_and_scale(degrees, scale):
    place = find(cut(SLAB, CENTRE, (180, 120), degrees, scale), a=stone(1), b=SLAB, c=stone(2))
    assert_at(place, "b", CENTRE)
    assert cv2.contourArea(np.float32(place.outline)) == pytest.approx(180 * 120, rel=0.03)


@pytest.mark.parametrize("fault", CAMERA_FAULTS)
def test_a_piece_is_found_through_a_cameras_faults_and_not_on_its_neighbour(fault):
    parent, neighbour = (stone(seed, block=1) for seed in (1, 2))
    piece = CAMERA_FAULTS[fault](cut(parent, CENTRE, (180, 180), 30, 1.4), np.random.default_rng(0))
    assert_at(find(piece, neighbour=neighbour, parent=parent), "parent", CENTRE, 12)
    assert find(piece, neighbour=neighbour) is None


def test_a_photo_eight_times_finer_than_the_scan_is_placed():
    assert_at(find(cut(SLAB, CENTRE, (130, 130), 10, 8), a=SLAB), "a", CENTRE)


def test_a_piece_of_an_absent_slab_matches_nothing():
    assert find(cut(SLAB, CENTRE), a=stone(1), b=stone(2)) is None


def test_a_mirror_image_matches_nothing():
    assert find(cut(SLAB, CENTRE)[:, ::-1], a=SLAB) is None


@pytest.mark.parametrize("shape", [(1, 1), (8, 300), (30, 30), (200, 200)])
def test_tiny_and_blank_photos_match_nothing(shape):
    blank = np.full(shape, 128, np.uint8)
    assert find(blank, a=SLAB, b=blank) is None


@pytest.mark.parametrize("grain", [5, 10, 22])
def test_the_next_slab_of_the_block_is_never_the_parent(grain):
    parent, neighbour = (stone(seed, block=1, grain=grain) for seed in (1, 2))
    piece = cut(parent, CENTRE, (190, 190))
    assert find(piece, neighbour=neighbour) is None
    assert_at(find(piece, neighbour=neighbour, parent=parent), "parent", CENTRE)


# For each: a slab's photo, a piece's photo, and how far the slab's pixels have moved.
FIXTURES = {
    "belt": (on_belt, lambda piece: on_belt(piece, degrees=20), (40, 40)),
    "belt, piece square on": (on_belt, on_belt, (40, 40)),
    "belt, piece to one side": (on_belt, lambda piece: on_belt(piece, shift=(130, 70)), (40, 40)),
    "ruler": (with_ruler, lambda piece: with_ruler(on_belt(piece, (290, 420))), (0, 0)),
    "label": (
        lambda s: with_label(s, (10, 200)),
        lambda piece: with_label(piece, (40, 60)),
        (0, 0),
    ),
    "watermark": (with_watermark, with_watermark, (0, 0)),
}


@pytest.mark.parametrize("others", [1, 9])
@pytest.mark.parametrize("name", FIXTURES)
def test_what_all_photos_share_is_no_match_and_hides_none(name, others):
    dress_slab, dress_piece, shift = FIXTURES[name]
    slabs = {f"other{n}": dress_slab(stone(n + 1)) for n in range(others)}
    piece = dress_piece(cut(SLAB, CENTRE, (190, 190), degrees=0))
    assert find(piece, **slabs) is None
    assert_at(find(piece, **slabs, parent=dress_slab(SLAB)), "parent", np.add(CENTRE, shift), 5)


@pytest.mark.parametrize("shift", [(0, 0), (170, 110), (260, 0)])
def test_two_small_pieces_on_one_belt_are_not_one(shift):
    one, other = (on_belt(stone(seed, (110, 130)), shift=shift) for seed in (1, 2))
    assert find(one, other=other) is None


def test_two_slabs_that_fit_equally_give_no_match():
    twin = stone(1, (340, 500))
    twin[20:260, 130:370] = SLAB[20:260, 130:370]
    piece = cut(SLAB, CENTRE)
    assert find(piece, a=SLAB, b=SLAB) is None
    assert find(piece, a=SLAB, b=twin) is None


@pytest.mark.parametrize("dress", [np.asarray, on_belt])
def test_the_parent_is_the_smallest_stone_that_contains_the_piece(dress):
    half = dress(SLAB[:, 160:])
    piece = cut(SLAB, (290, 150), (130, 130))
    assert find(piece, slab=dress(SLAB), half=half).slab == "half"


@pytest.mark.parametrize("dress", [np.asarray, on_belt])
@pytest.mark.parametrize("width", [150, 330])
def test_a_stone_is_not_found_on_a_piece_cut_from_it(dress, width):
    assert find(dress(SLAB), child=dress(SLAB[20:280, 40 : 40 + width])) is None


@pytest.mark.parametrize("dress", [np.asarray, on_belt])
def test_a_piece_that_reaches_past_a_stone_is_not_from_it(dress):
    assert find(dress(SLAB[:, 100:]), sibling=dress(SLAB[:, :320])) is None


def test_of_two_overlapping_parts_of_a_slab_neither_is_guessed():
    left, right = SLAB[:, :330], SLAB[:, 150:]
    assert find(cut(SLAB, (240, 150), (110, 110)), slab=SLAB, a=left, b=right).slab == "slab"


def test_all_of_a_stone_is_that_stone():
    piece = SLAB[40:240, 100:330]
    assert find(np.rot90(piece), piece=piece, slab=SLAB).whole
    again = find(on_belt(piece, degrees=40), piece=on_belt(piece), slab=on_belt(SLAB))
    assert (again.slab, again.whole) == ("piece", True)


def test_a_small_piece_is_placed_in_a_large_scans_own_pixels():
    scan = stone(3, (500, 5000))
    assert_at(find(cut(scan, (4321, 250)), scan=scan), "scan", (4321, 250))


@pytest.mark.parametrize("degrees", [20, 45, 200])
def test_two_close_ups_of_one_spot_are_one_stone(degrees):
    first, second = (cut(SLAB, CENTRE, (170, 170), turn) for turn in (0, degrees))
    again = find(second, first=first, slab=SLAB)
    assert (again.slab, again.whole) == ("first", True)


def test_a_small_faint_piece_is_found_under_a_glare():
    faint = (stone(1) / 8 + 90).astype(np.uint8)
    rows, columns = np.ogrid[:110, :110]
    glare = 150 * np.exp(-((rows - 50) ** 2 + (columns - 40) ** 2) / 250)
    wet = (cut(faint, CENTRE, (110, 110)) + glare).clip(0, 255)
    assert_at(find(wet, other=SLAB, faint=faint), "faint", CENTRE)


@pytest.mark.parametrize("variety", NAMES[::4])
def test_a_simulated_slabs_pieces_are_found_on_it_and_not_on_its_neighbours(variety):
    slabs = {str(position): Block(variety, 1).slab(position) for position in range(3)}
    gallery = gallery_of({n: GreyPhoto.decode(instruments.photo(s).jpeg) for n, s in slabs.items()})
    for wet, tile in enumerate(slabs["1"].pieces()[:2]):
        piece = GreyPhoto.decode(instruments.photo(tile, wet=wet).jpeg)
        assert_at(locate(gallery, piece).place, "1", tile.centre_mm)
        assert locate(gallery, piece, lambda name: {name} - {"1"}).place is None


def sticker(image):
    """Not of ink on paper, so that only other photos can show it to be no stone."""
    image = image.copy()
    image[10:80, 10:120] = stone(7, (70, 110)) // 2 + 150
    return image


def pale(seed):
    return stone(seed) // 2 + 150


def test_a_label_whose_edge_does_not_show_on_a_pale_slab_is_no_match():
    piece = stone(5, (240, 240)) // 2
    assert find(with_label(piece, (10, 10)), pale=with_label(pale(1) + 10, (10, 10))) is None


def test_a_sticker_that_several_stones_carry_is_no_match():
    slabs = {f"pale{n}": sticker(pale(n)) for n in range(2)}
    assert find(sticker(stone(5, (240, 240)) // 2), **slabs) is None


def test_a_small_faint_piece_is_placed_on_a_wide_belt():
    faint = stone(1) // 8 + 170
    piece = on_belt(cut(faint, CENTRE, (200, 200)), (700, 900), (40, -30), 25)
    assert_at(find(piece, faint=faint, other=SLAB), "faint", CENTRE, 5)


@pytest.mark.parametrize(("x", "parent"), [(280, "remnant"), (301, "slab"), (305, "slab")])
def test_a_remnant_that_lacks_a_strip_of_the_piece_is_not_its_parent(x, parent):
    piece = cut(SLAB, (x, 140), (160, 120))
    assert find(piece, slab=SLAB, remnant=SLAB[30:260, 100:370]).slab == parent


def test_a_close_up_with_a_stain_is_no_offcut():
    stained = cut(SLAB, (210, 150), (250, 250), 0, 1.5).astype(float)
    stained[100:260, 90:280] *= 0.35
    place = find(stained, slab=SLAB)
    assert_at(place, "slab", (210, 150))
    assert not place.edges_seen


def test_a_piece_on_a_belt_has_its_edges_seen_and_its_share_of_the_slab():
    place = find(on_belt(cut(SLAB, CENTRE, (190, 190)), degrees=20), slab=on_belt(SLAB))
    assert (place.edges_seen, place.share) == (True, pytest.approx(190**2 / SLAB.size, rel=0.05))


@pytest.mark.parametrize("darkening", [1, 0.4])
def test_two_stones_on_one_floor_are_not_one_from_another_angle(darkening):
    one, other = (
        on_belt(np.uint8(stone(seed, (170, 200)) * darkening), (700, 900)) for seed in (1, 2)
    )
    assert find(cut(one, (450, 350), (440, 440), 25), other=other) is None
