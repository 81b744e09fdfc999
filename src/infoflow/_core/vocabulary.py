"""Probes for a label whose law given the conditions cannot be had by counting.

That is a vocabulary, with thousands of classes and most of them rare, or any label given a wide
layer. One model is fitted with the wide side and one without. See docs/methods/networks.md.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from infoflow._core.canonical import Bases, _components
from infoflow._core.probes import nested_probes, residuals
from infoflow._inputs.design import Fold

# The commonest classes get logistic regressions, whose time grows with their number.
_MOST_COMMON, _FEWEST_ROWS, _LEAST_SHARE = 24, 20, 0.005
# The shrinkage of a rare class's mean, as shares of the features' total variance.
_SHRINKAGES = (0.04, 0.4)
_CALIBRATION_ROWS, _CELLS = 1500, 2**22
_N_NEIGHBOURS, _NEIGHBOUR_AXES = 64, 192


class Side(NamedTuple):
    bases: Bases
    states: np.ndarray  # equal for equal rows


class Gains(NamedTuple):
    held_out: np.ndarray
    variance_loss: float
    unseen_share: float  # of rows whose class was not in their training rows


def vocabulary_gains(
    labels: np.ndarray, x: Side, z: Side | None, folds: Sequence[Fold], weights: np.ndarray | None
) -> Gains:
    """Each row's held-out gain in log likelihood from `x`, beyond `z`. The labels are codes."""
    weights = np.ones(len(labels)) if weights is None else weights
    counts = np.bincount(labels)
    common = np.argsort(-counts, kind="stable")[:_MOST_COMMON]
    common = common[counts[common] >= max(_FEWEST_ROWS, _LEAST_SHARE * len(labels))]
    is_rare = ~np.isin(labels, common)
    without, chances, variance = _log_chances(labels, is_rare, x, z, folds, weights)
    if z is not None:
        # With few rows, what x repeats of z is learnt better from x alone than in two steps.
        alone = _log_chances(labels, is_rare, x, None, folds, weights)[1]
        if alone @ weights > chances @ weights:
            chances, variance = alone, 0.0  # the fit to z has a like loss
    n_unseen = sum(
        weights[fold.held_out] @ ~np.isin(labels[fold.held_out], labels[fold.training])
        for fold in folds
    )
    return Gains(chances - without, variance, float(n_unseen / weights.sum()))


def _log_chances(
    labels: np.ndarray,
    is_rare: np.ndarray,
    x: Side,
    z: Side | None,
    folds: Sequence[Fold],
    weights: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, float]:
    """Of each row's own class, without x and with it; and the loss by the probes' variance."""
    known = None if z is None else z.bases
    without, chances, variance = nested_probes(
        np.where(is_rare, -1, labels), x.bases, known, folds, weights
    )
    sides = [x.bases.linear]
    if known is not None:
        sides = [known.linear, *map(_components, residuals(sides, known))]
    rare = [_RareClasses.of(labels, is_rare, sides, fold) for fold in folds]
    without += _rare_log_chances(rare, len(sides) - 1, weights)
    chances += _rare_log_chances(rare, len(sides), weights)

    points, states = _directions(x.bases.linear), x.states
    if z is not None:
        known_points = _directions(z.bases.linear)
        alike = _alike(labels, known_points, z.states, folds)
        without, chances = (_smoothed(own, alike, weights) for own in (without, chances))
        points = np.hstack([points, known_points]) / np.float32(np.sqrt(2))
        states = np.unique(states * len(labels) + z.states, return_inverse=True)[1]
    smoothed = _smoothed(chances, _alike(labels, points, states, folds), weights)
    # What the neighbours add may be just what the probes had lost.
    added = float(np.average(smoothed - chances, weights=weights))
    return without, smoothed, max(variance - added, 0.0)


@dataclass(frozen=True)
class _RareClasses:
    """One fold's discriminants among the rare classes: their means, shrunk as by a ridge.

    A last class stands for all that were not seen. It is like those seen once (Good 1953).
    """

    rows: np.ndarray  # those that are held out and rare
    classes: np.ndarray
    counts: np.ndarray
    sides: list[tuple[np.ndarray, np.ndarray, np.ndarray]]  # held-out rows, class sums, variances

    @classmethod
    def of(
        cls, labels: np.ndarray, is_rare: np.ndarray, sides: list[np.ndarray], fold: Fold
    ) -> Self:
        training, rows = (own[is_rare[own]] for own in (fold.training, fold.held_out))
        seen, codes, counts = np.unique(labels[training], return_inverse=True, return_counts=True)
        places = np.full(labels.max() + 1, len(seen))
        places[seen] = np.arange(len(seen))
        once = np.flatnonzero(counts[codes] == 1)
        cells = np.r_[codes, np.full(len(once), len(seen))], np.r_[: len(training), once]
        members = csr_array(
            (np.ones(len(cells[0]), dtype=np.float32), cells), (len(seen) + 1, len(training))
        )
        parts = []
        for features in sides:
            own = features.T[training]
            centre = own.sum(axis=0) / max(len(own), 1)
            own -= centre
            variances = np.square(own).sum(axis=0) / max(len(own), 1) + 1e-12
            parts.append((features.T[rows] - centre, members @ own, variances))
        counts = np.r_[counts, max(len(once), 0.5)].astype(np.float32)
        return cls(rows, places[labels[rows]], counts, parts)

    @property
    def unseen(self) -> int:
        return len(self.counts) - 1

    def terms(self, n_sides: int, rows: slice) -> Iterator[np.ndarray]:
        """Of the logits, by class or by row and class. The first three mend the counts."""
        is_unseen = np.arange(len(self.counts)) == self.unseen
        yield from np.array([np.log(self.counts), self.counts == 1, is_unseen], dtype=np.float32)
        for features, sums, variances in self.sides[:n_sides]:
            for shrinkage in _SHRINKAGES:
                slopes = sums / (self.counts[:, None] * variances + shrinkage * variances.sum())
                yield features[rows] @ slopes.T - np.square(slopes) @ variances / 2

    def log_chances(self, terms: Sequence[np.ndarray], factors: np.ndarray) -> np.ndarray:
        logits = np.log(self.counts)[None]
        for term, factor in zip(terms, factors.astype(np.float32), strict=True):
            logits = logits + factor * term
        logits = (logits - logits.max(axis=1, keepdims=True)).clip(-50)
        return logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))


def _rare_log_chances(folds: list[_RareClasses], n_sides: int, weights: np.ndarray) -> np.ndarray:
    """Of each rare row's own class among them, and 0 for other rows."""
    from scipy.optimize import minimize

    found, folds = np.zeros(len(weights)), [fold for fold in folds if len(fold.rows)]
    if not folds:
        return found
    # A few factors need only a few rows, spread over each fold's groups.
    size = max(min(_CALIBRATION_ROWS, _CELLS // len(folds[0].counts)) // len(folds), 1)
    parts = [slice(None, None, 1 + (len(fold.rows) - 1) // size) for fold in folds]
    pilots = [(f, part, list(f.terms(n_sides, part))) for f, part in zip(folds, parts, strict=True)]
    total = sum(weights[fold.rows[part]].sum() for fold, part, _ in pilots)

    def loss(factors: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = 0.0, np.zeros(len(factors))
        for fold, part, terms in pilots:
            shares = (weights[fold.rows[part]] / total).astype(np.float32)
            own, log_chances = _own(fold.classes[part]), fold.log_chances(terms, factors)
            errors = np.exp(log_chances) * shares[:, None]
            value -= float(np.broadcast_to(log_chances, errors.shape)[own] @ shares)
            errors[own] -= shares
            by_class = errors.sum(axis=0)
            gradient += [np.vdot(errors if term.ndim == 2 else by_class, term) for term in terms]
        return value, gradient

    start = np.zeros(len(pilots[0][2]))
    factors = minimize(loss, start, jac=True, method="L-BFGS-B", options={"ftol": 2e-5}).x
    for fold in folds:
        step = max(_CELLS // len(fold.counts), 1)
        for part in (slice(first, first + step) for first in range(0, len(fold.rows), step)):
            log_chances = fold.log_chances(list(fold.terms(n_sides, part)), factors)
            shape = len(fold.rows[part]), len(fold.counts)
            found[fold.rows[part]] = np.broadcast_to(log_chances, shape)[_own(fold.classes[part])]
    return found


def _own(classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.arange(len(classes)), classes


class _Alike(NamedTuple):
    """For each row, the training rows that are near it, and counts of those that equal it."""

    distances: np.ndarray  # (row, neighbour)
    is_same_class: np.ndarray
    n_equal: np.ndarray
    n_equal_in_class: np.ndarray


def _directions(components: np.ndarray) -> np.ndarray:
    """Rows of length 1, partly whitened. A constant keeps what a row's own length says."""
    variances = components.var(axis=1)
    points = components[:_NEIGHBOUR_AXES].T
    points = points / np.sqrt(variances[:_NEIGHBOUR_AXES] + 2 * variances.mean() + 1e-30)
    typical = np.sqrt(np.square(points).sum(axis=1).mean()) + 1e-30
    points = np.hstack([points, np.full((len(points), 1), typical / 2)], dtype=np.float32)
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def _alike(
    labels: np.ndarray, points: np.ndarray, states: np.ndarray, folds: Sequence[Fold]
) -> _Alike:
    n_rows, k = len(labels), min(_N_NEIGHBOURS, *(len(fold.training) for fold in folds))
    found = _Alike(np.empty((n_rows, k)), np.empty((n_rows, k), bool), *np.empty((2, n_rows)))
    cells = np.unique(states * n_rows + labels, return_inverse=True)[1]
    for fold in folds:
        others = points[fold.training].T
        for rows in np.array_split(
            fold.held_out, 1 + len(fold.held_out) * others.shape[1] // _CELLS
        ):
            distances = -points[rows] @ others
            nearest = np.argpartition(distances, k - 1, axis=1)[:, :k]
            found.distances[rows] = 2 + 2 * np.take_along_axis(distances, nearest, axis=1)
            found.is_same_class[rows] = labels[fold.training][nearest] == labels[rows, None]
        for counts, codes in ((found.n_equal, states), (found.n_equal_in_class, cells)):
            seen = np.bincount(codes[fold.training], minlength=n_rows)
            counts[fold.held_out] = seen[codes[fold.held_out]]
    return found


def _smoothed(log_chances: np.ndarray, alike: _Alike, weights: np.ndarray) -> np.ndarray:
    """Counts of the neighbours' classes, and then of equal rows', each with a Dirichlet prior.

    The prior's mean is the chance so far, so a row with no like keeps that.
    """
    from scipy.optimize import minimize

    chances, nearest = np.exp(log_chances), alike.distances.min(axis=1, keepdims=True)

    def mixed(settings: np.ndarray, rows: slice) -> np.ndarray:
        sharpness, near_prior, equal_prior = np.exp(settings[:3])
        kernel = np.exp(-sharpness * (alike.distances[rows] - settings[3] * nearest[rows]).clip(0))
        hits = np.sum(kernel * alike.is_same_class[rows], axis=1)
        found = (hits + near_prior * chances[rows]) / (kernel.sum(axis=1) + near_prior)
        hits, total = alike.n_equal_in_class[rows], alike.n_equal[rows]
        return np.log((hits + equal_prior * found) / (total + equal_prior))

    some = slice(None, None, 1 + len(chances) // (3 * _CALIBRATION_ROWS))
    best = minimize(
        lambda settings: -np.average(mixed(settings, some), weights=weights[some]),
        [1.5, 2, 2, 0.5],
        bounds=[(-2, 9), (-8, 14), (-8, 16), (0, 1)],
        options={"ftol": 1e-6},
    )
    return max(mixed(best.x, slice(None)), log_chances, key=lambda own: own @ weights)
