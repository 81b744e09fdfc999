"""Series that do not keep to one distribution, and so seem to drive each other."""

from collections.abc import Sequence

import numpy as np

from infoflow._inputs import Column
from infoflow._inputs.labels import listed
from infoflow._inputs.scaling import normal_scores, standardise

_FEWEST_ROWS = 50
_MOST_NAMED = 5
_LEAST_TREND_SHARE = 0.05
_LEAST_TREND_SCORE = 4.5
# The 5% point of Dickey and Fuller's n(1 − ρ), with a fitted mean.
_UNIT_ROOT = 14.1


def trend_warnings(columns: Sequence[Column], age: np.ndarray) -> tuple[str, ...]:
    names = sorted({repr(column.name) for column in columns if _drifts(column, age)})
    if not names:
        return ()
    return (
        f"There is a trend or a drift in {listed(names, _MOST_NAMED)}. Time then acts as a hidden "
        "driver, and can make false links. Take a trend out with adjust_for='trend' (--adjust-for "
        "trend), or take differences of a drift.",
    )


def _drifts(column: Column, age: np.ndarray) -> bool:
    known = np.flatnonzero(~np.isnan(column.values))
    follows = (np.diff(known) == 1) & (age[known[1:]] > 0)
    column = column.take(known)
    if column.nominal or follows.sum() < _FEWEST_ROWS or column.n_levels < 2:
        return False
    scores = normal_scores(column)
    # Ranks stretch the steps at a walk's extremes, and an outlier hides the walk in the values.
    rho = max(_autocorrelation(form, follows) for form in (scores, standardise(column.values)))
    if rho > 0.9 and follows.sum() * (1 - rho) < _UNIT_ROOT:
        return True
    # Over the whole recording, and within each of its stretches.
    return any(_has_trend(scores, time, follows) for time in (known, age[known]))


def _has_trend(scores: np.ndarray, time: np.ndarray, follows: np.ndarray) -> bool:
    design = np.vander(time / time.max(), 3)
    left = scores - design @ np.linalg.lstsq(design, scores)[0]
    unexplained, rho = float(left.var()), max(_autocorrelation(left, follows), 0.0)
    n_effective = len(scores) * (1 - rho) / (1 + rho)
    share = 1 - unexplained
    return share > _LEAST_TREND_SHARE and share * n_effective > _LEAST_TREND_SCORE**2 * unexplained


def _autocorrelation(values: np.ndarray, follows: np.ndarray) -> float:
    """At lag 1, from the size of the steps."""
    return float(1 - np.mean(np.diff(values)[follows] ** 2) / (2 * values.var() + 1e-300))
