"""Series that do not keep to one distribution, and so seem to drive each other."""

from collections.abc import Sequence

import numpy as np

from infoflow._inputs import Column
from infoflow._inputs.scaling import normal_scores, standardise

_FEWEST_ROWS = 50
_MOST_NAMED = 5
_LEAST_TREND_SHARE = 0.05
_LEAST_TREND_SCORE = 4.5
# The 5% point of Dickey and Fuller's n(1 − ρ), with a fitted mean.
_UNIT_ROOT = 14.1


def trend_warnings(columns: Sequence[Column], age: np.ndarray) -> tuple[str, ...]:
    names = list(dict.fromkeys(repr(it.name) for it in columns if _drifts(it, age)))
    if not names:
        return ()
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return (
        f"There is a trend or a drift in {', '.join(sorted(names)[:_MOST_NAMED])}{more}. Time then "
        "acts as a hidden driver, and can make false links. Remove the trend or take differences.",
    )


def _drifts(column: Column, age: np.ndarray) -> bool:
    known = np.flatnonzero(~np.isnan(column.values))
    follows = (np.diff(known) == 1) & (age[known[1:]] > 0)
    column = column.take(known)
    if column.nominal or follows.sum() < _FEWEST_ROWS or column.n_levels < 2:
        return False
    scores = normal_scores(column)
    # Ranks stretch the steps at a walk's extremes, and an outlier hides its memory in the values.
    memory = max(_memory(it, follows) for it in (scores, standardise(column.values)))
    if memory > 0.9 and follows.sum() * (1 - memory) < _UNIT_ROOT:
        return True
    # Over the whole recording, and within each of its stretches.
    return any(_follows_clock(scores, clock, follows) for clock in (known, age[known]))


def _follows_clock(scores: np.ndarray, clock: np.ndarray, follows: np.ndarray) -> bool:
    design = np.vander(clock / clock.max(), 3)
    left = scores - design @ np.linalg.lstsq(design, scores)[0]
    unexplained, memory = float(left.var()), max(_memory(left, follows), 0.0)
    n_effective = len(scores) * (1 - memory) / (1 + memory)
    share = 1 - unexplained
    return share > _LEAST_TREND_SHARE and share * n_effective > _LEAST_TREND_SCORE**2 * unexplained


def _memory(values: np.ndarray, follows: np.ndarray) -> float:
    """The correlation of successive values, from the size of the steps between them."""
    return float(1 - np.mean(np.diff(values)[follows] ** 2) / (2 * values.var() + 1e-300))
