"""Columns of any kind, as features to predict from and as responses to predict."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtri

from infoflow._inputs import Column, joint_states
from infoflow._inputs.scaling import is_heavy_tailed, normal_scores, standardise

# A value that this share of the rows has is an atom, and gets a probability. Finer ties are
# rounding: their cells are under a tenth of a standard deviation wide.
_ATOM_SHARE = 0.03
# Beyond this many levels, a factor's indicators would outnumber all other terms of a regression.
MOST_INDICATORS = 64
# A mean for each stratum of this size adds 4% to the variance of a residual.
_ROWS_PER_STRATUM = 25
FEW_LEVELS = 12


@dataclass(frozen=True)
class Features:
    """Standardised predictors.

    Attributes:
        values: Shaped (feature, row).
        forced: Which features enter a regression as lines whatever the evidence.
        levels: Each row's level of a factor that has a fixed effect for every level.
        may_curve: Whether a regression may take terms other than lines.
    """

    values: np.ndarray
    forced: np.ndarray
    levels: np.ndarray | None = None
    may_curve: bool = True

    @classmethod
    def optional(cls, values: np.ndarray, may_curve: bool = True) -> Self:
        return cls(values, np.zeros(len(values), dtype=bool), None, may_curve)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def n_rows(self) -> int:
        return self.values.shape[1]

    @property
    def n_fixed(self) -> int:
        """The coefficients of a regression that has chosen no terms."""
        return int(self.forced.sum()) + (1 if self.levels is None else int(self.levels.max()) + 1)

    @property
    def has_small_levels(self) -> bool:
        """Whether a level's fitted effect is mostly the noise of its few rows."""
        return self.levels is not None and self.n_rows < _ROWS_PER_STRATUM * (self.levels.max() + 1)

    @property
    def is_empty(self) -> bool:
        return not len(self) and self.levels is None

    def take(self, rows: np.ndarray | slice) -> Self:
        levels = None if self.levels is None else self.levels[rows]
        return replace(self, values=take_rows(self.values, rows), levels=levels)

    def __add__(self, other: "Features") -> "Features":
        levels = other.levels if self.levels is None else self.levels
        values = np.concatenate([self.values, other.values])
        return Features(values, np.r_[self.forced, other.forced], levels, self.may_curve)


@dataclass(frozen=True)
class Continuous:
    """Columns with a joint density."""

    values: np.ndarray

    def take(self, rows: np.ndarray | slice) -> Self:
        return type(self)(take_rows(self.values, rows))


@dataclass(frozen=True)
class Ordinal:
    """A latent normal score that is known to lie between two ends, which are equal where exact.

    Counts, ratings and censored values all take this form. `values` is a point in each interval.
    """

    values: np.ndarray
    ends: np.ndarray

    def take(self, rows: np.ndarray | slice) -> Self:
        return type(self)(take_rows(self.values, rows), take_rows(self.ends, rows))


@dataclass(frozen=True)
class Nominal:
    codes: np.ndarray
    n_levels: int

    def take(self, rows: np.ndarray | slice) -> Self:
        return replace(self, codes=self.codes[rows])


Response = Continuous | Ordinal | Nominal


def take_rows(values: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
    # Indexing with an array would lay the result out by column, which slows all that follows.
    return values[:, rows] if isinstance(rows, slice) else values.take(rows, axis=1)


def is_categorical(column: Column) -> bool:
    return column.nominal or column.n_levels == 2


def is_continuous(column: Column) -> bool:
    has_atom = column.counts.max() >= max(3, _ATOM_SHARE * len(column.values))
    return not (is_categorical(column) or has_atom)


def encode_features(columns: Sequence[Column], n_rows: int, absorb: bool = True) -> Features:
    """Every column as a line, or as indicators. A heavy-tailed one is also given as ranks.

    With `absorb`, a factor of many levels, or else the strata of several, gets fixed effects.
    """
    factor = max((c for c in columns if c.nominal), key=lambda c: c.n_levels, default=None)
    levels: np.ndarray | None
    if absorb and factor is not None and factor.n_levels > MOST_INDICATORS:
        levels, columns = factor.codes, [column for column in columns if column is not factor]
    else:
        levels = _strata(columns, n_rows) if absorb else None
    parts = [_as_features(column) for column in columns if column.n_levels > 1]
    values = np.concatenate([np.empty((0, n_rows)), *parts])
    return Features(values, np.ones(len(values), dtype=bool), levels)


def _as_features(column: Column) -> np.ndarray:
    if is_categorical(column):
        return indicators(column)
    scales = [normal_scores(column)] * is_heavy_tailed(column)
    return np.array([*scales, standardise(column.values)])


def indicators(column: Column) -> np.ndarray:
    """Centred flags of the commonest levels. One level, or all the rarest, is the baseline."""
    order = np.argsort(-column.counts, kind="stable")
    flags = column.codes == order[: min(column.n_levels - 1, MOST_INDICATORS), None]
    return 2 * (flags - flags.mean(axis=1, keepdims=True))


def _strata(columns: Sequence[Column], n_rows: int) -> np.ndarray | None:
    """The joint states of the discrete columns, which carry interactions of every order."""
    discrete = [column for column in columns if column.nominal or column.n_levels <= FEW_LEVELS]
    states = joint_states(discrete, n_rows)
    return states if len(discrete) > 1 and states.max() < n_rows / _ROWS_PER_STRATUM else None


def encode_discrete(column: Column) -> Ordinal | Nominal:
    if is_categorical(column):
        return Nominal(column.codes, column.n_levels)
    counts = column.counts
    shares = (np.cumsum(counts) - np.outer([0.5, 1, 0], counts)) / counts.sum()
    middle, *ends = ndtri(shares.clip(1e-300, 1 - 1e-16))
    if np.mean(counts == 1) > 0.5:  # atoms beside a continuum, whose values count as exact
        ends = list(np.where(counts < 3, middle, ends))
    return Ordinal(middle[None, column.codes], np.take(ends, column.codes, axis=1))


def dequantise(column: Column, rng: np.random.Generator) -> np.ndarray:
    """Noise that stays inside each rounding cell keeps the information, and gives a density."""
    if column.tied_share < 0.2:
        return column.values
    levels = np.unique(column.values)
    gaps = np.diff(levels)
    widths = np.minimum(np.r_[gaps[0], gaps], np.r_[gaps, gaps[-1]])
    offsets = widths[column.codes] * (rng.random(len(column.values)) - 0.5)
    return column.values - np.median(levels) + offsets
