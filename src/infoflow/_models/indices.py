"""Weighted sums of the conditions along which a column bends, found by projection pursuit.

Curves in single conditions cannot follow tanh(w·z); a curve in the sum w·z can.
"""

from collections.abc import Sequence

import numpy as np

from infoflow._inputs import Column
from infoflow._inputs.scaling import is_wild, normal_scores, standardise

_KNOTS, _WIDTH = np.linspace(-2.4, 2.4, 7), 0.7
_MOST_PER_COLUMN, _MOST_IN_ALL, _MOST_FEATURES = 3, 15, 200
_FEWEST_ROWS_PER_FEATURE, _MOST_ROWS = 15, 20_000
_STEPS = 5


def with_indices(
    conditions: np.ndarray, columns: Sequence[Column], rng: np.random.Generator
) -> np.ndarray:
    """The condition features, followed by any sums of them that are worth a curve."""
    n_features, n_rows = conditions.shape
    if not 2 <= n_features <= min(_MOST_FEATURES, n_rows / _FEWEST_ROWS_PER_FEATURE):
        return conditions
    rows = rng.permutation(n_rows)[:_MOST_ROWS]
    z = conditions[:, rows].clip(-5, 5)
    found: list[np.ndarray] = []
    for column in columns:
        if len(found) >= _MOST_IN_ALL or (column.nominal and column.n_levels > 2):
            continue
        values = normal_scores(column) if is_wild(column) else standardise(column.values)
        for weights in _pursue(z, values[rows]):
            alike = [abs(np.mean((weights @ z) * (other @ z))) > 0.998 for other in found]
            if np.count_nonzero(weights) > 1 and not any(alike):
                found.append(weights)
    return np.concatenate([conditions, np.array(found) @ conditions]) if found else conditions


def _pursue(z: np.ndarray, values: np.ndarray) -> list[np.ndarray]:
    lines = np.vstack([np.ones(len(values)), z])
    slopes, residual, _ = _regress(lines, values)
    directions: list[np.ndarray] = []

    def earns(after: np.ndarray, price: float) -> bool:
        return bool(after @ after < residual @ residual * (1 - price / len(values)))

    while len(directions) < _MOST_PER_COLUMN and residual.std() > 1e-6:
        # Principal Hessian directions (Li 1992) show even bends; the slopes show odd ones.
        axes = np.linalg.eigh((z * residual) @ z.T)[1].T
        guesses = [_unit(guess, z) for guess in (slopes[1:], axes[0], axes[-1])]
        left = [_regress(_bumps(guess @ z)[0], residual)[1] for guess in guesses]
        best = int(np.argmin(np.var(left, axis=1)))
        if not earns(left[best], 25 + 4 * len(z)):
            break
        trial, after = _refine([*directions, guesses[best]], lines, values)
        if not earns(after, 30 + 4 * len(z)):
            break
        directions, residual = trial, after
    return directions


def _refine(
    directions: list[np.ndarray], lines: np.ndarray, values: np.ndarray
) -> tuple[list[np.ndarray], np.ndarray]:
    """Gauss-Newton on all directions at once. The last step drops weights within their noise."""
    z = lines[1:]
    for step in range(_STEPS + 1):
        bumps, slopes = zip(*(_bumps(weights @ z) for weights in directions), strict=True)
        design = np.concatenate([*bumps, lines])
        heights, residual, _ = _regress(design, values)
        if step == _STEPS:
            break
        heights = heights[: -len(lines)].reshape(len(directions), -1)
        pulls = [z * (height @ slope) for height, slope in zip(heights, slopes, strict=True)]
        moves, _, errors = _regress(np.concatenate([*pulls, design]), residual)
        for place, weights in enumerate(directions):
            own = slice(place * len(z), (place + 1) * len(z))
            move = moves[own] - weights * (weights @ moves[own]) / (weights @ weights)
            moved = weights + move / max(1, 2 * np.linalg.norm(move))
            if step == _STEPS - 1:
                moved *= np.abs(moved) >= min(2.5 * np.median(errors[own]), np.abs(moved).max())
            directions[place] = _unit(moved, z)
    return directions, residual


def _bumps(index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A basis of curves, and their slopes."""
    offsets = (index - _KNOTS[:, None]) / _WIDTH
    bumps = np.exp(-np.minimum(offsets**2, 80) / 2)
    return np.vstack([bumps, index**2]), np.vstack([-offsets * bumps / _WIDTH, 2 * index])


def _unit(weights: np.ndarray, z: np.ndarray) -> np.ndarray:
    return weights / (np.std(weights @ z) + 1e-12)


def _regress(design: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Coefficients, residuals and standard errors, with a faint ridge for collinear terms."""
    inverse = np.linalg.inv(design @ design.T + 1e-6 * len(values) * np.eye(len(design)))
    coefficients = inverse @ (design @ values)
    residual = values - coefficients @ design
    return coefficients, residual, residual.std() * np.sqrt(np.diag(inverse))
