"""A photo of several pieces, on the Identify page and on a phone."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.app.web.browsing import assert_fits
from tests.app.web.serving import photo
from tests.support import scenes
from tests.support.line import message
from tests.support.waiting import wait_for


@pytest.fixture
def pallet(empty_line):
    """Two slabs are photographed, and a piece of each lies on a pallet."""
    rng = np.random.default_rng(1)
    ground = np.float32(scenes.pallet(rng, (1200, 800)))
    slabs = {"S-1": ("Rosa Beta", (190, 140, 130), 0.27), "S-2": ("Azul", (90, 110, 160), 0.73)}
    for slab, (variety, colour, x) in slabs.items():
        face = scenes.granite(rng, colour=colour)
        empty_line.send(
            message("label", 0, slab=slab, variety=variety),
            photo(slab, scenes.jpeg(np.uint8(face.clip(0, 255))), 1),
        )
        piece = np.float32(face[50:350, 100:500])
        scenes.lay(ground, piece, *scenes.shape("rectangle", rng), (x, 0.5), 0.8 - x / 2, 80)
    jpeg = scenes.jpeg(scenes.photograph(ground, rng))
    return {"name": "pallet.jpg", "mimeType": "image/jpeg", "buffer": jpeg}


def test_identify_draws_each_piece_with_its_answer(pallet, phone):
    phone.goto("/identify")

    phone.locator(".drop input").set_input_files(pallet)

    expect(phone.locator(".answers li")).to_contain_text(["cut from S-1", "cut from S-2"])
    numbers = phone.locator(".answers .number").all_text_contents()
    expect(phone.locator(".outlined text")).to_have_text(numbers)
    assert_fits(phone)


def test_a_pallet_photo_waits_for_the_network_and_a_piece_gets_a_label(
    empty_line, lane, pallet, phone
):
    phone.goto("/station")
    phone.wait_for_selector("#station[data-cached]")
    phone.context.set_offline(True)
    phone.get_by_label("Photograph a pallet").set_input_files(pallet)
    expect(phone.locator("#link")).to_contain_text("No connection. 1 waiting")
    phone.context.set_offline(False)

    answers = phone.locator(".answers li")
    expect(answers).to_contain_text(["Rosa BetaCut from S-1", "AzulCut from S-2"])
    assert_fits(phone)
    azul = answers.filter(has_text="Cut from S-2").first
    azul.get_by_role("button", name="Give it a label").click()
    azul.get_by_role("link", name="Print").click()

    expect(phone.locator(".label")).to_contain_text("Azul")
    piece = phone.locator(".label b").inner_text()
    wait_for(lambda: empty_line[piece].stock, "the piece to be stock")
    assert (empty_line[piece].parent, empty_line["S-2"].stock) == ("S-2", True)
