"""The screening estimator: two columns of any kinds, in milliseconds.

A correlation, counts on grids of several sizes, and nearest neighbours each give a lower bound
but for noise, and the one that is surest to be highest is the value. The correlation and the
counts have known laws under independence, and the p-value combines them.
"""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import digamma, entr, ndtri, polygamma

from infoflow._estimators.protocol import Z_95
from infoflow._independence.serial import is_serial, variance_inflation
from infoflow._independence.tails import combine, log_tail
from infoflow._inputs import Column, Sample, Serial
from infoflow._inputs.scaling import is_heavy_tailed, normal_scores, standardise
from infoflow._models.variables import FEW_LEVELS, is_categorical, is_continuous
from infoflow._runtime import Run

_BINS = (3, 9, 27, 81)
# Rarer categories than this many are pooled, which bounds the size of a table.
_MOST_CATEGORIES = 2000
# In sparser tables, the G statistic is too far from a chi-square for its far tail to be known.
_ROWS_PER_CELL = 4
# With one side's ties this light, a correlation of scores has no heavier tails than a normal.
_LIGHT_TIES = 0.35
_NEIGHBOURS = 4
# Neighbours share their errors, which in simulations adds this share to their variance.
_SHARED_ERROR = 0.7
# The share of their value by which they may be off at sharp edges and folds.
_NEIGHBOUR_BIAS = 0.025
# Neighbours are the slowest and the noisiest, so they only size a link that is plainly there.
_LOG_PLAIN = math.log(0.01)
# Standard errors under independence by which a noisier bound must lead.
_LEAD = 1.5
_SERIES = (
    "Neighbouring rows are alike in both columns, so they were treated as a series, which raises "
    "the p-value and widens the interval. If the rows are only sorted, pass serial=False."
)
_UNBOUNDED = "One column is an exact function of the other, so the information is unbounded."
_NEAR_CEILING = "The dependence is too strong for this many rows, so the value is probably low."
_SPARSE = "There are too few rows per state to count well, so the value may be far off."


class Association(NamedTuple):
    """What is known of one pair, in nats."""

    value: float
    low: float
    high: float
    pvalue: float
    n_samples: int
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Binned:
    """A column without gaps, and all that the screen needs of it, each computed once."""

    column: Column

    @cached_property
    def counts(self) -> np.ndarray:
        return self.column.counts

    @cached_property
    def is_countable(self) -> bool:
        few = self.column.n_levels <= _BINS[-1] and self.column.tied_share > 0.9
        return few or is_categorical(self.column)

    @cached_property
    def is_continuous(self) -> bool:
        return is_continuous(self.column) and not self.is_countable

    @cached_property
    def has_light_ties(self) -> bool:
        return self.counts.max() <= _LIGHT_TIES * len(self.column.values)

    @property
    def is_classes(self) -> bool:
        return self.column.nominal or (self.is_countable and self.column.n_levels <= FEW_LEVELS)

    @property
    def is_ordered(self) -> bool:
        return not self.column.nominal or self.column.n_levels == 2

    @cached_property
    def grids(self) -> list[tuple[int, np.ndarray]]:
        """From coarse to fine: the number of bins, and each level's bin."""
        counts, n_levels = self.counts, self.column.n_levels
        if self.column.nominal:
            places = np.argsort(np.argsort(-counts, kind="stable"))
            grids = [np.minimum(places, size - 1) for size in (*_BINS, _MOST_CATEGORIES)]
        else:
            middles = (np.cumsum(counts) - counts / 2) / counts.sum()
            grids = [np.arange(n_levels) if n_levels <= n else middles * n // 1 for n in _BINS]
            grids = [np.r_[0, np.cumsum(np.diff(bins) > 0)] for bins in grids]
        return list({int(bins.max()) + 1: bins.astype(np.int32) for bins in grids}.items())

    @cached_property
    def scores(self) -> np.ndarray:
        """Normal scores, or for categories a flag of the commonest."""
        if self.is_ordered:
            return normal_scores(self.column)
        return standardise((self.column.codes == self.counts.argmax()).astype(float))

    @cached_property
    def positions(self) -> np.ndarray:
        """A coordinate for each rank. The column's own scale keeps gaps between its clusters."""
        counts, ranks = self.counts, np.arange(len(self.column.values)) + 0.5
        if not self.is_continuous or is_heavy_tailed(self.column):
            return ndtri(ranks / len(ranks))
        levels = np.empty(len(counts))
        levels[self.column.codes] = standardise(self.column.values)
        return np.interp(ranks, np.cumsum(counts) - counts / 2, levels)

    @cached_property
    def entropy(self) -> float:
        """Of the distinct values, with the correction of Miller and Madow."""
        n_rows = self.counts.sum()
        return float(entr(self.counts / n_rows).sum() + (len(self.counts) - 1) / (2 * n_rows))

    @cached_property
    def looks_serial(self) -> bool:
        return _is_series(self, self)


class _Bound(NamedTuple):
    value: float
    variance: float
    null_variance: float
    bias: float = 0.0
    is_sparse: bool = False
    is_cramped: bool = False


class _ChiSquare(NamedTuple):
    statistic: float
    dof: int
    weight: float


def screen_pair(x: Binned, y: Binned, serial: Serial, run: Run) -> Association:
    """Neither column is constant. The order of the rows never changes the value."""
    n_rows = len(x.column.values)
    bounds, tests = _from_counts(x, y)
    if x.is_ordered and y.is_ordered and (x.has_light_ties or y.has_light_ties):
        share = min(float(x.scores @ y.scores / n_rows) ** 2, 1.0)
        if share > 1 - 1e-12 and x.is_continuous and y.is_continuous and n_rows >= 20:
            return Association(math.inf, math.inf, math.inf, 0.0, n_rows, (_UNBOUNDED,))
        # The van der Waerden test. Most links are monotone, so it gets half of the weight.
        tests.append(_ChiSquare(share * (n_rows - 1), 1, sum(test.weight for test in tests)))
        if x.is_continuous or y.is_continuous:
            value = -math.log1p(1e-12 - share) / 2 - 1 / (2 * n_rows)
            bounds.append(_Bound(value, share / n_rows, 1 / (2 * n_rows**2)))
    log_pvalue = _log_pvalue(tests, 1.0)
    if log_pvalue < _LOG_PLAIN and not (x.is_classes and y.is_classes):
        bounds.append(_from_neighbours(x, y, run.generator("ties")))
    best = max(bounds, key=lambda own: own.value - _LEAD * own.null_variance**0.5)
    ceiling = min(x.entropy, y.entropy)
    most = min(math.log(c.column.n_levels) if c.is_countable else math.inf for c in (x, y))
    value = min(max(best.value, 0.0), ceiling, most)

    inflation = _serial_inflation(x, y, serial)
    log_pvalue = log_pvalue if inflation == 1 else _log_pvalue(tests, inflation)

    def reach(bound: _Bound) -> float:
        return Z_95 * math.sqrt(max(bound.variance, bound.null_variance) * inflation) + bound.bias

    low = min(max(best.value - reach(best), 0.0), value) if log_pvalue < math.log(0.05) else 0.0
    # Any of the bounds may be the one that sees the dependence.
    high = max(max(bound.value, 0.0) + reach(bound) for bound in bounds)
    notes = (_SPARSE,) * best.is_sparse + (_SERIES,) * (serial == "auto" and inflation > 1.5)
    if any(bound.is_cramped for bound in bounds) and value < 0.95 * min(ceiling, most):
        high, notes = math.inf, (_NEAR_CEILING, *notes)
    return Association(value, low, min(high, most), math.exp(log_pvalue), n_rows, notes)


def _from_counts(x: Binned, y: Binned) -> tuple[list[_Bound], list[_ChiSquare]]:
    """A bound from each grid, and a G test from each that is dense enough."""
    from infoflow._kernels.contingency import cross_tabulate, table_moments

    n_rows, bounds, tests = len(x.column.values), [], []
    for (i, (n_x, x_bins)), (j, (n_y, y_bins)) in product(enumerate(x.grids), enumerate(y.grids)):
        is_dense = n_x * n_y * _ROWS_PER_CELL <= n_rows or i == j == 0
        is_finest = (i + 1, j + 1) == (len(x.grids), len(y.grids))
        if not is_dense and not (is_finest and x.is_countable and y.is_countable):
            continue
        counts = cross_tabulate(x.column.codes, x_bins, y.column.codes, y_bins)
        statistic, null_mean, bias, mean_square = table_moments(counts)
        dof = (n_x - 1) * (n_y - 1)
        if is_dense:  # Bartlett's correction, wherever it makes the test more cautious
            tests.append(_ChiSquare(statistic / max(null_mean / dof, 1.0), dof, 1 / (1 + i + j)))
        null_variance = max(null_mean, 1.0) / (2 * n_rows**2)
        variance = (mean_square - (statistic / (2 * n_rows)) ** 2) / n_rows - null_variance
        value = (statistic - bias) / (2 * n_rows)
        is_sparse = not is_dense and bias / (2 * n_rows) > 0.1 and value > 3 * null_variance**0.5
        bounds.append(_Bound(value, variance, null_variance, is_sparse=is_sparse))
    return bounds, tests


def _from_neighbours(x: Binned, y: Binned, rng: np.random.Generator) -> _Bound:
    """Kraskov et al. (2004) for two ordered columns, and Ross (2014) where one is classes."""
    from infoflow._kernels.sorted_neighbours import planar_counts, rows_passed

    x, y = (y, x) if y.is_classes else (x, y)
    # Sorted first, so that the order in which the rows came cannot matter.
    n_rows, n_levels = len(x.column.values), y.column.n_levels
    x_codes, y_codes = np.divmod(
        np.sort(x.column.codes * np.int64(n_levels) + y.column.codes), n_levels
    )
    y_ranks = _broken_ties(y_codes, rng)
    if x.is_classes:
        pointwise = np.zeros(n_rows)
        for stop, size in zip(np.cumsum(x.counts), x.counts, strict=True):
            if k := min(_NEIGHBOURS, size - 1):
                passed = rows_passed(np.sort(y_ranks[stop - size : stop]), n_rows, k)
                pointwise[stop - size : stop] = digamma([n_rows, size, k]) @ [1, -1, 1] - digamma(
                    passed
                )
        is_cramped = False
    else:
        x_ranks = np.empty_like(y_ranks)
        x_ranks[y_ranks] = _broken_ties(x_codes, rng)
        counts = planar_counts(x.positions, y.positions, x_ranks, _NEIGHBOURS)
        pointwise = digamma([_NEIGHBOURS, n_rows]).sum() - _digammas(n_rows)[counts].sum(axis=0)
        # A ball that gains almost no rows when x or y is left out has no room to show more.
        is_cramped = bool(np.mean(counts.max(axis=0) < 1.5 * _NEIGHBOURS) > 0.2)
    noise = min(pointwise.var(), float(polygamma(1, _NEIGHBOURS))) / n_rows
    variance = pointwise.var() / n_rows + _SHARED_ERROR * noise
    null_variance = (1 + _SHARED_ERROR) * noise
    value = float(pointwise.mean())
    return _Bound(value, variance, null_variance, _NEIGHBOUR_BIAS * abs(value), False, is_cramped)


@lru_cache(maxsize=1)
def _digammas(n_rows: int) -> np.ndarray:
    return digamma(np.arange(n_rows + 1))


def _broken_ties(codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Ranks, with equal values in random order, which changes no information."""
    if codes.max() + 1 == len(codes):
        return codes
    ranks = np.empty_like(codes)
    ranks[np.argsort(codes + rng.random(len(codes)))] = np.arange(len(codes))
    return ranks


def _log_pvalue(tests: list[_ChiSquare], inflation: float) -> float:
    tails = [
        log_tail(statistic / inflation - dof, 2 * dof, math.sqrt(8 / dof))
        for statistic, dof, _ in tests
    ]
    return combine(np.array(tails), np.array([test.weight for test in tests]))


def _serial_inflation(x: Binned, y: Binned, serial: Serial) -> float:
    if serial == "auto":
        serial = x.looks_serial and y.looks_serial and _is_series(x, y)
    return float(variance_inflation(x.scores[None], y.scores[None])[0, 0]) if serial else 1.0


def _is_series(x: Binned, y: Binned) -> bool:
    sample = Sample((x.column,), (y.column,), (), len(x.scores))
    return is_serial(sample, x.scores[None], y.scores[None])
