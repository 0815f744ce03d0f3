"""K-SVD with batch orthogonal matching pursuit, after Rubinstein, Zibulevsky and Elad (2008).

Signals and atoms are rows. Atoms have length 1.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]

_DEPENDENT = 1e-5  # the squared length that an atom must have outside those already chosen
_SAME_ATOM = 0.99
_SHAKE_EVERY = 10  # iterations


class SparseCodes(NamedTuple):
    """For each signal, the numbers of its atoms and their weights."""

    atoms: NDArray[np.intp]
    weights: Floats

    def residual(self, signals: Floats, dictionary: Floats) -> Floats:
        dense = np.zeros((len(signals), len(dictionary)), signals.dtype)
        for atoms, weights in zip(self.atoms.T, self.weights.T, strict=True):
            dense[np.arange(len(signals)), atoms] += weights
        return signals - dense @ dictionary


class LearntDictionary(NamedTuple):
    dictionary: Floats
    rms_error: float
    iterations: int


def batch_omp(signals: Floats, dictionary: Floats, sparsity: int) -> SparseCodes:
    """Codes all signals at once, each growing its own Cholesky factor of the atoms' Gram matrix."""
    gram, matches = dictionary @ dictionary.T, signals @ dictionary.T
    rows = np.arange(len(signals))
    atoms = np.empty((sparsity, len(signals)), np.intp)
    weights, inverse_lengths = np.empty((2, *atoms.shape), matches.dtype)
    directions: list[Floats] = []  # every atom's part along each chosen atom, orthogonalised
    for step in range(sparsity):
        chosen = atoms[step] = abs(matches).argmax(axis=1)
        direction = gram[chosen]
        for earlier in directions:
            direction -= earlier[rows, chosen, None] * earlier
        square = direction[rows, chosen]
        inverse_lengths[step] = (square > _DEPENDENT) / np.sqrt(np.maximum(square, _DEPENDENT))
        direction *= inverse_lengths[step, :, None]
        weights[step] = matches[rows, chosen] * inverse_lengths[step]
        matches -= weights[step, :, None] * direction
        directions.append(direction)
    for step in reversed(range(sparsity)):
        for later in range(step + 1, sparsity):
            weights[step] -= directions[step][rows, atoms[later]] * weights[later]
        weights[step] *= inverse_lengths[step]
    return SparseCodes(atoms.T, weights.T)


def residuals(signals: Floats, dictionary: Floats, sparsity: int) -> Floats:
    return batch_omp(signals, dictionary, sparsity).residual(signals, dictionary)


def ksvd(
    signals: Floats,
    atoms: int = 25,
    sparsity: int = 3,
    iterations: int = 500,
    tolerance: float = 0,
    seed: int = 0,
) -> LearntDictionary:
    """Returns the best dictionary seen.

    A `tolerance` stops it once two iterations running have lowered the error by less than that
    share.
    """
    dictionary = _first_atoms(signals, atoms, seed)
    best, stalled = LearntDictionary(dictionary, np.inf, 0), 0
    for iteration in range(iterations + 1):
        codes = batch_omp(signals, dictionary, sparsity)
        residual = codes.residual(signals, dictionary)
        error = float(np.linalg.norm(residual) / np.sqrt(residual.size))
        stalled = stalled + 1 if tolerance and error >= best.rms_error * (1 - tolerance) else 0
        if error < best.rms_error:
            best = LearntDictionary(dictionary.copy(), error, iteration)
        if stalled == 2 or iteration == iterations:
            break
        _update_atoms(dictionary, codes, residual)
        # A shake raises the error for a while, which a tolerance would take for the end.
        shake = not tolerance and (iteration + 1) % _SHAKE_EVERY == 0
        _replace_idle_atoms(dictionary, codes, residual, shake)
    return best


def _first_atoms(signals: Floats, atoms: int, seed: int) -> Floats:
    """The mean signal, then random signals, two thirds of them with that direction taken out.

    Patches of a photo all resemble their mean. If all started as they are, the atoms would stay
    near copies of it, and the error would stall.
    """
    random = np.random.default_rng(seed)
    start = signals[random.choice(len(signals), atoms, replace=len(signals) < atoms)]
    start[0] = signals.mean(axis=0)
    jitter = 1e-6 * random.standard_normal(start.shape).astype(signals.dtype)
    mean = _unit(start[:1] + jitter[:1])
    rest = start[max(1, atoms // 3) :]
    rest -= rest @ mean.T * mean
    return _unit(start + jitter)


def _update_atoms(dictionary: Floats, codes: SparseCodes, residual: Floats) -> None:
    """Refits each atom and its weights, by one power iteration towards the SVD's first pair."""
    sparsity = codes.atoms.shape[1]
    weights = codes.weights.ravel()
    owners = np.where(weights != 0, codes.atoms.ravel(), len(dictionary)).astype(np.uint16)
    order = np.argsort(owners, kind="stable")
    ends = np.searchsorted(owners[order], np.arange(len(dictionary) + 1))
    users, weights = order // sparsity, weights[order]
    for number, atom in enumerate(dictionary):
        span = slice(ends[number], ends[number + 1])
        share = residual[users[span]]
        share += weights[span, None] * atom
        refitted = weights[span] @ share
        length = np.sqrt(refitted @ refitted)
        if length > 0:
            atom[:] = refitted / length
            share -= (share @ atom)[:, None] * atom
            residual[users[span]] = share


def _replace_idle_atoms(
    dictionary: Floats, codes: SparseCodes, residual: Floats, shake: bool
) -> None:
    """An atom that is unused, or repeats another, becomes what the worst-coded signals lack.

    So does the least used one on a `shake`, which frees two true atoms that share a learnt one.
    """
    energies = np.bincount(codes.atoms.ravel(), codes.weights.ravel() ** 2, len(dictionary))
    unused = energies <= (energies.min() if shake else 0)
    repeated = (np.tril(abs(dictionary @ dictionary.T), -1) > _SAME_ATOM).any(axis=1)
    idle = np.flatnonzero(unused | repeated)
    if len(idle):
        errors = np.einsum("ij,ij->i", residual, residual)
        worst = np.argsort(-errors)[: min(len(idle), int(np.count_nonzero(errors > 1e-12)))]
        dictionary[idle[: len(worst)]] = _unit(residual[worst])


def _unit(rows: Floats) -> Floats:
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))
