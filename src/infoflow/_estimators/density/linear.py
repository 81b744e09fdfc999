"""A second opinion for data that turns out to be linear and normal once conditioned.

There the bias of a fit to all rows is known exactly, so no row need be held out and no weak link
dropped. That matters when there are few rows per column.
"""

import math

import numpy as np

from infoflow._estimators.gaussian import GaussianFit
from infoflow._models.residuals import Side
from infoflow._models.terms import evaluate

# With this many rows per column, holding rows out costs nothing.
_PLENTY_OF_ROWS = 2000
_MOST_KURTOSIS = 4.0


def fit_linear(x: Side, y: Side, conditions: np.ndarray) -> GaussianFit | None:
    """None where the data does not suit it."""
    blocks = [it.residual if it.quality.model == "network" else it.unadjusted for it in (x, y)]
    curves = list(dict.fromkeys(x.curves + y.curves))
    n_rows = conditions.shape[1]
    width = len(conditions) + len(curves) + sum(len(block.targets) for block in blocks)
    if any(block.targets.has_cells for block in blocks):
        return None
    if not 1.25 * width + 3 < n_rows < _PLENTY_OF_ROWS * min(width, 50):
        return None
    design = np.concatenate([conditions, evaluate(curves, conditions)]).T
    fit = GaussianFit(blocks[0].targets.value.T, blocks[1].targets.value.T, design)
    if not math.isfinite(fit.value) or fit.misfits():
        return None
    noise = (fit.v - fit.correlations * fit.u) / np.sqrt(1 - fit.correlations**2)
    kurtosis = np.mean(np.c_[fit.u, fit.v, noise] ** 4, axis=0).max()
    return fit if kurtosis < _MOST_KURTOSIS + 3 * math.sqrt(24 / n_rows) else None
