"""Linear prediction of one series from its own past, for the checks on a recording."""

import numpy as np

from infoflow._inputs import Column
from infoflow._inputs.scaling import normal_scores

MOST_ROWS = 20_000
_FEWEST_ROWS, _ROWS_PER_LAG = 50, 10


def scores_with_gaps(column: Column) -> np.ndarray | None:
    """Normal scores, with NaN for a missing value. None for a constant."""
    known = np.flatnonzero(~np.isnan(column.values))
    if not known.size or (present := column.take(known)).n_levels < 2:
        return None
    scores = np.full(len(column.values), np.nan)
    scores[known] = normal_scores(present)
    return scores


def with_past(values: np.ndarray, age: np.ndarray, order: int) -> tuple[np.ndarray, np.ndarray]:
    """The first rows whose past is known, and their values at lags 0 to `order`."""
    rows = np.flatnonzero(age >= order)[:MOST_ROWS]
    lagged = values[rows[:, None] - np.arange(order + 1)]
    complete = ~np.isnan(lagged).any(axis=1)
    return rows[complete], lagged[complete]


def linear_order(column: Column, age: np.ndarray, most: int) -> int:
    """The order of autoregression, up to `most`, that has the best BIC."""
    if (scores := scores_with_gaps(column)) is None:
        return 0
    rows, lagged = with_past(scores, age, most)
    if len(rows) < _ROWS_PER_LAG * most:
        return 0
    design = np.column_stack([np.ones(len(rows)), lagged[:, 1:], lagged[:, 0]])
    # The last column of R holds what each lag in turn explains, and then what is left.
    left = np.cumsum(np.asarray(np.linalg.qr(design, mode="r"))[:0:-1, -1] ** 2)[::-1]
    costs = np.log(left + 1e-9 * len(rows)) + np.arange(most + 1) * np.log(len(rows)) / len(rows)
    return int(costs.argmin())


def older_values_score(scores: np.ndarray, age: np.ndarray, order: int, window: int = 0) -> float:
    """The z of the mean of older values, beside the last `order`: all, or `window` of them."""
    rows, lagged = with_past(scores, age, order + 1)
    if len(rows) < _FEWEST_ROWS:
        return 0.0
    totals, back = np.r_[0, np.cumsum(np.nan_to_num(scores))], age[rows]
    back = np.minimum(back, order + window) if window else back
    older = (totals[rows - order] - totals[rows - back]) / (back - order)
    products = residuals(np.c_[lagged[:, 0], older], lagged[:, 1:-1]).prod(axis=1)
    return float(products.sum() / (np.linalg.norm(products) + 1e-9))


def residuals(outputs: np.ndarray, predictors: np.ndarray) -> np.ndarray:
    design = np.column_stack([np.ones(len(predictors)), predictors])
    return outputs - design @ np.linalg.lstsq(design, outputs)[0]
