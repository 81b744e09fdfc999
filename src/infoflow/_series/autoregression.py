"""Linear prediction of one series from its own past, for the checks on a recording."""

import numpy as np

from infoflow._inputs import Column
from infoflow._inputs.scaling import normal_scores

MOST_ROWS = 20_000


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


def residuals(outputs: np.ndarray, predictors: np.ndarray) -> np.ndarray:
    design = np.column_stack([np.ones(len(predictors)), predictors])
    return outputs - design @ np.linalg.lstsq(design, outputs)[0]
