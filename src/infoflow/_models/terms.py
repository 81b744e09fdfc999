"""Candidate terms of a regression, and a quick search for those that a residual asks for."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_N_BINS = 12
_FEW_LEVELS = 12
_MOST_PER_ROUND = 4


class Factor(NamedTuple):
    feature: int
    shape: str = "line"
    knot: float = 0.0
    width: float = 1.0

    def __call__(self, features: np.ndarray) -> np.ndarray:
        values = features[self.feature]
        if self.shape == "line":
            return values
        offset = (values - self.knot) / self.width
        match self.shape:
            case "hinge":
                return np.abs(offset)
            case "bump":
                return np.exp(-0.5 * np.minimum(offset**2, 80))
            case "ramp":
                return offset / np.sqrt(1 + offset**2)
            case "step":
                return np.where(offset > 0, 1.0, -1.0)
        return np.where(offset == 0, 1.0, 0.0)


Term = tuple[Factor, ...]


def evaluate(terms: Sequence[Term], features: np.ndarray) -> np.ndarray:
    """One row per term; the empty term is the constant."""
    matrix = np.ones((len(terms), features.shape[1]))
    for row, term in zip(matrix, terms, strict=True):
        for factor in term:
            row *= factor(features)
    return matrix


class TermSearch:
    def __init__(self, features: np.ndarray) -> None:
        self.features = features
        self.n_rows = features.shape[1]
        self.centred = (features - features.mean(axis=1, keepdims=True)).astype(np.float32)
        squares = self.centred**2
        self.product_sizes = squares @ squares.T + 1e-6
        self.order = np.argsort(features, axis=1)
        self.ordered = np.take_along_axis(features, self.order, axis=1)
        self.n_levels = 1 + np.count_nonzero(np.diff(self.ordered, axis=1), axis=1)

    def wanted_by(self, residual: np.ndarray, allowed: np.ndarray) -> list[Term]:
        """Terms in the `allowed` features that may explain some of a standardised residual."""
        terms: list[Term] = []
        for feature in self._bent_features(residual, allowed):
            terms += [(factor,) for factor in self._curves(feature, residual)]
            terms.append((Factor(feature), Factor(feature)))
        for first, second in self._interacting_pairs(residual, allowed):
            terms.append((Factor(first), Factor(second)))
            # One feature's effect may vary with the other along any curve.
            for line, curved in ((first, second), (second, first)):
                curves = self._curves(curved, residual * self.centred[line], coarse=True)
                terms += [(Factor(line), factor) for factor in curves if first != second]
        return terms

    def _bent_features(self, residual: np.ndarray, allowed: np.ndarray) -> list[int]:
        n_bins = min(_N_BINS, self.n_rows // 4)
        edges = np.linspace(0, self.n_rows, n_bins + 1).astype(int)
        sums = np.add.reduceat(residual[self.order], edges[:-1], axis=1)
        excess = ((sums**2 / np.diff(edges)).sum(axis=1) - n_bins) / np.sqrt(2 * n_bins)
        return _strongest(excess * allowed * (self.n_levels > 2), 2.5 + np.log(len(allowed)) / 2)

    def _interacting_pairs(
        self, residual: np.ndarray, allowed: np.ndarray
    ) -> list[tuple[int, int]]:
        sums = (self.centred * residual.astype(np.float32)) @ self.centred.T
        scores = np.triu(sums**2 / self.product_sizes * np.outer(allowed, allowed))
        found = _strongest(scores.ravel(), 4 + 4 * np.log(len(allowed)))
        return [divmod(index, len(allowed)) for index in found]

    def _curves(self, feature: int, residual: np.ndarray, coarse: bool = False) -> list[Factor]:
        ordered = self.ordered[feature]
        if self.n_levels[feature] <= 2:
            return []
        if self.n_levels[feature] <= _FEW_LEVELS:
            return [Factor(feature, "level", level) for level in np.unique(ordered)]
        deciles = np.unique(ordered[self.n_rows * np.arange(1, 10) // 10])
        low, high = ordered[[self.n_rows // 200, -1 - self.n_rows // 200]]
        curves = [self._best_step(feature, residual)]
        curves += [Factor(feature, "ramp", knot, (high - low) / 8) for knot in deciles[::2]]
        for n_knots in (3, 7) if coarse else (3, 7, 17):
            knots, width = np.linspace(low, high, n_knots, retstep=True)
            curves += [Factor(feature, "bump", knot, 0.8 * float(width) + 1e-9) for knot in knots]
        curves += [] if coarse else [Factor(feature, "hinge", knot) for knot in deciles]
        return [curve for curve in curves if curve.width > 0]

    def _best_step(self, feature: int, residual: np.ndarray) -> Factor:
        """The place of the sharpest jump between two neighbouring stretches of rows."""
        sums = np.r_[0, np.cumsum(residual[self.order[feature]])]
        reach = max(self.n_rows // 8, 1)
        jumps = sums[2 * reach :] - 2 * sums[reach:-reach] + sums[: -2 * reach]
        place = reach + int(np.argmax(np.abs(jumps)))
        return Factor(feature, "step", float(self.ordered[feature, place - 1 : place + 1].mean()))


def _strongest(scores: np.ndarray, threshold: float) -> list[int]:
    passing = np.flatnonzero(scores > threshold)
    return passing[np.argsort(-scores[passing])[:_MOST_PER_ROUND]].tolist()
