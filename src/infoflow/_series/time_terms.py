"""Functions of time and of the group, and least squares on them."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from infoflow._runtime import require_memory
from infoflow._series.timeline import Timeline

Axis = Literal["position", "steps_in_group"]

_MOST_SWEEPS, _SETTLED = 30, 1e-4
# The bases that are kept hold about this many rows in all.
_KEPT_ROWS = 2_000_000


class Term(NamedTuple):
    """A linear space of functions.

    Attributes:
        kind: A quadratic spline, harmonics, a level for each group, or one for each time.
        size: The spline's intervals, or the number of harmonics.
        is_own: Each group has coefficients of its own.
    """

    kind: Literal["trend", "cycle", "groups", "shared"]
    size: int = 0
    period: float = 0.0
    axis: Axis = "position"
    is_own: bool = False


class Basis:
    """One term on some rows. Each row has the same few functions that are not zero."""

    def __init__(self, places: np.ndarray, values: np.ndarray) -> None:
        starts = np.arange(0, values.size + 1, values.shape[1])
        self.functions = sparse.csr_array((values.ravel(), places.ravel(), starts))
        self._transposed = self.functions.T
        gram = self._transposed @ self.functions
        sizes = gram.diagonal()
        self.rank = int(np.count_nonzero(sizes > 1e-6))
        gram.setdiag(sizes + 1e-9 * (sizes + 1))  # gaps leave some functions with no rows
        self._solve = splu(gram.tocsc()).solve

    def fitted(self, values: np.ndarray) -> np.ndarray:
        return self.functions @ self._solve(self._transposed @ values)

    def explained(self, values: np.ndarray) -> np.ndarray:
        """The sums of products of the fitted values."""
        sums = self._transposed @ values
        return sums.T @ self._solve(sums)


class Clock:
    """The times of some rows. Series with the same gaps share one, and so its bases."""

    def __init__(self, timeline: Timeline, rows: np.ndarray) -> None:
        self.n_rows, self.group = len(rows), timeline.group[rows]
        self.times: dict[Axis, np.ndarray] = {"position": timeline.position[rows]}
        self.times["steps_in_group"] = timeline.steps_in_group[rows]
        self.basis = lru_cache(min(max(_KEPT_ROWS // len(rows), 4), 64))(self._basis)

    def residuals(self, values: np.ndarray, terms: Sequence[Term]) -> np.ndarray:
        """By backfitting, since the terms are few and nearly orthogonal."""
        left = values - values.mean(axis=0)
        for _ in range(_MOST_SWEEPS if len(terms) > 1 else len(terms)):
            before = np.vdot(left, left)
            for term in terms:
                left = left - self.basis(term).fitted(left)
            if np.vdot(left, left) >= (1 - _SETTLED) * before:
                break
        return left

    def _basis(self, term: Term) -> Basis:
        require_memory(48 * self.n_rows * _width(term), "adjust_for", "Pass adjust_for=None.")
        time = self.times[term.axis]
        first, values = np.zeros(self.n_rows, dtype=int), np.ones((self.n_rows, 1))
        if term.kind == "shared":
            first = np.unique(time, return_inverse=True)[1]
        elif term.kind == "cycle":
            angles = np.outer(time % term.period, range(1, term.size + 1)) * 2 * np.pi / term.period
            values = np.c_[values, np.cos(angles), np.sin(angles)]
        elif term.kind == "trend":
            knots = (time - time.min()) * term.size / (np.ptp(time) + 1)
            first, part = knots.astype(int), knots % 1
            values = np.c_[(1 - part) ** 2 / 2, 0.5 + part - part**2, part**2 / 2]
        if term.is_own:
            first = first + self.group * (first.max() + values.shape[1])
        return Basis(first[:, None] + np.arange(values.shape[1]), values)


def _width(term: Term) -> int:
    return 2 * term.size + 1 if term.kind == "cycle" else 3
