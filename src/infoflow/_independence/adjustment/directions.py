"""A weighted sum of many features along which a target curves (projection pursuit)."""

import numpy as np

_STEPS = 8
_KNOTS = np.linspace(-2.4, 2.4, 7)[:, None]


def curved_direction(axes: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Each row's place along the direction. `axes` are uncorrelated, with unit variance."""
    target = target - target.mean()
    bends, directions = np.linalg.eigh((axes * target) @ axes.T)
    starts = [axes @ target, directions[:, np.argmax(np.abs(bends))]]
    fits = [_refine(axes, target, start) for start in starts]
    return min(fits, key=lambda fit: fit[0])[1]


def _refine(
    axes: np.ndarray, target: np.ndarray, direction: np.ndarray
) -> tuple[float, np.ndarray]:
    """Gauss–Newton steps, for as long as the squared error falls."""
    best = (np.inf, axes[0])
    for _ in range(_STEPS):
        direction = direction / (np.linalg.norm(direction) + 1e-300)
        places = direction @ axes
        left, slopes = _fit_curve(places, target)
        error, previous = float(left @ left), best[0]
        if error < previous:
            best = (error, places)
        if error > 0.997 * previous:
            break
        jacobian = axes * slopes
        direction = direction + _ridge(jacobian, left, 1e-3)
    return best


def _fit_curve(places: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The residual of a smooth curve, and its slope at each row."""
    offsets = places - _KNOTS
    hills = np.exp(-0.5 * np.minimum(offsets**2, 60))
    design = np.vstack([np.ones_like(places), places, places**2, hills])
    weights = _ridge(design, target, 1e-5)
    slopes = weights[1] + 2 * weights[2] * places - weights[3:] @ (offsets * hills)
    return target - weights @ design, slopes


def _ridge(design: np.ndarray, target: np.ndarray, penalty: float) -> np.ndarray:
    gram = design @ design.T
    gram += (penalty * np.trace(gram) / len(gram) + 1e-100) * np.eye(len(gram))
    return np.linalg.solve(gram, design @ target)
