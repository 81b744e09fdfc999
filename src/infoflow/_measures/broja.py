"""The union information of Bertschinger et al. (2014), from which their decomposition follows.

It is the least that two sources would tell together under any law that has the same margin of
each source with the target. With conditions, that holds within each of their states.
"""

import math
from dataclasses import replace

import numpy as np

from infoflow._errors import InputError
from infoflow._estimators.protocol import Z_95, RawEstimate
from infoflow._inputs import Sample, joint_states

_MOST_CELLS = 2_000_000
# In nats: the duality gap at which to stop. No sample of under a million rows is so precise.
_TOLERANCE = 2e-5
_MOST_SWEEPS, _FEWEST_SWEEPS, _MOST_UPDATES = 3000, 100, 30_000_000
_N_SPLITS = 4
# Halving the rows doubles a bias of order 1/n, and adds √2 − 1 of one of order 1/√n, which is
# that of a minimum at a kink.
_MOST_BIAS = 1 / (math.sqrt(2) - 1)


def union_information(first: Sample, second: Sample, rng: np.random.Generator) -> RawEstimate:
    """Of two samples that differ in x alone. The bias is measured on halves of the rows."""
    design, target, given = first.design, first.y, first.z
    sources = sorted((first.x, second.x), key=lambda source: [column.key for column in source])
    sides = (*(source + given for source in sources), target + given, given)
    states = np.array([joint_states(side, design.n_rows) for side in sides])
    weights = np.ones(design.n_rows) if design.weights is None else design.weights
    pointwise, gap = _least_information(states, weights)
    plug_in = float(design.mean(pointwise))

    # Sorted, so that the order of independent rows changes nothing.
    order = np.lexsort((weights, *states)) if design.is_independent else np.arange(design.n_rows)
    halves = [
        order[fold.held_out]
        for _ in range(_N_SPLITS)
        for fold in replace(design.take(order), weights=None).folds(2, rng)
    ]
    values = [
        np.average(_least_information(states[:, rows], weights[rows])[0], weights=weights[rows])
        for rows in halves
    ]
    bias = float(np.average(values, weights=[weights[rows].sum() for rows in halves])) - plug_in
    value, stderr = plug_in - bias, math.hypot(design.standard_error(pointwise), 1 / design.n_rows)
    reach = Z_95 * stderr + (_MOST_BIAS - 1) * abs(bias)
    return RawEstimate(
        value=value,
        stderr=stderr,
        interval=(value - reach - gap, value + reach),
        pointwise=pointwise - bias,
    )


def _least_information(states: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, float]:
    """Each row's share of the minimum, and by how much their mean may exceed it.

    `states` are those of each source and the target, with the conditions, and then of those.
    The law is scaled in turn to each margin, as in Banerjee et al. (2018). The logs of the factors
    solve the dual problem, so they are also each row's influence on the minimum.
    """
    a, b, target, given = states
    weights, width = weights / weights.sum(), states.max() + 1
    # The cells of each margin, sorted by target.
    (cells_a, row_a), (cells_b, row_b) = (
        np.unique(target * width + own, return_inverse=True) for own in (a, b)
    )
    (target_a, state_a), (target_b, state_b) = (
        np.divmod(cells, width) for cells in (cells_a, cells_b)
    )
    # A cell of the law joins two cells of the margins that have the same target.
    starts = np.searchsorted(target_b, target_a)
    sizes = np.searchsorted(target_b, target_a, side="right") - starts
    if sizes.sum() > _MOST_CELLS:
        raise InputError(
            f"the BROJA rule would search {sizes.sum():,} combinations of values, and its limit is "
            f"{_MOST_CELLS:,}. Merge categories, or pass redundancy='minimum' "
            "(--redundancy minimum)."
        )
    in_a = np.repeat(np.arange(len(sizes)), sizes)
    in_b = np.arange(len(in_a)) + np.repeat(starts - np.cumsum(sizes) + sizes, sizes)
    pairs = np.unique(state_a[in_a] * width + state_b[in_b], return_inverse=True)[1]

    margin_a, margin_b = np.bincount(row_a, weights), np.bincount(row_b, weights)
    of_target = np.bincount(target, weights)
    of_sources = np.bincount(pairs, margin_a[in_a] * margin_b[in_b] / of_target[target_a[in_a]])
    factor_a, factor_b = np.ones(len(margin_a)), np.ones(len(margin_b))
    for _ in range(int(np.clip(_MOST_UPDATES // len(pairs), _FEWEST_SWEEPS, _MOST_SWEEPS))):
        base = of_sources[pairs]
        sums = np.bincount(in_a, base * factor_b[in_b])
        misfit = np.abs(factor_a * sums - margin_a).sum()
        factor_a = margin_a / sums
        factor_b = margin_b / np.bincount(in_b, base * factor_a[in_a])
        totals = np.bincount(pairs, factor_a[in_a] * factor_b[in_b])
        if (gap := math.log(totals.max())) < _TOLERANCE and misfit < _TOLERANCE:
            break
        of_sources = np.maximum(of_sources * totals, 1e-200)
    prior = of_target[target] / np.bincount(given, weights)[given]
    return np.log(factor_a[row_a] * factor_b[row_b] / prior), max(gap, 0.0)
