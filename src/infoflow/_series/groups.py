"""What a long table's groups do to its series: levels of their own, and repeated series."""

from collections.abc import Sequence

import numpy as np

from infoflow._inputs import Column, Variable
from infoflow._inputs.labels import listed
from infoflow._series.autoregression import residuals, scores_with_gaps, with_past
from infoflow._series.timeline import Timeline

_FEWEST_ROWS = 50
_MOST_LAGS = 5
_LEAST_SHARE = 0.05  # of the variance, between groups
_LEAST_SCORE = 4.0


def level_warnings(columns: Sequence[Column], timeline: Timeline) -> tuple[str, ...]:
    """Levels in one series alone make no false link."""
    if not timeline.group.any():
        return ()
    names = sorted({repr(column.name) for column in columns if _has_levels(column, timeline)})
    if len(names) < 2:
        return ()
    return (
        f"The level of {listed(names)} differs by group. The group then acts as a hidden driver, "
        "and can make false links. Take the levels out with adjust_for='groups' (--adjust-for "
        "groups).",
    )


def is_repeated(variable: Variable, position: np.ndarray) -> bool:
    """Whether the groups hold copies of one series, as a table of sites may hold the weather."""
    for column in variable:
        known = ~np.isnan(column.values)
        values = column.values[known]
        _, first, codes = np.unique(position[known], return_index=True, return_inverse=True)
        if not 0 < 1.5 * len(first) <= len(values) or np.any(values != values[first][codes]):
            return False
    return any(np.nanmin(column.values) < np.nanmax(column.values) for column in variable)


def _has_levels(column: Column, timeline: Timeline) -> bool:
    """Whether a group's older values predict beyond its last few.

    Unequal means would not do: those of any autocorrelated series differ from stretch to stretch.
    """
    scores, age = scores_with_gaps(column), timeline.age
    if scores is None or (column.nominal and np.nanmax(column.values) > 1):
        return False
    filled = np.nan_to_num(scores)
    sizes = np.bincount(timeline.group)
    if np.sum(np.bincount(timeline.group, filled) ** 2 / sizes) < _LEAST_SHARE * len(scores):
        return False
    order = int(np.clip(np.median(sizes) // 3, 1, _MOST_LAGS))
    rows, lagged = with_past(scores, age, order + 1)
    if len(rows) < _FEWEST_ROWS:
        return False
    totals = np.r_[0, np.cumsum(filled)]
    older = (totals[rows - order] - totals[rows - age[rows]]) / (age[rows] - order)
    products = residuals(np.c_[lagged[:, 0], older], lagged[:, 1:-1]).prod(axis=1)
    return bool(products.sum() > _LEAST_SCORE * np.linalg.norm(products) + 1e-9)
