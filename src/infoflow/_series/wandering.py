"""Whether slow series share a level that wanders, or merely drive each other.

In a short autoregression of all the series with shocks of their own, older values predict nothing
more, and the errors are unrelated. A hidden level under noise breaks one or the other.
"""

import math
from collections.abc import Sequence

import numpy as np

from infoflow._series.autoregression import MOST_ROWS, older_values_score, residuals

_OWN_LAGS, _JOINT_LAGS = 4, 3
_WINDOWS = (4, 16)  # the older values that are averaged
_CLEAR_SCORE, _SUSPECT_SCORE, _CONFIRMING_SCORE = 3.5, 2.0, 2.0
_SLOW = 0.3  # the autocorrelation under which nothing wanders
_ROWS_PER_COLUMN = 4


def share_a_level(series: Sequence[np.ndarray], age: np.ndarray) -> bool:
    """The series are centred, with NaN for a gap."""
    own = np.array([_own_score(values, age) for values in series])
    if not _is_clear(own, _CLEAR_SCORE):
        return False
    rows = np.flatnonzero(age > _JOINT_LAGS)[:MOST_ROWS]
    order = np.argsort(-own)[: max(len(rows) // (_ROWS_PER_COLUMN * _JOINT_LAGS), 1)]
    values, suspects = np.nan_to_num(np.transpose(series)[:, order]), own[order] > _SUSPECT_SCORE
    totals = np.cumsum(np.r_[0 * values[:1], values], axis=0)
    backs = (np.minimum(age[rows], _JOINT_LAGS + window) for window in _WINDOWS)
    older = [
        (totals[rows - _JOINT_LAGS] - totals[rows - back]) / (back - _JOINT_LAGS)[:, None]
        for back in backs
    ]
    past = np.hstack([values[rows - lag] for lag in range(1, _JOINT_LAGS + 1)])
    errors, *older = np.hsplit(residuals(np.hstack([values[rows], *older]), past), 1 + len(older))
    if any(_is_clear(np.diag(_scores(errors, means)), _CONFIRMING_SCORE) for means in older):
        return True
    # Slow series that one level drives have errors that are related as their values are.
    signs = np.sign(values.T @ values)
    pairs = (signs * _scores(errors, errors))[np.ix_(suspects, suspects)]
    return _is_clear(pairs[np.triu_indices(len(pairs), 1)], _CONFIRMING_SCORE)


def _own_score(values: np.ndarray, age: np.ndarray) -> float:
    if np.nanmean(values[1:] * values[:-1]) < _SLOW * np.nanvar(values):
        return 0.0
    return max(older_values_score(values, age, _OWN_LAGS, window) for window in _WINDOWS)


def _scores(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The z of each pair of columns' covariance."""
    return first.T @ second / np.sqrt(first.T**2 @ second**2 + 1e-100)


def _is_clear(scores: np.ndarray, pooled: float) -> bool:
    """In one alone, or with a z over `pooled` in their sum."""
    if not len(scores):
        return False
    alone = scores.max() - math.log(len(scores)) / _CLEAR_SCORE
    return bool(alone > _CLEAR_SCORE or scores.sum() > pooled * math.sqrt(len(scores)))
