"""What a photo, and a match of its grain, do to the records."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from slabtrace import floor
from slabtrace.records import Geometry, Place
from slabtrace.stock import Stock
from tests.stream.ledger.test_order import MESSAGE, MINUTES, SLABS, outcome
from tests.support.line import kinds, labels, message, photo, reading

# On a photo at 2 mm a pixel, this is a piece of 2,000 x 1,000 mm.
OUTLINE = ((0, 0), (1000, 0), (1000, 500), (0, 500))


def found(slab, minute, on, *, whole=False, edges=False):
    place = on and Place(on, on, (0, 0), OUTLINE, whole, edges)
    return photo(slab, minute, unlabelled=bool(on), mm_per_pixel=2, place=place)


def totals(line):
    amount = Stock(line.client).amount()
    return amount.pieces, amount.area_m2


@pytest.fixture
def slab(send):
    send(
        *labels("S", size_mm=[2750, 2000, 20]),
        photo("S", 0, mm_per_pixel=2),
        message("pack", 1, container="bundle", slabs=["S"]),
    )


def test_a_close_up_leaves_its_slab_in_stock_and_asks(line, send, slab):
    send(found("?", 2, "S"))
    assert (line["S"].stock, line["S"].container, totals(line)) == (True, "bundle", (1, 5.5))
    piece = line["?"]
    assert (piece.parent, piece.variety, piece.stock) == ("S", "Grey", False)
    assert (kinds(piece.alerts), floor.review(line.client).slabs) == (["possible_offcut"], [piece])
    send(message("offcut", 3, slab="?", is_offcut=False, by="QA"))
    assert (line["?"].alerts, totals(line)) == ([], (1, 5.5))
    send(message("offcut", 4, slab="?", is_offcut=True, by="QA"))
    assert (line["?"].area_m2, totals(line)) == (2, (2, 5.5))


def test_pieces_with_their_own_edges_share_their_slabs_area(line, send, slab):
    send(found("P", 2, "S", edges=True))
    assert (line["P"].size_mm, line["P"].alerts, line["S"].area_m2) == ((2000, 1000, 20), [], 3.5)
    send(*(found(piece, 3, "S", edges=True) for piece in "QR"))
    assert (line["R"].area_m2, totals(line)) == (1.5, (4, 5.5))


def test_a_found_piece_adds_no_area_to_a_later_cut_of_the_whole_slab(line, send, slab):
    send(found("?", 2, "S", edges=True))
    send(message("cut", 3, slab="S", pieces=["P", "Q"], size_mm=[1100, 2000, 20]))
    assert (line["?"].area_m2, totals(line)) == (1.1, (3, 5.5))


def test_a_piece_of_a_slab_that_was_declared_cut_may_be_counted_already(line, send, slab):
    send(message("cut", 2, slab="S", pieces=["P"], size_mm=[2000, 1000, 20]))
    send(found("?", 3, "S", edges=True))
    assert (kinds(line["?"].alerts), totals(line)) == (["possible_offcut"], (1, 2))


def test_a_scan_gives_a_size_but_an_unlabelled_one_adds_no_area(line, send):
    geometry = Geometry((3000, 2000), 5.2, (2800, 1700))
    send(photo("S", 0, geometry=geometry), photo("?", 0, unlabelled=True, geometry=geometry))
    assert (line["S"].size_mm, line["S"].geometry) == ((3000, 2000, 0), geometry)
    assert (line["S"].thickness_mm, totals(line)) == (None, (2, 5.2))


def test_a_poor_photo_gives_its_advice_and_teaches_nothing(line, send):
    send(*labels("S"), photo("S", 1, advice="Move closer"))
    assert (line["S"].advice, line["S"].frames) == ("Move closer", 1)
    assert list(line.client.examples()) == []


def test_a_piece_on_two_stones_photos_names_both(line, send):
    send(photo("?", 0, unlabelled=True, rivals=("A", "B")))
    assert "photos of A and B" in line["?"].reasons[-1]


def test_a_piece_under_a_new_id_stays_in_its_crate_and_ships_with_it(line, send):
    send(
        message("label", 0, slab="X", variety="Grey", size_mm=[600, 300, 20]),
        reading("X", "Red", 0),
        photo("X", 0),
        message("pack", 1, container="C", slabs=["X"]),
        message("move", 2, container="C", location="Yard"),
        found("Y", 3, "X", whole=True),
    )
    piece = line["Y"]
    assert (piece.container, piece.location, piece.size_mm) == ("C", "Yard", (600, 300, 20))
    assert line.client.container("C").slabs == ["Y"]
    send(message("ship", 4, container="C"))
    assert (line["Y"].state, line["Y"].flags) == ("shipped", [])
    assert "doubtful_shipped" in kinds(line["Y"].alerts)


def test_once_packed_under_its_new_id_it_does_not_ship_with_the_old_crate(line, send):
    send(
        photo("X", 0),
        message("pack", 1, container="C", slabs=["X"]),
        found("Y", 2, "X", whole=True),
        message("pack", 3, container="D", slabs=["Y"]),
        message("ship", 4, container="C"),
    )
    assert (line["Y"].state, line["Y"].container) == ("in_stock", "D")


def test_a_match_to_stone_that_has_left_is_flagged(line, send):
    send(photo("H", 0), message("ship", 1, slab="H"))
    send(found("part", 2, "H"), found("all", 2, "H", whole=True))
    assert kinds(line["part"].flags) == kinds(line["all"].flags) == ["activity_after_leaving"]


MATCHES = st.fixed_dictionaries(
    {slab: st.tuples(MINUTES, st.none() | SLABS, st.booleans(), st.booleans()) for slab in "ABCDE"}
)


@settings(max_examples=30, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(MESSAGE, min_size=6, max_size=16), MATCHES, st.randoms(use_true_random=False))
def test_order_does_not_matter_with_matches_either(line, messages, matches, random):
    plant = messages + [
        found(slab, minute, None if on == slab else on, whole=whole, edges=edges)
        for slab, (minute, on, whole, edges) in matches.items()
    ]
    shuffled = [[one] for one in random.sample(plant, len(plant))]
    assert outcome(line, shuffled) == outcome(line, [plant])
