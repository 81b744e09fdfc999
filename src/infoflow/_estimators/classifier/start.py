"""The closed-form first guess at the log ratio: that of a Gaussian, weighted by validation."""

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
_WEIGHING_ROWS, _WEIGHING_DONORS = 10_000, 2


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
    def fit(cls, contrast: Contrast, fitting: Pairs, validation: Pairs) -> Self:
        start = cls._canonical(contrast, fitting.rows)
        gains = start._by_component(contrast.inputs(validation.rows, validation.rows))
        start = start._keeping(gains.mean(axis=0) > gains.std(axis=0) / np.sqrt(len(gains)))
        if not start.rank:
            return start
        few = fitting.take(slice(_WEIGHING_ROWS), _WEIGHING_DONORS)
        weight, offset = _fit_logistic(*few.score(contrast, start))
        weighted, nothing = replace(start, weight=weight, offset=offset), replace(start, weight=0.0)
        losses = [row_losses(*validation.score(contrast, it)) for it in (nothing, start, weighted)]
        if is_clear_gain(min(losses[:2], key=np.mean) - losses[2]):
            return weighted
        if losses[1].mean() < losses[0].mean():
            return start
        return start._keeping(np.zeros(start.rank, dtype=bool))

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

    def _keeping(self, kept: np.ndarray) -> Self:
        return type(self)(self.to_a[:, kept], self.to_b[:, kept], self.correlations[kept])

    def surprises(self, inputs: np.ndarray) -> np.ndarray:
        """What a leaves of b, in units that are standard normal on joint rows."""
        rho = self.correlations
        return _apply((self.to_b - rho * self.to_a) / np.sqrt(1 - rho**2), inputs)

    def _by_component(self, inputs: np.ndarray) -> np.ndarray:
        constant = np.log1p(-(self.correlations**2)).astype(np.float32)
        return (_apply(self.to_b, inputs) ** 2 - self.surprises(inputs) ** 2 - constant) / 2

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        total = self._by_component(inputs) @ np.ones(self.rank, dtype=np.float32)
        return self.weight * np.maximum(total, _FLOOR) + self.offset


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
    for _ in range(15):
        chances = expit(design @ coefficients)
        # A weak pull towards the Gaussian keeps the fit finite where the classes separate.
        slope = design.T @ (shares * (chances - labels)) + coefficients - [1, 0]
        step = np.linalg.solve(
            design.T * (shares * chances * (1 - chances)) @ design + np.eye(2), slope
        )
        coefficients -= step
        if np.abs(step).max() < 1e-3:
            break
    return float(coefficients[0]), float(coefficients[1])
