"""Least squares on a growing set of terms, with the fixed effects of one factor absorbed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from infoflow._models.terms import Lines, Term
from infoflow._models.variables import Features

# A function that has less than this share of its squared length outside the span is rounding error.
_COLLINEAR = 1e-9
# Functions of height 1 need this sum of squares outside the span. With less, their coefficients
# grow so large that a new row between or beyond the fitted ones gets a wild prediction.
_LEAST_SUPPORT = 0.3
_CHUNK_ROWS = 8192


@dataclass(frozen=True)
class Regression:
    """A fitted function. `intercepts` has a column for each level, then one for unseen levels."""

    terms: tuple[Term, ...]
    coefficients: np.ndarray
    intercepts: np.ndarray

    @classmethod
    def stack(cls, parts: Sequence[Self]) -> Self:
        """The outputs of several regressions on the same terms."""
        coefficients = np.vstack([part.coefficients for part in parts])
        return cls(parts[0].terms, coefficients, np.vstack([part.intercepts for part in parts]))

    @property
    def is_linear(self) -> bool:
        return all(isinstance(term, Lines) for term in self.terms)

    def __call__(self, features: Features) -> np.ndarray:
        levels = np.full(features.n_rows, -1) if features.levels is None else features.levels
        fitted = self.intercepts.take(np.minimum(levels, self.intercepts.shape[1] - 1), axis=1)
        for start in range(0, features.n_rows if self.terms else 0, _CHUNK_ROWS):
            rows = slice(start, start + _CHUNK_ROWS)
            design = np.concatenate([term(features.values[:, rows]) for term in self.terms])
            fitted[:, rows] += self.coefficients @ design
        return fitted


class Extension(NamedTuple):
    """What a term would add to a span. Its axes are `whitening @ (design − overlaps @ axes)`."""

    term: Term
    design: np.ndarray
    means: np.ndarray
    overlaps: np.ndarray
    whitening: np.ndarray

    def __len__(self) -> int:
        return len(self.whitening)

    def coordinates(self, residuals: np.ndarray) -> np.ndarray:
        """Of residuals from the span, along the new axes."""
        return (residuals @ self.design.T) @ self.whitening.T


class Span:
    """An orthonormal basis of the terms so far, on the rows being fitted.

    Means by level are taken out of every function, which equals an indicator for each level
    (Frisch and Waugh 1933) at no cost in memory. With no factor, that is the intercept.
    """

    def __init__(self, n_rows: int, levels: np.ndarray | None = None) -> None:
        self.n_rows, self.levels = n_rows, levels
        self.counts = np.array([n_rows]) if levels is None else np.bincount(levels)
        self.terms: list[Term] = []
        self.axes = np.empty((0, n_rows))
        # The axes as weights on the terms' functions, and those functions' means by level.
        self._weights, self._means = np.empty((0, 0)), np.empty((0, len(self.counts)))

    @property
    def rank(self) -> int:
        return len(self.axes) + int(np.count_nonzero(self.counts))

    @property
    def degrees_of_freedom(self) -> int:
        return self.n_rows - self.rank

    @property
    def level_sizes(self) -> np.ndarray:
        """For each row, the number of rows in its level."""
        return self.counts.repeat(self.n_rows) if self.levels is None else self.counts[self.levels]

    @property
    def leverages(self) -> np.ndarray:
        return np.einsum("ki,ki->i", self.axes, self.axes) + 1 / self.level_sizes

    def residuals(self, values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        centred = self._centre(values, weights)[0]
        axes = self.axes if weights is None else self._centre(self.axes, weights)[0]
        return centred - self._solve(axes, centred, weights) @ axes

    def fit(self, values: np.ndarray, weights: np.ndarray | None = None) -> Regression:
        axes = self.axes if weights is None else self._centre(self.axes, weights)[0]
        coordinates = self._solve(axes, self._centre(values, weights)[0], weights)
        return self.regression(
            coordinates, self._centre(values - coordinates @ self.axes, weights)[1]
        )

    def regression(self, coordinates: np.ndarray, means: np.ndarray) -> Regression:
        """The function with these coordinates along the axes, and these means by level."""
        coefficients = coordinates @ self._weights
        intercepts = means - coefficients @ self._means
        overall = intercepts @ self.counts[:, None] / self.n_rows
        intercepts = np.c_[np.where(self.counts > 0, intercepts, overall), overall]
        return Regression(tuple(self.terms), coefficients, intercepts)

    def extension(self, term: Term, values: np.ndarray) -> Extension:
        design, means = self._centre(term(values))
        gram, overlaps = design @ design.T, design @ self.axes.T
        sizes, directions = np.linalg.eigh(gram - overlaps @ overlaps.T)
        new = sizes > max(
            _COLLINEAR * gram.max(initial=0), 1e-9 if isinstance(term, Lines) else _LEAST_SUPPORT
        )
        whitening = (directions[:, new] / np.sqrt(sizes[new])).T
        return Extension(term, design, means, overlaps, whitening)

    def new_axes(self, extension: Extension) -> np.ndarray:
        whitening = extension.whitening
        return whitening @ extension.design - (whitening @ extension.overlaps) @ self.axes

    def add(self, extension: Extension, axes: np.ndarray | None = None) -> None:
        axes = self.new_axes(extension) if axes is None else axes
        # A second pass of Gram and Schmidt removes the rounding error that the whitening stretched.
        drift = axes @ self.axes.T
        axes = axes - drift @ self.axes
        sizes, directions = np.linalg.eigh(axes @ axes.T)
        mend = (directions[:, sizes > 0.1] / np.sqrt(sizes[sizes > 0.1])).T
        old = -(extension.whitening @ extension.overlaps + drift) @ self._weights
        padded = np.pad(self._weights, ((0, 0), (0, len(extension.design))))
        self._weights = np.concatenate([padded, mend @ np.c_[old, extension.whitening]])
        self._means = np.concatenate([self._means, extension.means])
        self.axes = np.concatenate([self.axes, mend @ axes])
        self.terms.append(extension.term)

    def _centre(
        self, values: np.ndarray, weights: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        if self.levels is None:
            means = (
                np.average(values, axis=1, weights=weights, keepdims=True)
                if len(values)
                else values[:, :1]
            )
            return values - means, means
        weighted = values if weights is None else values * weights
        sums = np.reshape(
            [np.bincount(self.levels, row) for row in weighted], (-1, len(self.counts))
        )
        means = sums / (np.bincount(self.levels, weights) + 1e-300)
        return values - means.take(self.levels, axis=1), means

    @staticmethod
    def _solve(axes: np.ndarray, centred: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        if weights is None:
            return centred @ axes.T
        weighted = axes * weights
        return np.linalg.solve(weighted @ axes.T, weighted @ centred.T).T
