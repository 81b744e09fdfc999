"""The closed-form first guess at the log ratio: that of a Gaussian, weighted by its merit."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit

from infoflow._estimators.classifier.contrast import Contrast
from infoflow._estimators.classifier.pairs import Pairs

_MOST_CORRELATION = 1 - 1e-6
# Far out, a quadratic is a wild guess that no correction could undo.
_FLOOR = -25.0
_LEAST_TOTAL_GAIN = 4.0
_WEIGHING_ROWS, _WEIGHING_PAIRS = 10_000, 40_000
_PULL = 0.1


@dataclass(frozen=True)
class Start:
    """Canonical variates a (of the swapped side) and b, both centred given the conditions.

    Each is a linear map of `Contrast.inputs` with a constant appended.
    """

    to_a: np.ndarray
    to_b: np.ndarray
    correlations: np.ndarray
    weight: float = 1.0
    offset: float = 0.0

    @classmethod
    def fit(cls, contrast: Contrast, training: Pairs) -> Self:
        """The Gaussian ratio, toned down where that makes it a clearly better classifier."""
        n_rows = len(training.rows)
        start = cls._canonical(contrast, training.rows)._for_new_rows(contrast, n_rows)
        if not start.rank:
            return start
        few = training.take(slice(_WEIGHING_ROWS), max(2, _WEIGHING_PAIRS // n_rows))
        joint, product = few.score(contrast, start)
        weight, offset = _fit_logistic(joint, product)
        gains = row_losses(joint, product)
        gains -= row_losses(weight * joint + offset, weight * product + offset)
        # These rows chose the directions, so they would flatter a weight above 1.
        if weight < 1 and is_clear_gain(gains):
            return replace(start, weight=weight, offset=offset)
        return start

    @classmethod
    def _canonical(cls, contrast: Contrast, rows: np.ndarray) -> Self:
        design = np.c_[contrast.inputs(rows, rows), np.ones(len(rows))]
        gram = design.T @ design / len(rows)
        edges = np.cumsum([contrast.swapped.shape[1], contrast.kept.shape[1]])
        u, v, known = np.split(np.eye(len(gram)), edges, axis=1)
        known = _orthonormal(known, gram)
        u, v = (_orthonormal(side - known @ (known.T @ gram @ side), gram) for side in (u, v))
        left, correlations, right = np.linalg.svd(u.T @ gram @ v, full_matrices=False)
        return cls(u @ left, v @ right.T, np.minimum(correlations, _MOST_CORRELATION))

    @property
    def rank(self) -> int:
        return len(self.correlations)

    def _for_new_rows(self, contrast: Contrast, n_rows: int) -> Self:
        """Drop what chance explains, and shrink the rest by Akaike's final prediction error."""
        n_weights = min(len(self.to_a) - 1, n_rows - 1)
        left = (1 - self.correlations**2) * (n_rows + n_weights) / (n_rows - n_weights)
        kept = (self.correlations > chance_correlation(contrast, n_rows)) & (left < 1)
        return type(self)(self.to_a[:, kept], self.to_b[:, kept], np.sqrt(1 - left[kept]))

    def surprises(self, inputs: np.ndarray) -> np.ndarray:
        """What a leaves of b, in units that are standard normal on joint rows."""
        rho = self.correlations
        return _apply((self.to_b - rho * self.to_a) / np.sqrt(1 - rho**2), inputs)

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        squares = _apply(self.to_b, inputs) ** 2 - self.surprises(inputs) ** 2
        constant = float(np.log1p(-(self.correlations**2)).sum())
        total = (squares @ np.ones(self.rank, dtype=np.float32) - constant) / 2
        return self.weight * np.maximum(total, _FLOOR) + self.offset


def chance_correlation(contrast: Contrast, n_rows: int) -> float:
    """A little above the largest canonical correlation that independent sides would show."""
    dof = max(n_rows - contrast.conditions.shape[1], 1)
    return (contrast.swapped.shape[1] ** 0.5 + contrast.kept.shape[1] ** 0.5 + 0.5) / dof**0.5


def row_losses(joint: np.ndarray, product: np.ndarray, product_ratio: float = 1.0) -> np.ndarray:
    """Equation 14 for each row and its donors, from their log ratios."""
    prior = -float(np.log(product_ratio))
    return _softplus(-joint - prior) + product_ratio * _softplus(product + prior).mean(axis=1)


def is_clear_gain(gains: np.ndarray) -> bool:
    """Where the classes separate, a steady but tiny gain comes from mere overconfidence."""
    return bool(gains.sum() > max(_LEAST_TOTAL_GAIN, 2 * gains.std() * np.sqrt(len(gains))))


def _softplus(values: np.ndarray) -> np.ndarray:
    return np.maximum(values, 0) + np.log1p(np.exp(-np.abs(values)))


def _apply(matrix: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    matrix = matrix.astype(np.float32)
    return inputs @ matrix[:-1] + matrix[-1]


def _orthonormal(maps: np.ndarray, gram: np.ndarray) -> np.ndarray:
    """Maps with the same span whose outputs are uncorrelated and of unit size."""
    variances, axes = np.linalg.eigh(maps.T @ gram @ maps)
    kept = variances > 1e-8
    return maps @ (axes[:, kept] / np.sqrt(variances[kept]))


def _fit_logistic(joint: np.ndarray, product: np.ndarray) -> tuple[float, float]:
    """The weight and offset of the best classifier on one score, by Newton's method."""
    scores = np.r_[joint, product.ravel()]
    design, labels = np.c_[scores, np.ones(len(scores))], np.arange(len(scores)) < len(joint)
    shares, coefficients = np.where(labels, 1, 1 / product.shape[1]), np.zeros(2)
    for _ in range(30):
        chances = expit(design @ coefficients)
        # A weak pull towards the Gaussian keeps the fit finite where the classes separate.
        slope = design.T @ (shares * (chances - labels)) + _PULL * (coefficients - [1, 0])
        step = np.linalg.solve(
            design.T * (shares * chances * (1 - chances)) @ design + _PULL * np.eye(2), slope
        )
        coefficients -= step
        if np.abs(step).max() < 1e-3:
            break
    return float(coefficients[0]), float(coefficients[1])
