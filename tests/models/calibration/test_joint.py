import numpy as np
from msgspec.structs import replace

from slabtrace.verdicts import Score
from slabtrace_models.calibration import evidence
from slabtrace_models.calibration.card import (
    Calibration,
    Card,
    HeldOut,
    Joint,
    KindCard,
    SurfaceCondition,
    Thresholds,
)
from slabtrace_models.calibration.joint import FEWEST_SPECIMENS, fit_joint
from slabtrace_models.inference.fusion import fuse

VARIETIES = ["Grey", "Rose"]
KIND = KindCard(
    method="auto",
    varieties=VARIETIES,
    examples=0,
    specimens=0,
    conditions=[SurfaceCondition(finish=None, wet=False)],
    calibration=Calibration(
        thresholds=[Thresholds(sure=0.9, ruled_out=0.002, familiar=3, unknown=4)]
    ),
    held_out=HeldOut(),
)


def held_out(specimens, shared, seed=0):
    """Each kind's evidence is calibrated by itself, and their errors correlate by `shared`."""
    rng = np.random.default_rng(seed)
    leads = 4.5 + 3 * rng.multivariate_normal([0, 0], [[1, shared], [shared, 1]], specimens)
    return [
        {
            (VARIETIES[n % 2], f"block {n}"): [np.roll([0, -lead], n % 2)]
            for n, lead in enumerate(of_kind)
        }
        for of_kind in leads.T
    ]


def test_kinds_that_err_together_count_as_one_and_independent_ones_as_two():
    assert 0.45 < fit_joint(KIND, *held_out(3000, shared=0.99)).weight < 0.6
    assert 0.85 < fit_joint(KIND, *held_out(3000, shared=0)).weight < 1.2


def test_the_true_variety_of_new_specimens_is_hardly_ever_ruled_out():
    joint = fit_joint(KIND, *held_out(3000, shared=0.5))
    spectra, frames = held_out(10_000, shared=0.5, seed=1)
    leads = -np.array([spectra[key][0].sum() + frames[key][0].sum() for key in spectra])
    truth = 1 / (1 + np.exp(-joint.weight * leads))
    assert (truth < joint.ruled_out).mean() <= 0.005
    assert (1 - truth < joint.ruled_out).mean() > 0.6


def test_too_few_specimens_with_both_kinds_give_no_joint_calibration():
    spectra, frames = held_out(2 * FEWEST_SPECIMENS, shared=0)
    few = dict(list(frames.items())[: FEWEST_SPECIMENS - 1])
    one_variety = {key: rows for key, rows in frames.items() if key[0] == "Grey"}
    assert fit_joint(KIND, spectra, few) is None
    assert fit_joint(KIND, spectra, one_variety) is None


def test_fusion_takes_its_weight_and_cut_from_the_card():
    card = Card(version="1", varieties=VARIETIES, spectra=KIND, frames=KIND)
    said = [Score("1", np.array([0, -1.25 * evidence.STEPS, 0, 0], evidence.WORD).tobytes())]
    cautious = fuse(card, said, said)
    measured = fuse(replace(card, joint=Joint(weight=1.5, ruled_out=0.05)), said, said)
    assert (cautious.status, cautious.plausible) == ("uncertain", VARIETIES)
    assert (measured.status, measured.plausible) == ("identified", ["Grey"])
