from itertools import combinations

import numpy as np
import pytest

from slabtrace.messages import Retract, Spectrum
from slabtrace.shades.difference import delta_e
from slabtrace_edge.simulator import instruments
from slabtrace_edge.simulator.minerals import WAVELENGTHS_NM
from slabtrace_edge.simulator.stone import Block
from slabtrace_edge.simulator.year.mistakes import Crew
from slabtrace_edge.simulator.year.work import Year, YearPlan
from slabtrace_models.data.colorimetry import lab
from tests.support.line import Line, delivery

PLAN = YearPlan(
    slabs=160, days=8, stock_days=2, slabs_a_block=20, readings_a_slab=1, photos=0, returns=0.2
)


def run(crew, plan=PLAN):
    """Gives the year, and all that its stations sent after an opening stock of nothing."""
    year = Year(plan)
    opening = {row.split(",")[1] for row in year.opening_list().splitlines()[1:]}
    work = [each for day in range(plan.days) for each in year.day(day)]
    return year, opening, list(filter(None, [crew.send(*each) for each in work]))


def stock_of(line):
    return {record.id: record.area_m2 for record in line.client.records() if record.stock}


@pytest.mark.parametrize("mistakes", [0, 0.1])
def test_once_every_mistake_is_corrected_the_ledger_has_the_true_stock(
    redis_url, tmp_path, mistakes
):
    crew, line = Crew(1, mistakes, mistakes, wrong_clocks=0), Line(redis_url, tmp_path)
    year, opening, steps = run(crew)
    found = [each for id in list(crew.uncorrected) for each in crew.take_mistakes(id)]
    corrections = [step for each in found for step in each.correction("QA")]
    assert any(isinstance(step.message, Retract) for step in corrections) == bool(mistakes)

    line.send(*(delivery(s) for s in steps + corrections if not isinstance(s.message, Spectrum)))

    def since_opening(areas):
        return {id: area for id, area in areas.items() if id.partition(".")[0] not in opening}

    truth = since_opening({id: stone.area_m2 for id, stone in year.stock.items()})
    assert truth
    assert since_opening(stock_of(line)) == pytest.approx(truth, abs=1e-3)


def test_two_instruments_differ_by_up_to_about_one_delta_e():
    spectrum = instruments.spectrum(Block("Silver Grey", 0).slab())
    errors = [instruments.instrument_error(f"scanner-{n}", 89) for n in range(12)]
    colours = [lab(WAVELENGTHS_NM, spectrum * error) for error in errors]
    assert 0.5 < max(delta_e(*pair) for pair in combinations(colours, 2)) < 1.5


def test_a_slab_can_have_a_real_size():
    slab = Block("Silver Grey", 0, slab_mm=(1280, 1040)).slab()
    assert (np.shape(slab.face), len(slab.pieces())) == ((1040, 1280), 20)
    assert instruments.photo(slab).mm_per_pixel == 1
