"""The model's cheapest step: the BIC of a column given others, from one Gram matrix of its bases.

A search can afford thousands of these. They only propose, as no test rests on them.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from infoflow._inputs import Column, Design, Kind
from infoflow._inputs.scaling import normal_scores, ranks, standardise
from infoflow._models.least_squares import Span, eigh, whitening
from infoflow._models.variables import indicators

Functions = Callable[[Column], np.ndarray]

# Added to each unit variance, so that a copy has a finite score.
_RIDGE = 1e-6
# With fewer, a fit nears an exact one by chance, and BIC no longer holds it back.
_ROWS_PER_FUNCTION = 5


def line(column: Column) -> np.ndarray:
    return indicators(column) if column.kind is Kind.NOMINAL else standardise(column.values)[None]


def rank_line(column: Column) -> np.ndarray:
    return indicators(column) if column.kind is Kind.NOMINAL else normal_scores(column)[None]


def bends(column: Column) -> np.ndarray:
    return _with_cosines(column, rank_line, range(2, 4))


def curves(column: Column) -> np.ndarray:
    return _with_cosines(column, line, range(1, 6))


def _with_cosines(column: Column, first: Functions, orders: range) -> np.ndarray:
    if column.kind is Kind.NOMINAL:
        return indicators(column)
    return np.vstack([first(column), np.cos(np.pi * np.outer(orders, ranks(column)))])


class LocalScores:
    """Of regressions of a column's `outputs` on the `inputs` of others. Columns go by place."""

    def __init__(
        self, columns: Sequence[Column], design: Design, inputs: Functions, outputs: Functions
    ) -> None:
        blocks = [_orthonormal(c, of, design) for of in (inputs, outputs) for c in columns]
        stops = np.cumsum([len(block) for block in blocks])
        places = [np.arange(stop - len(own), stop) for stop, own in zip(stops, blocks, strict=True)]
        self._inputs, self._outputs = places[: len(columns)], places[len(columns) :]
        self._gram = _gram(np.vstack(blocks)) + _RIDGE * np.eye(stops[-1])
        self._n_rows = design.n_rows / design.weighting_effect
        if design.groups is not None:
            lines = (np.nan_to_num(block[:1]) for block in blocks[: len(columns)] if len(block))
            self._n_rows /= float(np.median([design.design_effect(own, own[0]) for own in lines]))
        self._sizes = sizes = np.array([len(own) for own in self._inputs])
        self._by_size = [
            (same := np.flatnonzero(sizes == size), np.array([self._inputs[own] for own in same]))
            for size in np.unique(sizes[sizes > 0])
        ]
        self._scores: dict[tuple[int, frozenset[int]], float] = {}
        self._gains: dict[tuple[int, frozenset[int]], list[int]] = {}

    def score(self, node: int, parents: frozenset[int]) -> float:
        if (node, parents) not in self._scores:
            given, own = self._places(parents), self._outputs[node]
            both = np.concatenate([given, own])
            spreads = np.linalg.cholesky(self._gram[both[:, None], both]).diagonal()[len(given) :]
            self._scores[node, parents] = -self._n_rows * float(
                np.log(spreads).sum()
            ) - self._price * len(given) * len(own)
        return self._scores[node, parents]

    def additions(self, node: int, parents: frozenset[int]) -> list[int]:
        """The columns that would raise the score, best first."""
        if (node, parents) not in self._gains:
            given, own, gram = self._places(parents), self._outputs[node], self._gram
            along = np.linalg.solve(np.linalg.cholesky(gram[given[:, None], given]), gram[given])
            left = gram[own] - along[:, own].T @ along
            gains = np.zeros(len(self._inputs))
            for members, places in self._by_size:
                parts = along.T[places]
                spread = gram[places[:, :, None], places[:, None]] - parts @ parts.swapaxes(1, 2)
                shared = left.T[places]
                spread += _RIDGE * np.eye(places.shape[1])
                after = left[:, own] - shared.swapaxes(1, 2) @ np.linalg.solve(spread, shared)
                fall = np.linalg.slogdet(left[:, own])[1] - np.linalg.slogdet(after)[1]
                gains[members] = self._n_rows * fall / 2 - self._price * places.shape[1] * len(own)
            gains[[node, *parents]] = 0
            gains[len(given) + len(own) + self._sizes > self._n_rows / _ROWS_PER_FUNCTION] = 0
            best = np.argsort(-gains.round(6), kind="stable")
            self._gains[node, parents] = best[: np.count_nonzero(gains > 0)].tolist()
        return self._gains[node, parents]

    @property
    def _price(self) -> float:
        return math.log(self._n_rows) / 2

    def _places(self, parents: frozenset[int]) -> np.ndarray:
        return np.concatenate([np.arange(0), *(self._inputs[own] for own in sorted(parents))])


def _orthonormal(column: Column, functions: Functions, design: Design) -> np.ndarray:
    """With NaN at the column's gaps."""
    rows, present = np.flatnonzero(~np.isnan(column.values)), column.without_gaps()
    if present.n_levels < 2:
        return np.empty((0, design.n_rows))
    centred = Span(design.take(rows)).residuals(functions(present))
    turn = whitening(centred @ centred.T / len(rows), 1e-4)
    found = np.full((len(turn), design.n_rows), np.nan)
    found[:, rows] = turn @ centred
    return found


def _gram(functions: np.ndarray) -> np.ndarray:
    """Each mean product is over the rows that have both functions."""
    is_known = ~np.isnan(functions)
    if is_known.all():
        return functions @ functions.T / functions.shape[1]
    filled, known = np.nan_to_num(functions), is_known.astype(float)
    sizes, axes = eigh(filled @ filled.T / (known @ known.T).clip(1))
    # Such a matrix can have negative eigenvalues, whose size shows how far it is from exact.
    return axes * sizes.clip(max(-sizes.min(), 0)) @ axes.T
