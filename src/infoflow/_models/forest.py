"""Extremely randomised trees (Geurts et al. 2006), on what a stepwise regression leaves.

Real tables hold many small local effects, none of them clear enough for a search to take.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from infoflow._models.location_scale import LocationScale, LocationScaleLearner, log_prob
from infoflow._models.variables import Continuous, Features

# On ten public tables, twice the trees, depth or splits gained under 0.001 nats.
_N_TREES, _DEPTH, _N_SPLITS, _MOST_ROWS_PER_TREE = 32, 9, 16, 2000
# A node's mean is shrunk towards its parent's by this many rows (Agarwal et al. 2022).
_PRIOR_ROWS = 8
# The share of splits that are tried on the regression's own predictions.
_PREDICTION_SHARE = 0.2
_MOST_COLUMNS, _FEWEST_ROWS = 8, 200


@dataclass(frozen=True)
class Forest:
    """Complete trees: at each depth, a feature and a cut for every node of every tree."""

    splits: list[tuple[np.ndarray, np.ndarray]]
    leaves: np.ndarray

    @classmethod
    def fit(
        cls,
        values: np.ndarray,
        outputs: np.ndarray,
        rows: np.ndarray,
        chances: np.ndarray,
        rng: np.random.Generator,
    ) -> Self:
        """`rows` is shaped (tree, row), and `chances` says how often each feature is tried."""
        nodes, leaves = (
            np.arange(len(rows)).repeat(rows.shape[1]),
            np.zeros((len(outputs), len(rows))),
        )
        rows, cells, splits = rows.ravel(), values.ravel(), []
        left = outputs[:, rows]
        for _ in range(_DEPTH):
            size = leaves.shape[1]
            totals, counts = _sums(nodes, left, size)
            features = rng.choice(len(values), (_N_SPLITS, size), p=chances)
            offsets = features * values.shape[1]
            # Each cut is the value of a random row of its node.
            places = np.cumsum(counts) - 1 - (rng.random(features.shape) * counts).astype(int)
            cuts = cells[offsets + rows[np.argsort(nodes, kind="stable")][places]]
            gains = []
            for offset, cut in zip(offsets, cuts, strict=True):
                above = np.flatnonzero(cells[offset[nodes] + rows] > cut[nodes])
                sums, n_above = _sums(nodes[above], left.take(above, axis=1), size)
                gains.append(_gain(sums, n_above) + _gain(totals - sums, counts - n_above))
            best = np.argmax(gains, axis=0), np.arange(size)
            splits.append((features[best], cuts[best]))
            nodes = 2 * nodes + (cells[offsets[best][nodes] + rows] > cuts[best][nodes])
            sums, counts = _sums(nodes, left, 2 * size)
            steps = sums / (counts + _PRIOR_ROWS)
            left, leaves = left - steps.take(nodes, axis=1), leaves.repeat(2, axis=1) + steps
        return cls(splits, leaves)

    def by_tree(self, values: np.ndarray) -> np.ndarray:
        """Shaped (output, tree, row)."""
        nodes, rows = np.arange(len(self.splits[0][0]))[:, None], np.arange(values.shape[1])
        for features, cuts in self.splits:
            nodes = 2 * nodes + (values[features[nodes], rows] > cuts[nodes])
        return self.leaves.take(nodes, axis=1)


def _sums(nodes: np.ndarray, outputs: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    sums = np.array([np.bincount(nodes, output, size) for output in outputs])
    return sums, np.bincount(nodes, minlength=size)


def _gain(sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return np.square(sums).sum(axis=0) / (counts + _PRIOR_ROWS)


@dataclass(frozen=True)
class WithForest:
    """`forest` reads the features and the locations along `axes`, and predicts residuals."""

    regression: LocationScale
    axes: np.ndarray
    forest: Forest
    is_linear = False

    def location_scale(self, features: Features) -> tuple[np.ndarray, np.ndarray]:
        location, scale = self.regression.location_scale(features)
        inputs = np.vstack([features.values, self.axes @ location])
        return location + scale * self.forest.by_tree(inputs).mean(axis=1), scale

    def log_prob(self, features: Features, response: Continuous) -> np.ndarray:
        return log_prob(response, *self.location_scale(features))


@dataclass(frozen=True)
class ForestLearner:
    """Adds a forest to a curved regression where its out-of-bag predictions clearly help.

    It works on uncorrelated residuals, so that a misfit which spoils a tight link stands out.
    """

    base: LocationScaleLearner

    def fit(
        self, features: Features, response: Continuous, rng: np.random.Generator
    ) -> LocationScale | WithForest:
        regression, n_rows = self.base.fit(features, response, rng), features.n_rows
        if (
            regression.location.is_linear
            or len(response.values) > _MOST_COLUMNS
            or n_rows < _FEWEST_ROWS
        ):
            return regression
        location, scale = regression.location_scale(features)
        residuals = ((response.values - location) / scale).clip(-4, 4)
        sizes, directions = np.linalg.eigh(residuals @ residuals.T / n_rows)
        whitening = (directions / np.sqrt(sizes.clip(0) + 1e-6)).T
        axes, outputs = whitening / scale.mean(axis=1), whitening @ residuals
        forest, _, weights = out_of_bag(features.values, axes @ location, outputs, rng)
        if not weights.any():
            return regression
        leaves = np.linalg.solve(whitening, weights[:, None] * forest.leaves)
        return WithForest(regression, axes, replace(forest, leaves=leaves))


def out_of_bag(
    values: np.ndarray, locations: np.ndarray, outputs: np.ndarray, rng: np.random.Generator
) -> tuple[Forest, np.ndarray, np.ndarray]:
    """A forest, and each row's prediction by the trees that did not see it.

    Also each output's slope on those predictions, or 0 where that is not clearly positive.
    """
    inputs, n_rows = np.vstack([values, locations]), values.shape[1]
    spreads = values.var(axis=1) + 1e-12  # a rare category is seldom worth a split
    chances = np.r_[
        (1 - _PREDICTION_SHARE) * spreads / spreads.sum(),
        np.full(len(locations), _PREDICTION_SHARE / len(locations)),
    ]
    is_out = np.arange(n_rows) >= min(n_rows // 2, _MOST_ROWS_PER_TREE)
    is_out = rng.permuted(np.tile(is_out, (_N_TREES, 1)), axis=1)
    forest = Forest.fit(inputs, outputs, np.nonzero(~is_out)[1].reshape(_N_TREES, -1), chances, rng)
    predicted = (forest.by_tree(inputs) * is_out).sum(axis=1) / is_out.sum(axis=0).clip(1)
    products = predicted * outputs
    is_clear = products.mean(axis=1) > 3 * products.std(axis=1) / math.sqrt(n_rows)
    slopes = products.sum(axis=1) / (np.square(predicted).sum(axis=1) + 1e-12)
    return forest, predicted, is_clear * slopes
