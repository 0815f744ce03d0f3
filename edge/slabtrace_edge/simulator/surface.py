"""What a finish and water do to a stone's colour."""

from typing import NamedTuple

from slabtrace_edge.simulator.minerals import Floats


class Finish(NamedTuple):
    """A rough face scatters white light (`veil`), and its pits cast shadows (`relief`)."""

    veil: float
    relief: float


FINISHES = {
    "polished": Finish(0.0, 0.0),
    "honed": Finish(0.04, 0.01),
    "flamed": Finish(0.10, 0.07),
    "sandblasted": Finish(0.15, 0.04),
    "bush-hammered": Finish(0.19, 0.11),
}


def finished(reflectance: Floats, finish: str, wet: bool) -> Floats:
    """Water fills the roughness and traps light, so wet stone is darker and deeper in colour."""
    veil = FINISHES[finish].veil
    if wet:
        reflectance, veil = 0.8 * reflectance / (1 - 0.2 * reflectance), veil / 5
    return veil + (1 - veil) * reflectance
