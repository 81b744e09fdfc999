"""Columns of any kind, as features to predict from and as targets to predict."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from infoflow._inputs import Column
from infoflow._inputs.scaling import is_wild, looks_normal, normal_scores, standardise
from infoflow._models.targets import Targets

# A value that this share of the rows has is an atom; finer ties are rounding.
_ATOM_SHARE = 0.03


@dataclass(frozen=True)
class Block:
    """One or more columns on one scale."""

    features: np.ndarray
    feature_owner: np.ndarray
    targets: Targets
    # How much a scale fitted to these same rows flatters their mean log density.
    optimism: float = 0.0

    @classmethod
    def single(cls, features: np.ndarray, targets: Targets, optimism: float = 0.0) -> Self:
        features = np.atleast_2d(features)
        return cls(features, np.zeros(len(features)), targets, optimism)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        targets = Targets.join([part.targets for part in parts])
        shared = all(part.features is part.targets.value for part in parts)
        return cls(
            targets.value if shared else np.concatenate([part.features for part in parts]),
            np.repeat(np.arange(len(parts)), [len(part.features) for part in parts]),
            targets,
            sum(part.optimism for part in parts),
        )


@dataclass(frozen=True)
class Encoded:
    """A column as given and as normal scores. One object where the two would hardly differ."""

    raw: Block
    scores: Block


def encode(column: Column, rng: np.random.Generator) -> Encoded:
    if column.nominal or column.n_levels == 2:
        block = Block.single(category_features(column), _category_targets(column))
        return Encoded(block, block)
    if column.counts.max() >= max(3, _ATOM_SHARE * len(column.values)):
        scores = Block.single(normal_scores(column), _ordered_targets(column))
        same = is_wild(column) or looks_normal(column)
        raw = scores if same else replace(scores, features=standardise(column.values)[None])
        return Encoded(raw, scores)

    column = _spread_ties(column, rng)
    values = standardise(column.values)
    targets = Targets.exact(values)
    raw = Block.single(targets.value, targets)
    return Encoded(raw, raw if looks_normal(column) else _warp_to_normal(column))


def normalised(block: Block) -> Block:
    """The block with each exactly observed target warped to a normal; itself if all are already."""
    old = block.targets
    columns = {t: Column("", old.value[t]) for t in np.flatnonzero(~old.censored())}
    warps = {t: _warp_to_normal(it) for t, it in columns.items() if not looks_normal(it)}
    if not warps:
        return block
    value, log_jacobian = old.value.copy(), old.log_jacobian
    features = value if block.features is old.value else block.features.copy()
    for target, warp in warps.items():
        value[target] = features[block.feature_owner == old.owner[target]] = warp.features[0]
        log_jacobian = log_jacobian + warp.targets.log_jacobian - np.log(old.value[target].std())
    low = high = value
    if old.has_cells:
        low, high = (np.where(old.low == old.high, value, end) for end in (old.low, old.high))
    targets = Targets(value, low, high, log_jacobian, old.owner)
    optimism = block.optimism + sum(warp.optimism for warp in warps.values())
    return Block(features, block.feature_owner, targets, optimism)


def condition_features(columns: Sequence[Column], n_rows: int) -> np.ndarray:
    """Conditions are only ever predicted from. A wild one is offered on both scales."""
    features = [np.empty((0, n_rows))]
    for column in columns:
        if column.nominal:
            features.append(category_features(column))
            continue
        values = standardise(column.values)
        if not is_wild(column) or column.n_levels == 2:
            features.append(values[None])
            continue
        features.append(normal_scores(column)[None])
        if np.max(values**2) < 0.2 * n_rows:  # else one row would rule any fit
            features.append(values[None])
    return np.concatenate(features)


def category_features(column: Column) -> np.ndarray:
    flags = column.indicators().T[int(column.n_levels == 2) :]
    return 2.0 * (flags - flags.mean(axis=1, keepdims=True))


def _category_targets(column: Column) -> Targets:
    """A category is a path through a balanced tree of yes-or-no questions, one target each."""
    sides, pending = [], [(0, column.n_levels)]
    while pending:
        first, stop = pending.pop()
        if stop - first > 1:
            middle = (first + stop) // 2
            asked = (first <= column.codes) & (column.codes < stop)
            sides.append(np.where(column.codes < middle, -1.0, 1.0) * asked)
            pending += [(first, middle), (middle, stop)]
    side = np.array(sides)
    mean = side.sum(axis=1, keepdims=True) / np.abs(side).sum(axis=1, keepdims=True)
    low, high = np.where(side > 0, 0.0, -np.inf), np.where(side < 0, 0.0, np.inf)
    return Targets.cells(side - mean * np.abs(side), low, high)


def _ordered_targets(column: Column) -> Targets:
    """Each value owns the stretch of a standard normal that matches its ranks."""
    counts, n_rows = column.counts, len(column.values)
    above = np.cumsum(counts)
    middle, low, high = (ndtri((above - share * counts) / n_rows) for share in (0.5, 1, 0))
    if np.mean(counts == 1) > 0.5:  # atoms beside a continuum
        exact = counts < max(3, 0.002 * n_rows)
        low, high = np.where(exact, middle, low), np.where(exact, middle, high)
    return Targets.cells(middle[column.codes], low[column.codes], high[column.codes])


def _spread_ties(column: Column, rng: np.random.Generator) -> Column:
    """Noise that stays inside each rounding cell keeps the information and gives a density."""
    if column.tied_share < 0.2:
        return column
    levels = np.unique(column.values)
    gaps = np.diff(levels)
    widths = np.minimum(np.r_[gaps[0], gaps], np.r_[gaps, gaps[-1]])
    offsets = widths[column.codes] * (rng.random(len(column.values)) - 0.5)
    return Column(column.name, column.values - np.median(levels) + offsets)


def _warp_to_normal(column: Column) -> Block:
    """A smooth stand-in for normal scores, so that it has a Jacobian and adds no rank noise."""
    from scipy.interpolate import PchipInterpolator  # slow to import

    n_rows = len(column.values)
    centred = column.values - np.median(column.values)
    centred /= np.abs(centred).max()
    reach = -ndtri(0.5 / n_rows)
    grid = np.linspace(-reach, reach, 1 + round(2 * reach / max(0.15, 4 * n_rows**-0.4)))
    ranks = np.unique(np.round(ndtr(grid) * n_rows - 0.5).clip(0, n_rows - 1).astype(int))
    knots, first = np.unique(np.sort(centred)[ranks], return_index=True)
    heights = ndtri((ranks[first] + 0.5) / n_rows)
    warp = PchipInterpolator(knots, heights)
    secants = np.diff(heights) / np.diff(knots)
    secant = secants[np.searchsorted(knots[1:-1], centred)]
    slope = np.maximum(warp(centred, 1), 0.05 * secant)  # the end slopes can be zero
    targets = Targets.exact(warp(centred), np.log(slope * centred.std()))
    return Block.single(targets.value, targets, optimism=len(knots) / (2 * n_rows))
