"""Fits the weight of spectra and frames together, on held-out specimens that have both.

Where the two kinds err on different look-alikes, together they are surer than either suggests.
Where they err together, as on a block that is off in shade, they are less so.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.optimize import minimize_scalar

from slabtrace_models.calibration import evidence
from slabtrace_models.calibration.card import Joint, KindCard
from slabtrace_models.calibration.temperature import log_loss
from slabtrace_models.data.arrays import Floats, Ints, log_softmax
from slabtrace_models.data.samples import Example

# The evidence, in nats, of each held-out measurement, by its variety and specimen.
BySpecimen = dict[tuple[str, str], list[Floats]]

FEWEST_SPECIMENS = 60
READINGS = (2, 4, 8)
WEIGHTS = (0.4, 2.0)
MAX_FALSE_ALARMS = 0.003
MAX_RULED_OUT = 0.05


def by_specimen(examples: Sequence[Example], rows: Ints) -> BySpecimen:
    """`rows` are the examples' evidence. One with no specimen can be paired with nothing."""
    found: BySpecimen = defaultdict(list)
    for example, row in zip(examples, rows, strict=True):
        if example.specimen:
            found[example.variety, example.specimen].append(row[:-2] / evidence.STEPS)
    return found


def fit_joint(kind: KindCard, spectra: BySpecimen, frames: BySpecimen) -> Joint | None:
    """`kind` is the spectra's card. Both kinds must know the same varieties."""
    both = sorted(spectra.keys() & frames.keys())
    if len(both) < FEWEST_SPECIMENS or {variety for variety, _ in both} != set(kind.varieties):
        return None
    trials = [
        (kind.varieties.index(specimen[0]), logits)
        for specimen in both
        for logits in _sums(spectra[specimen], frames[specimen], kind.calibration.correlation)
    ]
    labels, sums = (np.array(column) for column in zip(*trials, strict=True))
    weight = minimize_scalar(lambda w: log_loss(w * sums, labels), bounds=WEIGHTS).x
    truth = np.exp(log_softmax(weight * sums))[np.arange(len(labels)), labels]
    # Trials of one specimen fail together, so few specimens can vouch only for a low cut.
    highest = min(MAX_RULED_OUT, MAX_FALSE_ALARMS * len(both) / 20)
    cut = min(highest, np.quantile(truth, MAX_FALSE_ALARMS, method="lower"))
    return Joint(weight=round(float(weight), 3), ruled_out=float(cut))


def _sums(spectra: list[Floats], frames: list[Floats], correlation: float) -> Iterator[Floats]:
    """Each frame with a few of its specimen's spectra, taken in turn."""
    start = 0
    for frame in frames:
        for count in sorted({min(count, len(spectra)) for count in READINGS}):
            some = [spectra[(start + step) % len(spectra)] for step in range(count)]
            start += count
            yield frame + evidence.effective_sample_size(count, correlation) * np.mean(some, axis=0)
