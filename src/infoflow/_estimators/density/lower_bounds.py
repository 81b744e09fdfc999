"""A cheap held-out lower bound on information, which the default never falls clearly under.

It gives one value for each row, whose mean is the bound.
"""

import numpy as np

from infoflow._inputs import Sample, joint_states

_DISCOUNTS, _CONCENTRATIONS = (0.0, 0.3, 0.6, 0.8, 0.9, 0.95, 0.99), 4.0 ** np.arange(-2, 9)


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
