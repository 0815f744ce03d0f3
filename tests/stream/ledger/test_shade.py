import pytest

from slabtrace.shades.camera import CameraCalibration
from tests.support.line import labels, message, photo, reading, reflectance


def readings(slab, minute, count, gain=1.0):
    curve = [gain * value for value in reflectance("Grey", 3)]
    return [reading(slab, "Grey", minute + n / 60, reflectance=curve) for n in range(count)]


def test_a_piece_has_its_own_shade_once_that_is_clearly_another(line, send):
    send(*readings("S", 0, 5), message("cut", 1, slab="S", pieces=["dark", "alike", "unread"]))
    send(*readings("dark", 2, 3, 0.5), *readings("alike", 2, 3, 1.02))
    parent = line["S"].lab
    assert (line["dark"].shade_source, line["dark"].shade_readings) == ("own", 3)
    assert line["dark"].lab[0] < parent[0] - 10
    for piece in ("alike", "unread"):
        assert (line[piece].lab, line[piece].shade_source) == (parent, "inherited")


@pytest.mark.parametrize(("gain", "averaged"), [(0.5, 3), (1.02, 8)])
def test_a_later_visit_is_averaged_only_with_an_earlier_one_that_agrees(line, send, gain, averaged):
    send(*readings("S", 0, 5), *readings("S", 600, 3, gain), *readings("alone", 600, 3, gain))
    assert line["S"].shade_readings == averaged
    assert (line["S"].lab == line["alone"].lab) == (averaged == 3)


def test_a_cameras_shade_is_calibrated_and_yields_to_readings(line):
    line.send(*labels("S"), photo("S", 1, lab_100=(5000, 100, 200)))
    assert (line["S"].lab, line["S"].shade_source) == ((50, 1, 2), "camera")
    darker = CameraCalibration(((1, 0, 0, -3), (0, 1, 0, 0), (0, 0, 1, 0)))
    line.pipeline.ledger.use_camera("camera", darker, ["S"])
    line.catch_up()
    assert line["S"].lab == (47, 1, 2)
    line.send(*readings("S", 0, 1))
    assert line["S"].shade_source == "own"
