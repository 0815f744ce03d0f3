import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slabtrace.messages import check_curve
from slabtrace.shades.difference import delta_e
from slabtrace_edge.simulator.examples import examples
from slabtrace_edge.simulator.instruments import photo, spectrum
from slabtrace_edge.simulator.minerals import WAVELENGTHS_NM
from slabtrace_edge.simulator.stone import Block
from slabtrace_edge.simulator.surface import FINISHES
from slabtrace_edge.simulator.varieties import LOOK_ALIKES, NAMES, NEWCOMER, RECIPES, catalogue
from slabtrace_models.data.colorimetry import lab
from slabtrace_models.data.images import blank_reason, decode_image


def grey(shot):
    return decode_image(shot.jpeg).mean(axis=2, dtype=np.float32)


def mean_lab(stone, wet=False):
    curves = [spectrum(stone, shot, wet=wet) for shot in range(200)]
    return lab(WAVELENGTHS_NM, np.mean(curves, axis=0))


def correlation(a, b):
    return np.corrcoef(a.ravel(), b.ravel())[0, 1]


def best_fit(shot, slab_image):
    """The correlation and place of a piece's middle on a slab's photo, at its best angle."""
    image, fits = grey(shot), []
    middle = (len(image) - 1) / 2
    for degrees in range(0, 360, 3):
        turn = cv2.getRotationMatrix2D((middle, middle), degrees, shot.mm_per_pixel)
        turn[:, 2] += 32 - middle
        patch = cv2.warpAffine(image, turn, (65, 65))
        _, score, _, corner = cv2.minMaxLoc(
            cv2.matchTemplate(slab_image, patch, cv2.TM_CCOEFF_NORMED)
        )
        fits.append((score, (corner[0] + 32, corner[1] + 32)))
    return max(fits)


def test_the_catalogue_has_sixteen_varieties_and_a_newcomer():
    codes = catalogue()
    assert len(set(NAMES)) == 16
    assert NEWCOMER.name not in NAMES
    assert [codes.by_code(r.colour_code).name for r in RECIPES.values()] == [*NAMES, NEWCOMER.name]


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    st.sampled_from(list(RECIPES)),
    st.integers(0, 10**9),
    st.sampled_from(list(FINISHES)),
    st.booleans(),
)
def test_any_stone_gives_a_sound_spectrum_and_photo(variety, seed, finish, wet):
    slab = Block(variety, seed).slab(seed % 7, finish)
    for stone in (slab, slab.pieces()[seed % 6]):
        curve = spectrum(stone, wet=wet)
        check_curve(WAVELENGTHS_NM.tolist(), curve.tolist())
        assert 0.03 < curve.min() <= curve.max() < 1
        assert blank_reason(decode_image(photo(stone, wet=wet).jpeg)) is None


def test_a_seed_gives_the_same_stone_and_another_shot_differs():
    first, again, other = (Block("Wheat Gold", seed).slab() for seed in (1, 1, 2))
    assert photo(first) == photo(again) != photo(other)
    assert photo(first, 1) != photo(first)
    assert spectrum(first).tolist() == spectrum(again).tolist() != spectrum(first, 1).tolist()


def test_a_piece_is_found_at_its_place_on_its_slab_and_not_on_the_next():
    block = Block("Coarse Rose", 3)
    piece = block.slab(0).pieces()[0]
    own, neighbour = (grey(photo(block.slab(position)))[:256, :256] for position in (0, 1))
    score, centre = best_fit(photo(piece), own)
    assert score > 0.8
    assert centre == pytest.approx(piece.centre_mm, abs=2)
    assert best_fit(photo(piece), neighbour)[0] < 0.6


def test_neighbouring_slabs_are_alike_in_the_large_only():
    slabs = [Block("River White", seed).slab(at) for seed, at in ((1, 0), (1, 1), (2, 0))]
    images = [grey(photo(slab)) for slab in slabs]
    large = [cv2.GaussianBlur(image, (0, 0), 10) for image in images]
    fine = [image - blurred for image, blurred in zip(images, large, strict=True)]
    assert correlation(large[0], large[1]) > 0.6
    assert abs(correlation(large[0], large[2])) < 0.3
    assert abs(correlation(fine[0], fine[1])) < 0.15


def test_photos_and_spectra_agree_on_lightness_and_redness():
    slabs = [Block(name, 0).slab() for name in RECIPES]
    seen = np.array([decode_image(photo(slab).jpeg).mean(axis=(0, 1)) for slab in slabs])
    measured = np.array([mean_lab(slab) for slab in slabs])
    assert correlation(seen[:, 1], measured[:, 0]) > 0.98
    assert correlation(seen[:, 0] - seen[:, 1], measured[:, 1]) > 0.9


@pytest.mark.parametrize("group", LOOK_ALIKES, ids=lambda group: group[0])
def test_look_alikes_differ_in_colour_less_than_two_spots_of_one_slab(group):
    first, second = (Block(name, 0).slab() for name in group[:2])
    spots = [lab(WAVELENGTHS_NM, spectrum(first, shot)) for shot in range(100)]
    spread = np.mean([delta_e(a, b) for a, b in zip(spots[:50], spots[50:], strict=True)])
    assert delta_e(mean_lab(first), mean_lab(second)) < spread


def test_a_rough_finish_pales_the_stone_and_water_darkens_it():
    block = Block("Ember Red", 0)
    lightness = [mean_lab(block.slab(finish=finish))[0] for finish in FINISHES]
    assert lightness == sorted(lightness)
    assert mean_lab(block.slab(), wet=True)[0] < lightness[0] - 2
    assert grey(photo(block.slab(finish="flamed"))).mean() > grey(photo(block.slab())).mean() + 15


def test_examples_name_their_block_as_the_specimen():
    made = list(examples(NAMES[:2], range(3), readings=4))
    assert len(made) == 2 * 3 * (4 + 2)
    assert len({(example.variety, example.specimen) for example in made}) == 6
    assert {example.sample.finish for example in made} == {"polished", "honed"}


def test_a_piece_keeps_the_pits_of_its_slab():
    block = Block("Frost White", 0)
    slab, neighbour = block.slab(0, "flamed"), block.slab(1, "flamed")
    assert np.array_equal(slab.pieces()[1].pits, slab.pits[:252, 256:508])
    assert abs(correlation(slab.pits, neighbour.pits)) < 0.05
    assert correlation(grey(photo(slab)), slab.pits) > 0.1
