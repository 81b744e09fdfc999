"""What a long table's groups do to its series: levels of their own, and repeated series."""

import numpy as np

from infoflow._inputs import Variable
from infoflow._series.autoregression import older_values_score
from infoflow._series.timeline import Timeline

_MOST_LAGS = 5
_LEAST_SHARE = 0.05  # of the variance, between groups


def is_repeated(variable: Variable, position: np.ndarray) -> bool:
    """Whether the groups hold copies of one series, as a table of sites may hold the weather."""
    for column in variable:
        known = ~np.isnan(column.values)
        values = column.values[known]
        _, first, codes = np.unique(position[known], return_index=True, return_inverse=True)
        if not 0 < 1.5 * len(first) <= len(values) or np.any(values != values[first][codes]):
            return False
    return any(np.nanmin(column.values) < np.nanmax(column.values) for column in variable)


def level_score(values: np.ndarray, timeline: Timeline) -> float:
    """The z with which a group's older values predict beyond its last few.

    Unequal means would not do: those of any autocorrelated series differ from stretch to stretch.
    """
    scores, age = (values - np.nanmean(values)) / (np.nanstd(values) + 1e-100), timeline.age
    filled = np.nan_to_num(scores)
    sizes = np.bincount(timeline.group)
    if np.sum(np.bincount(timeline.group, filled) ** 2 / sizes) < _LEAST_SHARE * len(scores):
        return 0.0
    order = int(np.clip(np.median(sizes) // 3, 1, _MOST_LAGS))
    return older_values_score(scores, age, order)
