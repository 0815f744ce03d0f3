"""Compiles a committee of kernel models into a few matrices.

One reading costs what NumPy's calls cost, so all members go through each call together, padded to
one width, and every linear step is folded into the matrix that follows it.
"""

from collections.abc import Sequence

import numpy as np

from slabtrace_models.data.arrays import Floats
from slabtrace_models.spectra.parameters import EnsembleMember
from slabtrace_models.spectra.views import pieces_of, shares, terms

# Votes are like probabilities, but may be negative: a score is their logarithm, softened by this.
SOFTNESS = 0.15
# Added to squared distances: a rounded peak of the kernel keeps rounding errors small.
ROUNDING = 1e-9


class CompiledCommittee:
    """Each member's point is (1, its embedding, 1, padding).

    The second 1 lifts it before it goes onto the sphere. The first is set afterwards, and brings
    in the constant part of its distance from each centre.
    """

    def __init__(self, members: Sequence[EnsembleMember]) -> None:
        counts = [member.bands.shape[1] for member in members]
        width = max(counts)
        self._bands = np.hstack(
            [m.bands[:, np.minimum(np.arange(width), m.bands.shape[1] - 1)] for m in members]
        )
        self._shares = np.array([shares(count, width) for count in counts])
        self._slope_shares = np.array([shares(count - 1, width - 1) for count in counts])
        self._terms = sorted({term for member in members for term, _ in pieces_of(member.views)})
        self._centres = [_distance_matrix(member) for member in members]
        length = max(map(len, self._centres))
        self._embed = np.array([self._embedding(member, width, length) for member in members])
        self._offsets = np.zeros((len(members), 1, length))
        for offsets, member in zip(self._offsets, members, strict=True):
            offsets[0, 1 : len(member.embed.offset) + 2] = *member.embed.offset, 1
        say = 1 / (SOFTNESS * len(members))
        self._votes = say * np.vstack([member.vote.matrix for member in members])
        self._prior = say * np.sum([member.vote.offset for member in members], axis=0)

    def __call__(self, rows: Floats) -> Floats:
        seen = rows.dot(self._bands).reshape(len(rows), *self._shares.shape)
        found = terms(seen, self._terms, self._shares, self._slope_shares)
        joined = np.concatenate([found[term] for term in self._terms], axis=2)
        points = joined.transpose(1, 0, 2) @ self._embed
        points += self._offsets
        points /= np.sqrt(np.vecdot(points, points))[..., None]
        points[..., 0] = 1.0
        values = np.empty((len(rows), len(self._votes)))
        start = 0
        for member, centres in enumerate(self._centres):
            length, count = centres.shape
            np.matmul(points[member, :, :length], centres, out=values[:, start : start + count])
            start += count
        np.sqrt(values, out=values)
        values += 1.0
        scores: Floats = np.arcsinh(
            np.reciprocal(values, out=values).dot(self._votes) + self._prior
        )
        return scores

    def _embedding(self, member: EnsembleMember, width: int, length: int) -> Floats:
        """From all the terms, side by side, to the member's point."""
        blocks = {term: np.zeros((_size(term, width), length)) for term in self._terms}
        matrix, done = member.embed.matrix, 0
        for term, linear in pieces_of(member.views):
            step = linear(np.eye(_size(term, member.bands.shape[1])))
            own = matrix[done : done + step.shape[1]]
            blocks[term][: len(step), 1 : own.shape[1] + 1] += step @ own
            done += len(own)
        return np.vstack(list(blocks.values()))


def _size(term: str, bands: int) -> int:
    return {"pattern": bands - 1, "strength": 1}.get(term, bands)


def _distance_matrix(member: EnsembleMember) -> Floats:
    """From a point on the sphere to its squared distance from each centre, in widths."""
    constant = np.full(len(member.centres), 2 + ROUNDING)
    return np.ascontiguousarray(np.vstack([constant, -2 * member.centres.T]) / member.width**2)
