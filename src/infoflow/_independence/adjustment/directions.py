"""Weighted sums of many features along which targets curve (projection pursuit)."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

_STEPS = 12
_KNOTS = np.linspace(-2.1, 2.1, 5)[:, None]


class _Fit(NamedTuple):
    error: float
    direction: np.ndarray


def curved_directions(axes: np.ndarray, targets: np.ndarray) -> list[np.ndarray]:
    """Each row's place along each target's direction. `axes` are uncorrelated, of unit variance.

    A direction that matters to a test is one that the targets share, so they lend each other
    starting points. They do so with either sign, or the fit would take out covariance by chance.
    """
    tame = axes / np.sqrt(1 + (axes / 3) ** 2)
    bends = [(tame * (it - it.mean())) @ tame.T for it in np.tanh(targets / 2)]
    pooled = [a + sign * b for a, b in combinations(bends, 2) for sign in (1, -1)]
    shared = _strongest_axis(pooled) if pooled else _strongest_axis(bends)
    fits = [
        min((_refine(axes, it, start) for start in (axes @ it, shared)), key=_error)
        for it in targets
    ]
    if len(fits) > 1:
        lent = [_refine(axes, it, fits[index - 1].direction) for index, it in enumerate(targets)]
        fits = [min(pair, key=_error) for pair in zip(fits, lent, strict=True)]
    return [fit.direction @ axes for fit in fits]


def _error(fit: _Fit) -> float:
    return fit.error


def _strongest_axis(matrices: list[np.ndarray]) -> np.ndarray:
    sizes, axes = np.linalg.eigh(np.array(matrices))
    matrix, place = np.unravel_index(np.argmax(np.abs(sizes)), sizes.shape)
    return axes[matrix, :, place]


def _refine(axes: np.ndarray, target: np.ndarray, direction: np.ndarray) -> _Fit:
    """Gauss–Newton steps, for as long as the squared error falls."""
    best = _Fit(np.inf, direction)
    for _ in range(_STEPS):
        direction = direction / (np.linalg.norm(direction) + 1e-300)
        left, slopes = _fit_curve(direction @ axes, target)
        error, previous = float(left @ left), best.error
        if error < previous:
            best = _Fit(error, direction)
        if error > (1 - 1.5 / len(target)) * previous:
            break
        direction = direction + _ridge(axes * slopes, left, 1e-3)
    return best


def _fit_curve(places: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The residual of a smooth curve, and its slope at each row."""
    offsets = places - _KNOTS
    hills = np.exp(-0.5 * np.minimum(offsets**2, 60))
    design = np.vstack([np.ones_like(places), places, places**2, hills])
    weights = _ridge(design, target, 1e-4)
    slopes = weights[1] + 2 * weights[2] * places - weights[3:] @ (offsets * hills)
    return target - weights @ design, slopes


def _ridge(design: np.ndarray, target: np.ndarray, penalty: float) -> np.ndarray:
    gram = design @ design.T
    gram.flat[:: len(gram) + 1] += penalty * np.trace(gram) / len(gram) + 1e-100
    return np.linalg.solve(gram, design @ target)
