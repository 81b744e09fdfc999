"""The conditions as regressors."""

import numpy as np

from infoflow._inputs import Column, Variable, joint_states
from infoflow._inputs.scaling import is_wild, normal_scores, standardise

_MOST_STRATA = 300
_ROWS_PER_STRATUM = 8
FEW_LEVELS = 12


def condition_scales(conditions: Variable, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Each condition on the scale likelier to act simply, and the other scale of the wild ones."""
    main, other = [np.empty((0, n_rows))], [np.empty((0, n_rows))]
    for column in conditions:
        if column.nominal or column.n_levels == 2:
            main.append(category_flags(column, n_rows // 4))
        elif is_wild(column):
            scales = [standardise(column.values), normal_scores(column)]
            first, second = scales[::-1] if _is_lopsided(column) else scales
            main.append(first[None])
            other.append(second[None])
        else:
            main.append(standardise(column.values)[None])
    return np.vstack(main), np.vstack(other)


def category_flags(column: Column, most: int) -> np.ndarray:
    """Standardised indicators of the commonest categories. The rest count as one."""
    flagged = np.argsort(-column.counts, kind="stable")[: min(column.n_levels - 1, most)]
    return np.array([standardise((column.codes == code) * 1.0) for code in flagged])


def stratum_flags(conditions: Variable, n_rows: int) -> np.ndarray:
    """Where the discrete conditions have few joint states, an indicator for each."""
    discrete = [it for it in conditions if it.nominal or it.n_levels <= FEW_LEVELS]
    states = joint_states(discrete, n_rows)
    n_states = int(states.max()) + 1
    affordable = n_states <= min(n_rows // _ROWS_PER_STRATUM, _MOST_STRATA)
    return (states == np.arange(1, n_states if affordable else 1)[:, None]).astype(float)


def _is_lopsided(column: Column) -> bool:
    """Skewed, or with tails so long that a few rows hold nearly all of the spread."""
    low, middle, high = np.quantile(column.values, [0.05, 0.5, 0.95])
    skewed = abs(high + low - 2 * middle) >= 0.3 * (high - low)
    return bool(skewed or np.ptp(column.values) > 50 * (high - low))
