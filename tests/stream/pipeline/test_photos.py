import numpy as np
import pytest

from slabtrace.shades.difference import delta_e
from slabtrace_stream.ingest.validation import Delivery
from slabtrace_stream.pipeline.camera_calibration import CameraCalibrator
from tests.support.line import reading
from tests.support.scenes import belt, concrete, granite, jpeg, lay, photograph, shape


def frame(slab, photo, **fields):
    fields |= {"id": f"photo-{slab}", "time": "2026-01-05T08:00:00Z", "slab": slab}
    return Delivery("scanner", "frame", jpeg(photo), fields)


def test_a_scan_gives_the_record_its_size_and_a_cameras_shade(empty_line):
    rng = np.random.default_rng(0)
    scene = belt(rng, (800, 600))
    lay(scene, granite(rng, (600, 400)), *shape("rectangle", rng), share=1, degrees=2)
    empty_line.send(frame("S", photograph(scene, rng), mm_per_pixel="5"))
    record = empty_line["S"]
    assert record.area_m2 == pytest.approx(6, rel=0.01)
    assert record.geometry.usable_mm == pytest.approx((3000, 2000), rel=0.01)
    assert record.shade_source == "camera"


def test_an_empty_floor_gets_advice_and_raises_nothing(line):
    rng = np.random.default_rng(2)
    line.send(frame("S", photograph(concrete(rng, (1200, 900)), rng)))
    record = line["S"]
    assert (record.advice, record.status, record.alerts) == ("no stone found", "uncertain", [])


def test_spectra_calibrate_a_camera_and_its_earlier_photos_too(line):
    rng, slabs = np.random.default_rng(1), [f"S{n}" for n in range(6)]
    for slab in slabs:
        line.send(frame(slab, granite(rng, (200, 200), (150, 130, 110)), mm_per_pixel="1"))
    line.send(*(reading(slab, "Grey", 1) for slab in slabs[1:]))
    assert delta_e(line["S0"].lab, line["S1"].lab) > 5

    calibrator = CameraCalibrator(line.redis, line.pipeline.ledger)
    for dossier in line.client.dossiers_of(slabs):
        calibrator.note(dossier.facts)
    assert calibrator.step()
    line.catch_up()
    assert line["S0"].shade_source == "camera"
    assert delta_e(line["S0"].lab, line["S1"].lab) < 2
