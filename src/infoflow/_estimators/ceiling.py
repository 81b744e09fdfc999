"""The range that an amount of information can have."""

import math
from dataclasses import replace

import numpy as np

from infoflow._estimators.protocol import Z_95, RawEstimate
from infoflow._inputs import Design, Sample, Variable, joint_states


def ceiling(sample: Sample) -> tuple[float, float]:
    """The entropy of the lesser discrete side, and the most that it may be; or else infinities."""
    entropies = [_entropy(side, sample.design) for side in (sample.x, sample.y)]
    return min(seen for seen, _ in entropies), min(most for _, most in entropies)


def within_range(estimate: RawEstimate, sample: Sample) -> RawEstimate:
    seen, most = ceiling(sample)
    value = min(max(estimate.value, 0.0), seen)
    interval, pointwise = estimate.interval, estimate.pointwise
    if interval is not None:
        # An estimate below zero is no evidence that the truth is even nearer to zero.
        high = interval[1] + max(-estimate.value, 0.0)
        interval = min(max(interval[0], 0.0), value), max(min(high, most), value)
    if pointwise is not None and value != estimate.value:
        pointwise = pointwise + (value - estimate.value)
    return replace(estimate, value=value, interval=interval, pointwise=pointwise)


def _entropy(side: Variable, design: Design) -> tuple[float, float]:
    n_rows = design.n_rows
    if not all(column.nominal or column.recurs for column in side):
        return math.inf, math.inf
    states = joint_states(side, n_rows)
    counts = np.bincount(states)
    surprises = np.log(n_rows / np.bincount(states, design.weights))[states]
    # The share of rows alone in their state is the mass of those never seen (Good 1953).
    unseen = np.sum(counts == 1) / n_rows
    seen = float(design.mean(surprises))
    most = seen + Z_95 * design.standard_error(surprises) + 2 * len(counts) / n_rows
    possible = sum(math.log(column.n_levels) for column in side)
    if unseen > 0.1:
        return possible, possible
    return seen, min(most, possible)
