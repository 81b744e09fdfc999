"""Normal regression on a target that is partly seen only in cells (probit, ordinal, Tobit)."""

import numpy as np
from scipy.special import ndtr

from infoflow._models.targets import OPEN

# Weak priors, which keep separable classes and the free scale of a binary target finite.
_RIDGE = 0.02
_MOST_STEPS = 25


def normal_mass(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Φ(high) − Φ(low), taken in the lower tail, where it keeps its digits."""
    flip = low + high > 0
    return ndtr(np.where(flip, -low, high)) - ndtr(np.where(flip, -high, low))


def fit_censored(
    design: np.ndarray, low: np.ndarray, high: np.ndarray, coefficients: np.ndarray, scale: float
) -> tuple[np.ndarray, float]:
    """Newton's method from a first guess. The likelihood is concave in (weights, 1) / scale."""
    telling = (low > -OPEN) | (high < OPEN)
    problem = _Problem(design[:, telling], low[telling], high[telling])
    point = np.r_[coefficients, 1.0] / scale
    height, gradient, curvature = problem.expand(point)
    for _ in range(_MOST_STEPS):
        step = np.linalg.solve(curvature, gradient)
        if step @ gradient < 0.02:
            break
        for length in 0.5 ** np.arange(12):
            trial = point + length * step
            if trial[-1] > 0 and (expansion := problem.expand(trial))[0] > height:
                point, (height, gradient, curvature) = trial, expansion
                break
        else:
            break
    return point[:-1] / point[-1], 1 / point[-1]


class _Problem:
    def __init__(self, design: np.ndarray, low: np.ndarray, high: np.ndarray) -> None:
        self.design, self.exact = design, low == high
        self.ends = np.array([low, high])
        self.open = np.abs(self.ends) >= OPEN
        self.ends[self.open] = 0.0

    def expand(self, point: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """The log posterior, its gradient and its negative Hessian."""
        precision, (low, high) = point[-1], self.ends
        a, b = np.where(self.open, [[-40], [40]], precision * self.ends - point[:-1] @ self.design)
        mass = np.where(self.exact, 1.0, normal_mass(a, b) + 1e-200)
        pull_a, pull_b = np.exp(-np.minimum([a**2, b**2], 1000) / 2) / np.sqrt(2 * np.pi) / mass
        # Derivatives in the two standardised ends; an exact row depends on the first alone.
        d_a, d_b = np.where(self.exact, -a, -pull_a), pull_b * ~self.exact
        d_aa = np.where(self.exact, 1.0, pull_a * (pull_a - a))
        d_bb, d_ab = d_b * (d_b + b), -pull_a * d_b

        pseudo_rows = self.exact.sum() + _RIDGE
        height = np.where(self.exact, -(a**2) / 2, np.log(mass)).sum()
        height += pseudo_rows * np.log(precision) - _RIDGE * (point @ point) / 2
        gradient = np.r_[-self.design @ (d_a + d_b), d_a @ low + d_b @ high] - _RIDGE * point
        gradient[-1] += pseudo_rows / precision
        curvature = np.empty((len(point), len(point)))
        curvature[:-1, :-1] = (self.design * np.maximum(d_aa + 2 * d_ab + d_bb, 0)) @ self.design.T
        cross = -self.design @ ((d_aa + d_ab) * low + (d_bb + d_ab) * high)
        curvature[-1, :-1] = curvature[:-1, -1] = cross
        curvature[-1, -1] = np.sum(d_aa * low**2 + 2 * d_ab * low * high + d_bb * high**2)
        curvature[-1, -1] += pseudo_rows / precision**2
        return float(height), gradient, curvature + _RIDGE * np.eye(len(point))
