"""The entropy of one numeric column, from the spacings of its sorted values."""

import math

import numpy as np
from scipy.special import digamma

from infoflow._estimators.protocol import RawEstimate, normal_interval, standard_error
from infoflow._inputs import Column

# Neighbours on each side. More would lower the variance a little, and raise the bias in tails.
_REACH = 2


def spacing_entropy(column: Column, rng: np.random.Generator) -> RawEstimate:
    """Vasicek's (1976) estimator, with the digamma terms that make it exact for a uniform law.

    Rounded values are first spread over their cells. An atom among measurements has a
    probability and no density, and counts as such (Nair, Prabhakar and Shah 2006).
    """
    n_rows, counts, levels = len(column.values), column.counts, np.unique(column.values)
    is_atom = (counts >= max(5, 0.03 * n_rows)) & (np.mean(counts == 1) > 0.5)
    on_atom = is_atom[column.codes]
    pointwise = digamma(n_rows) - digamma(counts)[column.codes]
    if (~is_atom).sum() > 1:
        codes = (np.cumsum(~is_atom) - 1)[column.codes[~on_atom]]
        values = _spread(levels[~is_atom] - np.median(levels), counts[~is_atom], codes, rng)
        pointwise[~on_atom] = digamma(n_rows + 1) + _log_spacings(values)
    notes = [
        f"Column {column.name!r} has the value {levels[counts.argmax()]:g} in "
        f"{counts.max() / n_rows:.0%} of its rows, where it has no density. Such rows count by "
        "their probability, and the others by their density."
    ] * bool(is_atom.any())
    value, stderr = float(pointwise.mean()), standard_error(pointwise)
    stderr = math.hypot(stderr, 1 / n_rows)
    return RawEstimate(
        value=value,
        stderr=stderr,
        interval=normal_interval(value, stderr),
        pointwise=pointwise,
        warnings=tuple(notes),
    )


def _spread(
    levels: np.ndarray, counts: np.ndarray, codes: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Each value that repeats is drawn evenly from a cell as wide as the gap to its nearest."""
    gaps = np.diff(levels)
    widths = np.minimum(np.r_[gaps[0], gaps], np.r_[gaps, gaps[-1]])
    if np.mean(counts == 1) > 0.5:  # heaps among finer values, which stand for wider cells
        widths = np.gradient(levels)
    return levels[codes] + (widths * (counts > 1))[codes] * (rng.random(len(codes)) - 0.5)


def _log_spacings(values: np.ndarray) -> np.ndarray:
    order, places = np.argsort(values), np.arange(len(values))
    low, high = np.maximum(places - _REACH, 0), np.minimum(places + _REACH, len(values) - 1)
    logs = np.empty(len(values))
    logs[order] = np.log(values[order[high]] - values[order[low]] + 1e-300) - digamma(high - low)
    return logs
