"""How much of two residuals' covariance comes from what their regressions both missed.

Noise spreads its covariance evenly over all directions of the rows' space. A missed effect of the
conditions gathers in smooth functions of them, so a fresh set of such functions reveals it.
"""

import math

import numpy as np

_SIGNIFICANT = 2.5
# The fresh functions catch only a part of what was missed: a quarter, on kinks in five dimensions.
_UNSEEN = 4.0


def shared_misfit(x: np.ndarray, y: np.ndarray, probe: np.ndarray, dof: float) -> float:
    """The share of `x @ y.T` that misfit may account for: 0 unless clear, and possibly above 1.

    Args:
        x, y: Residuals of unit variance, shaped (column, row).
        probe: Orthonormal functions of the conditions, outside the span of the regressions.
        dof: The residuals' degrees of freedom.
    """
    covariances = x @ y.T
    size = float(np.linalg.norm(covariances))
    if not size or not len(probe):
        return 0.0
    along = covariances @ y / size
    excess = float(np.sum((x @ probe.T) * (along @ probe.T))) - size * len(probe) / dof
    noise = math.sqrt(len(probe) * max(np.mean(np.square(np.sum(x * along, axis=0))), 1.0))
    return _UNSEEN * excess / size if excess > _SIGNIFICANT * noise else 0.0
