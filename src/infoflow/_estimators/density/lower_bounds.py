"""Cheap held-out lower bounds on information, which the default never falls clearly under.

Each gives one value for each row, whose mean is the bound.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import log_softmax

from infoflow._inputs import Sample, joint_states
from infoflow._models.cross_fitting import Fold

# Rows that a critic tells apart at once. The bound cannot exceed the logarithm of this.
_CONTRAST_ROWS, _CRITIC_BLOCKS = 1000, 4
_DISCOUNTS, _CONCENTRATIONS = (0.0, 0.3, 0.6, 0.8, 0.9, 0.95, 0.99), 4.0 ** np.arange(-2, 9)


def contrastive_bound(x: np.ndarray, y: np.ndarray, folds: Sequence[Fold]) -> np.ndarray:
    """InfoNCE (van den Oord et al. 2018) between paired codes, with a quadratic critic.

    Rows are contrasted within a fold, whose codes all come from the same weights.
    """
    from scipy.optimize import minimize

    def scores(weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
        products, squares, lines = weights.reshape(3, -1)
        u, v = x[:, rows], y[:, rows]
        return log_softmax((products[:, None] * u).T @ v + squares @ v**2 + lines @ v, axis=1)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        total, gradient = 0.0, np.zeros((3, len(x)))
        for rows in fitted:
            log_chances, u, v = scores(weights, rows), x[:, rows], y[:, rows]
            pulls = np.exp(log_chances) - np.eye(len(rows))
            total -= np.trace(log_chances)
            gradient += [
                np.sum(u @ pulls * v, axis=1),
                v**2 @ pulls.sum(axis=0),
                v @ pulls.sum(axis=0),
            ]
        return (total + weights @ weights / 20) / n_fitted, (
            gradient.ravel() + weights / 10
        ) / n_fitted

    gains = np.empty(x.shape[1])
    for parity in (0, 1):  # the critic is held out too
        fitted = [rows for fold in folds[parity::2] for rows in _blocks(fold, 300)][:_CRITIC_BLOCKS]
        n_fitted = sum(map(len, fitted))
        weights = minimize(loss, np.zeros(3 * len(x)), jac=True, method="L-BFGS-B", tol=1e-5).x
        for rows in (
            rows for fold in folds[1 - parity :: 2] for rows in _blocks(fold, _CONTRAST_ROWS)
        ):
            gains[rows] = scores(weights, rows).diagonal() + np.log(len(rows))
    return gains


def _blocks(fold: Fold, most: int) -> list[np.ndarray]:
    count = 1 + (len(fold.held_out) - 1) // most
    return [fold.held_out[first::count] for first in range(count)]


def counting_bound(sample: Sample) -> np.ndarray:
    """Leave-one-out gains of counts with absolute discounting (Ney et al. 1994).

    The law of y given x and z backs off to that given z, and that to the law of y alone.
    """
    y, z, xz = (
        joint_states(side, sample.n_rows) for side in (sample.y, sample.z, sample.x + sample.z)
    )
    alone = _discounted(y, np.zeros_like(y), np.full(len(y), 1 / (y.max() + 1)))
    without = _discounted(y, z, alone) if sample.z else alone
    return np.log(_discounted(y, xz, without) / without)


def _discounted(y: np.ndarray, context: np.ndarray, backoff: np.ndarray) -> np.ndarray:
    """Each row's probability given the others, under the likeliest Pitman–Yor process."""
    _, first, cells, counts = np.unique(
        context * (y.max() + 1) + y, return_index=True, return_inverse=True, return_counts=True
    )
    same, others = counts[cells] - 1, np.bincount(context)[context] - 1
    n_seen = np.bincount(context[first])[context] - (same == 0)
    chances = (
        ((same - discount).clip(0) + (weight + discount * n_seen) * backoff) / (others + weight)
        for discount in _DISCOUNTS
        for weight in _CONCENTRATIONS
    )
    return max(chances, key=lambda own: np.log(own).mean())
