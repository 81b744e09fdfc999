"""A growing set of regressors, kept orthonormal."""

import numpy as np


class Span:
    """It starts with the constant, and has room for `capacity` regressors."""

    def __init__(self, n_rows: int, capacity: int) -> None:
        self._axes = np.empty((capacity, n_rows))
        self._axes[0] = n_rows**-0.5
        self.n_rows, self.rank = n_rows, 1
        # Degrees of freedom that went into shaping regressors, beyond their coefficients.
        self.n_tuned = 0

    @property
    def room(self) -> int:
        return len(self._axes) - self.rank - self.n_tuned

    @property
    def freedom(self) -> int:
        return self.n_rows - self.rank - self.n_tuned

    def residual(self, values: np.ndarray) -> np.ndarray:
        axes = self._axes[: self.rank]
        return values - (values @ axes.T) @ axes

    def weighted_residual(self, values: np.ndarray, spread: np.ndarray) -> np.ndarray:
        """After least squares in which each row's noise is in proportion to `spread`."""
        axes = self._axes[: self.rank] / spread
        weights = np.linalg.lstsq(axes @ axes.T, axes @ (values / spread).T)[0]
        return values - weights.T @ self._axes[: self.rank]

    def freedom_of(self, series: np.ndarray) -> float:
        """Slow regressors take more than a row each from a slow series: as much as from a shift."""
        shifts = (self.n_rows * np.linspace(0.1, 0.9, 9)).astype(int)
        kept = sum(np.square(self.residual(np.roll(series, it, axis=1))).sum() for it in shifts)
        return min(self.freedom, self.n_rows * kept / (len(shifts) * np.square(series).sum()))

    def novelty(self, regressors: np.ndarray) -> np.ndarray:
        """Orthonormal axes for the part of `regressors` that lies outside the span."""
        sizes = np.linalg.norm(regressors, axis=1, keepdims=True)
        return orthonormal(self.residual(regressors / (sizes + 1e-300)), 1e-11)

    def add(self, novel: np.ndarray) -> None:
        # Short residuals were stretched, and their rounding error with them.
        novel = orthonormal(self.residual(novel), 0.5)
        self._axes[self.rank : self.rank + len(novel)] = novel
        self.rank += len(novel)


def orthonormal(features: np.ndarray, floor: float) -> np.ndarray:
    """Directions whose sum of squares is under `floor` are dropped."""
    sizes, axes = np.linalg.eigh(features @ features.T)
    kept = sizes > floor
    return (axes[:, kept] / np.sqrt(sizes[kept])).T @ features
