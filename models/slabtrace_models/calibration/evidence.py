"""The bytes of Score.evidence: little-endian 16-bit integers, so that sums are exact in any order.

One integer a variety holds its log-likelihood below the best one's. Two more follow: the
novelty, and a tag, which is twice the index of the card's condition, plus one for SCE.
The format belongs to the model file's version, and the Score names the model.
"""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct, field

from slabtrace_models.data.arrays import Floats, Ints

STEPS = 256
# One wild reading (a sticker, a tilted instrument) may count only this much against a variety.
FLOOR_NATS = 24.0
MAX_NOVELTY = 100.0
WORD = np.dtype("<i2")


class EvidenceScale(Struct, frozen=True):
    """Turns a ranker's scores into log-likelihoods, and its novelty into standard deviations.

    `inverse_temperature[i, j]` is in nats for each unit by which j trails the best one, i.
    """

    inverse_temperature: Floats = field(name="sharpness")
    usual_novelty: float
    novelty_spread: float

    def evidence(self, scores: Floats, novelty: Floats) -> Ints:
        """Rows of evidence with a tag of zero."""
        rows = np.zeros((len(scores), scores.shape[1] + 2))
        logits = scores - scores.max(axis=1, keepdims=True)
        logits *= self.inverse_temperature[scores.argmax(axis=1)]
        np.maximum(logits, -FLOOR_NATS, out=rows[:, :-2])
        novelty = (novelty - self.usual_novelty) / self.novelty_spread
        np.minimum(np.maximum(novelty, -MAX_NOVELTY), MAX_NOVELTY, out=rows[:, -2])
        # Rounding down leaves only the best variety at zero, however close the second is.
        return np.asarray(np.floor(rows * STEPS), WORD)


def tag(condition: int, specular: str | None) -> int:
    return 2 * condition + (specular == "SCE")


def tag_of(evidence: bytes) -> int:
    return int.from_bytes(evidence[-WORD.itemsize :], "little")


def retagged(evidence: bytes, tag: int) -> bytes:
    return evidence[: -WORD.itemsize] + tag.to_bytes(WORD.itemsize, "little")


def split(rows: Ints) -> list[bytes]:
    data, size = rows.tobytes(), rows.shape[1] * WORD.itemsize
    return [data[start : start + size] for start in range(0, len(data), size)]


def join(evidence: Sequence[bytes]) -> Ints:
    return np.frombuffer(b"".join(evidence), WORD).reshape(len(evidence), -1)


def effective_sample_size(count: float, correlation: float) -> float:
    """How many independent readings `count` equally correlated ones are worth.

    >>> [round(effective_sample_size(*case), 2) for case in [(1, 0.25), (20, 1), (1e9, 0.25)]]
    [1.0, 1.0, 4.0]
    """
    return count / (1 + (count - 1) * correlation)
