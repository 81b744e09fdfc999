"""Groups of regressors that some residuals may still need, found by quick screens."""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from infoflow._independence.adjustment.directions import curved_directions
from infoflow._independence.adjustment.shapes import (
    curve,
    products,
    radial,
    uniform_ranks,
    waves,
)
from infoflow._independence.adjustment.span import orthonormal

_N_WAVES = 3
_MOST_PAIRED = 120
_MOST_RADIAL = 6
_SCREENING_PRODUCTS = 2e9


class Proposal(NamedTuple):
    """`n_rivals` groups could have been proposed in its place."""

    key: tuple[object, ...]
    regressors: np.ndarray
    n_rivals: int
    involves: tuple[int, ...] = ()
    n_tuned: int = 0


class Proposer:
    def __init__(self, features: np.ndarray, rng: np.random.Generator) -> None:
        self.features, self.rng = features, rng
        self.n_rows = features.shape[1]
        self.order = np.argsort(features, axis=1)
        self.ordered = np.take_along_axis(features, self.order, axis=1)
        self.is_graded = np.count_nonzero(np.diff(self.ordered, axis=1), axis=1) > 1
        self.ranks = uniform_ranks(features)

    @cached_property
    def waves(self) -> np.ndarray:
        """Shaped (feature, wave, row), with mean 0 and at most unit variance."""
        found = waves(self.ranks, _N_WAVES).transpose(1, 0, 2).astype(np.float32, order="C")
        found -= found.mean(axis=2, keepdims=True)
        found[~self.is_graded, 1:] = 0
        return found / (found.std(axis=2, keepdims=True) + 1e-6)

    @cached_property
    def _axes(self) -> np.ndarray:
        centred = self.features - self.features.mean(axis=1, keepdims=True)
        return orthonormal(centred, 1e-6 * self.n_rows) * np.sqrt(self.n_rows)

    def lines(self, residuals: np.ndarray) -> Iterator[Proposal]:
        scores = np.square(residuals @ self.features.T).max(axis=0)
        for index in _best(scores / np.square(self.features).sum(axis=1), 8):
            yield Proposal(("line", index), self.features[[index]], len(self.features))

    def curves(self, residuals: np.ndarray) -> Iterator[Proposal]:
        scores = self._bends(residuals)
        for index in _best(np.where(self.is_graded, scores, -np.inf), 3):
            values, n_rivals = self.features[index], len(self.features)
            for count in (0, 5, 12, 30)[: 4 if scores[index] > 4 else 3]:
                yield Proposal(("curve", index, count), curve(values, count), n_rivals, (index,))
            if scores[index] > 3:
                yield self._step(index, residuals)

    def surfaces(self, targets: np.ndarray, residuals: np.ndarray) -> Iterator[Proposal]:
        chosen = self._paired(residuals)
        n_pairs = len(chosen) * (len(chosen) - 1) // 2
        scores = np.where(np.tri(len(chosen)), -np.inf, self._interactions(residuals, chosen))
        for place in _best(scores.ravel(), 3):
            pair = tuple(chosen[list(divmod(place, len(chosen)))].tolist())
            strong = scores.flat[place] > 2 + np.sqrt(2 * np.log(n_pairs))
            for counts in ((0, 0), (2, 2), (0, 6), (6, 0), (5, 5))[: 5 if strong else 2]:
                sides = (self._margin(index, n) for index, n in zip(pair, counts, strict=True))
                yield Proposal(("surface", pair, counts), products(*sides), n_pairs, pair)
            if strong:
                yield self._corner(pair, targets)

    def sweeps(self, residuals: np.ndarray, room: int) -> Iterator[Proposal]:
        """One shape for every feature, for effects that are too weak to be found one by one."""
        if 3 <= len(self.features) <= room // 2:
            sums = np.square(self.waves @ residuals.T.astype(np.float32)).mean(axis=0).max(axis=1)
            for wave in np.flatnonzero(sums > 1.2 * self.n_rows):
                yield Proposal(("wave", wave), self.waves[:, wave].astype(float), _N_WAVES)
            yield Proposal(("squares",), self.features**2, 1)
            yield Proposal(("ramps",), np.tanh(1.5 * self.features), 1)

    def volumes(self, involved: list[int]) -> Iterator[Proposal]:
        """Smooth functions of several features at once."""
        if len(self.features) <= _MOST_RADIAL:
            involved = list(range(len(self.features)))
        involved = sorted(involved[:_MOST_RADIAL])
        points = self.features[involved]
        for degree in range(2, min(len(involved), 3) + 1):
            terms = np.array([math.prod(it) for it in combinations(points, degree)])
            yield Proposal(("products", degree, *involved), terms, 2)
        if len(involved) > 1:
            count = min(self.n_rows // 12, 15 * len(involved))
            yield Proposal(("radial", self.rng.random()), radial(points, count, self.rng), 2)

    def ridges(self, targets: np.ndarray) -> Iterator[Proposal]:
        """Curves in the features' length, in their sum, and in weighted sums that are sought."""
        if not 2 <= len(self.features) <= self.n_rows // 4:
            return
        lengths = np.linalg.norm(self._axes, axis=0) - np.sqrt(len(self._axes))
        yield Proposal(("length",), curve(lengths, 4), 2)
        total = self.features.sum(axis=0)
        for count in (0, 7):
            yield Proposal(("total", count), curve(total / (total.std() + 1e-12), count), 2)
        for places in curved_directions(self._axes, targets):
            regressors = curve(places, 7)
            yield Proposal(("ridge", self.rng.random()), regressors, 2, (), len(self._axes) - 1)

    def _corner(self, pair: tuple[int, ...], targets: np.ndarray) -> Proposal:
        """A threshold in each of two features. Each is placed in turn, given the other."""
        sides = [self.ranks[index] > 0.5 for index in pair]
        for turn in range(4):
            index, other = pair[turn % 2], sides[1 - turn % 2]
            order = self.order[index]
            gains = sum(_split_gains(targets[:, order], it[order]) for it in (other, ~other))
            sides[turn % 2] = self.features[index] > self.ordered[index, np.argmax(gains)]
        regressors = np.array([*sides, sides[0] & sides[1]], dtype=float)
        return Proposal(("corner", pair), regressors, 10 * len(self.features) ** 2, pair)

    def _margin(self, index: int, n_bumps: int) -> np.ndarray:
        values = self.features[index]
        if not n_bumps or not self.is_graded[index]:
            return np.array([np.ones_like(values), values])
        shapes = curve(values, n_bumps) if n_bumps > 2 else [values, *self.waves[index, 1:]]
        return np.vstack([np.ones_like(values), *shapes])

    def _bends(self, residuals: np.ndarray) -> np.ndarray:
        """By feature, the excess spread of the residuals' means in bins, in standard errors."""
        n_bins = 32 if self.n_rows >= 128 else 4
        edges = np.linspace(0, self.n_rows, n_bins + 1).astype(int)[:-1]
        sums = np.array([np.add.reduceat(it[self.order], edges, axis=1) for it in residuals])
        scores = []
        for count in {4, min(8, n_bins), n_bins}:
            merged = sums.reshape(*sums.shape[:2], count, -1).sum(axis=3)
            squares = np.square(merged).sum(axis=2) * count / self.n_rows
            scores.append(_either_or_both((squares - count + 1) / np.sqrt(2 * count)))
        return np.max(scores, axis=0)

    def _step(self, index: int, residuals: np.ndarray) -> Proposal:
        sums = np.cumsum(residuals[:, self.order[index]], axis=1)
        reach = max(self.n_rows // 16, 1)
        jumps = sums[:, 2 * reach :] - 2 * sums[:, reach:-reach] + sums[:, : -2 * reach]
        knot = self.ordered[index, reach + np.argmax(np.square(jumps).sum(axis=0))]
        above = self.features[index] > knot
        regressors = np.array([above, above * self.features[index]], dtype=float)
        return Proposal(("step", index, knot), regressors, 10 * len(self.features), (index,))

    def _paired(self, residuals: np.ndarray) -> np.ndarray:
        """Where there are too many features to pair, those on which the residuals' size depends."""
        if len(self.features) <= _MOST_PAIRED:
            return np.arange(len(self.features))
        sizes = np.square(self.waves @ np.abs(residuals).T.astype(np.float32))
        return np.sort(_best(sizes.sum(axis=(1, 2)), _MOST_PAIRED))

    def _interactions(self, residuals: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        width = len(chosen) * _N_WAVES
        stride = 1 + int(self.n_rows * width**2 * len(residuals) / _SCREENING_PRODUCTS)
        flat = self.waves[chosen, :, :: min(stride, 1 + self.n_rows // 2000)].reshape(width, -1)
        rows = residuals[:, :: min(stride, 1 + self.n_rows // 2000)].astype(np.float32)
        sums = np.array([(flat * residual) @ flat.T for residual in rows])
        squares = np.square(sums).reshape(len(rows), len(chosen), _N_WAVES, -1, _N_WAVES)
        squares /= flat.shape[1]
        plain = np.sqrt(squares[:, :, 0, :, 0]) - 0.8
        curved = np.sqrt(np.einsum("tiajb->tij", squares)) - _N_WAVES
        return np.maximum(_either_or_both(plain), 1.3 * _either_or_both(curved))


def _split_gains(values: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """The squared error saved by giving the counted rows up to each place a mean of their own."""
    sums, sizes = np.cumsum(values * counted, axis=1), np.cumsum(counted)
    shares = sizes / max(sizes[-1], 1)
    return np.square(sums - shares * sums[:, -1:]).sum(axis=0) / (sizes * (1 - shares) + 1)


def _either_or_both(scores: np.ndarray) -> np.ndarray:
    """Evidence from one target, or from all of them together."""
    return np.maximum(scores.max(axis=0), scores.sum(axis=0) / np.sqrt(len(scores)))


def _best(scores: np.ndarray, count: int) -> list[int]:
    return [int(index) for index in np.argsort(-scores)[:count] if scores[index] > -np.inf]
