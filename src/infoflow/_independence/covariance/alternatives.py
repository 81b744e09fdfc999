"""The kinds of dependence that the default test looks for, and the weight that each gets."""

from dataclasses import dataclass

import numpy as np

from infoflow._independence.covariance.feature_sets import FeatureSets, orthonormal
from infoflow._independence.covariance.products import Null, log_pvalue, strongest_log_pvalue
from infoflow._independence.tails import combine
from infoflow._models.terms import row_products

# Name: weight, X's features, Y's features.
_FAMILIES = {
    "linear": (0.46, "linear", "linear"),
    "size of x": (0.05, "even", "linear"),
    "size of y": (0.05, "linear", "even"),
    "both sizes": (0.06, "even", "even"),
    "curve in x": (0.05, "own", "linear"),
    "curve in y": (0.05, "linear", "own"),
    "surface in x": (0.1, "joint", "linear"),
    "surface in y": (0.1, "linear", "joint"),
    "smooth": (0.06, "smooth", "smooth"),
    "fine": (0.04, "fine", "fine"),
}
_MODIFIED_WEIGHT, _PAIR_WEIGHT = 0.18, 0.08
_MOST_MODIFIED_PRODUCTS = 36
_LOG_CLEAR = -7.0
# Products of curves need this many rows for their sums to be near normal.
_FEWEST_ROWS_FOR_CURVES = 25


@dataclass(frozen=True)
class Evidence:
    """`misfit` is the largest share of a family's covariance that misfit may account for."""

    log_pvalue: float
    by_family: dict[str, float]
    misfit: float


def weigh(x: FeatureSets, y: FeatureSets, modifiers: np.ndarray, null: Null) -> Evidence:
    if not len(x.linear) or not len(y.linear):
        return Evidence(0.0, {}, 0.0)
    found: dict[str, tuple[float, float]] = {}
    misfits = {}
    for name, (weight, of_x, of_y) in _FAMILIES.items():
        first, second = getattr(x, of_x), getattr(y, of_y)
        if len(first) and len(second) and (name == "linear" or null.dof >= _FEWEST_ROWS_FOR_CURVES):
            found[name] = (log_pvalue(first, second, null), weight)
            misfits[name] = null.misfit(first, second)
    n_products = len(x.linear) * len(y.linear)
    if n_products > 3:
        strongest = strongest_log_pvalue(x.columns, y.columns, null)
        found["one pair of columns"] = (strongest, _PAIR_WEIGHT)
    if len(modifiers) and n_products <= _MOST_MODIFIED_PRODUCTS and len(found) > 1:
        modified = _modified(x.linear, y.linear, modifiers, null)
        found["varying with a condition"] = (modified, _MODIFIED_WEIGHT)
    log_pvalues, weights = np.array(list(found.values())).T
    by_family = dict(zip(found, log_pvalues, strict=True))
    # Misfit in one family does not put in doubt what another has found.
    strongest_family = min(by_family, key=by_family.__getitem__)
    is_found = by_family[strongest_family] < _LOG_CLEAR
    misfit = misfits.get(strongest_family, misfits["linear"]) if is_found else max(misfits.values())
    return Evidence(combine(log_pvalues, weights), by_family, misfit)


def _modified(x: np.ndarray, y: np.ndarray, modifiers: np.ndarray, null: Null) -> float:
    """A covariance whose sign changes with a condition averages to nothing unless weighted."""
    n_rows, found = x.shape[1], []
    for shapes in modifiers:
        for weights in (shapes[:1], shapes):
            weighted = orthonormal(row_products(weights, x), 1e-3 * n_rows) * np.sqrt(n_rows)
            if len(weighted):
                found.append(log_pvalue(weighted, y, null))
    return combine(np.array(found), np.ones(len(found))) if found else 0.0
