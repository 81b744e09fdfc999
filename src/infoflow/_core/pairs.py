"""The first step of effort: estimates that need no model of how one side depends on the other.

Each is a lower bound but for noise.
"""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy.special import digamma, ndtri, polygamma

from infoflow._core.autocorrelation import autocorrelations
from infoflow._core.inference import Candidate, from_bound
from infoflow._estimators.discrete import count_information
from infoflow._estimators.protocol import Z_95, RawEstimate, normal_interval
from infoflow._inputs import Column, Design, Sample, joint_states
from infoflow._inputs.column import once_per_column
from infoflow._inputs.scaling import is_heavy_tailed, normal_scores, standardise
from infoflow._results.methods.steps import Step

# Standard errors under independence by which a noisy estimate must lead a steady one.
_LEAD = 1.5
_NEIGHBOURS = 4
# Neighbours share their errors, which in simulations adds this share to their variance.
_SHARED_ERROR = 0.7
# The share of their value by which they may be off at sharp edges and folds.
_NEIGHBOUR_BIAS = 0.025
# In nats, what residuals can share through conditions that shape them both.
_SHARED_SHAPE = 0.04
# Rows of a series are neighbours by right once the two autocorrelations' product is under this.
_FAINT_MEMORY, _FEWEST_THINNED_ROWS = 0.25, 100
# Neighbours read low unless a ball of k rows is narrow beside the noise. That takes about this
# many times k · exp(information) rows.
_RESOLUTION = 12
_FEWEST_RECORDED = 10
_DISCOUNTS, _CONCENTRATIONS = (0.0, 0.3, 0.6, 0.8, 0.9, 0.95, 0.99), 4.0 ** np.arange(-2, 9)


def copula_fit(x: Column, y: Column) -> np.ndarray:
    """Of y's normal scores, from x's scores or categories."""
    scores = normal_scores(y)
    if x.nominal:
        return (np.bincount(x.codes, scores) / x.counts)[x.codes]
    return normal_scores(x) * (normal_scores(x) @ scores / len(scores))


def copula_bound(x: Column, y: Column, design: Design, design_effect: float) -> Candidate:
    """From the share of the variance of y's normal scores that x explains."""
    scores, fitted, n_rows = normal_scores(y), copula_fit(x, y), design.n_rows
    dof = x.n_levels - 1 if x.nominal else 1
    left = max(1 - float(fitted @ scores) / n_rows, 1e-12)
    # The log of a sum of squares is that of a chi-square, whose mean is known.
    chance = float(digamma((n_rows - 1) / 2) - digamma(max(n_rows - 1 - dof, 1) / 2)) / 2
    value = -math.log(left) / 2 - chance
    pointwise = value + (scores**2 - (scores - fitted) ** 2 / left) / 2
    null_error = math.sqrt(dof / 2) / max(n_rows - dof, 1)
    stderr = math.hypot(design.standard_error(pointwise), null_error * design_effect)
    found = RawEstimate(
        value=value, stderr=stderr, interval=normal_interval(value, stderr), pointwise=pointwise
    )
    return Candidate(found, _LEAD * null_error, (Step.COPULA,))


def counts(sample: Sample, grid: tuple[np.ndarray, np.ndarray] | None = None) -> Candidate:
    """Of the values as they are, or of their bins."""
    if grid is not None:
        x, y = ((Column("bins", bins.astype(float)),) for bins in grid)
        sample = replace(sample, x=x, y=y)
    found = count_information(sample)
    assert found.stderr is not None
    null_error = math.sqrt(found.diagnostics["dof"] / 2) / sample.n_rows
    found = replace(found, interval=normal_interval(found.value, found.stderr))
    return Candidate(found, _LEAD * null_error, (Step.COUNTS,))


def discounted_counts(sample: Sample) -> Candidate:
    """Leave-one-out gains of counts with absolute discounting (Ney et al. 1994), for sparse tables.

    The law of y given x and z backs off to that given z, and that to the law of y alone.
    """

    def gains(sample: Sample) -> np.ndarray:
        sides = sample.y, sample.z, sample.x + sample.z
        y, z, xz = (joint_states(side, sample.n_rows) for side in sides)
        alone = _discounted(y, np.zeros_like(y), np.full(len(y), 1 / (y.max() + 1)))
        without = _discounted(y, z, alone) if sample.z else alone
        return np.log(_discounted(y, xz, without) / without)

    best = max(map(gains, (sample, sample.swapped())), key=np.mean)
    return from_bound(best, sample, Step.DISCOUNTED_COUNTS)


def _discounted(y: np.ndarray, context: np.ndarray, backoff: np.ndarray) -> np.ndarray:
    """Each row's probability given the others, under the likeliest Pitman–Yor process."""
    _, first, cells, sizes = np.unique(
        context * (y.max() + 1) + y, return_index=True, return_inverse=True, return_counts=True
    )
    same, others = sizes - 1, np.bincount(context)[context[first]] - 1
    n_seen = np.bincount(context[first])[context[first]] - (same == 0)
    weights, prior = _CONCENTRATIONS[:, None], backoff[first]
    chances = np.vstack(
        [
            ((same - discount).clip(0) + (weights + discount * n_seen) * prior) / (others + weights)
            for discount in _DISCOUNTS
        ]
    )
    return chances[np.argmax(np.log(chances) @ sizes)][cells]


def neighbours(
    x: Column, y: Column, design: Design, rng: np.random.Generator, thinning: int = 1
) -> tuple[Candidate, bool]:
    """Kraskov et al. (2004), or Ross (2014) where one column is discrete.

    Also whether the rows are dense enough for it. A series is dealt into thinned ones.
    """
    x, y = (y, x) if y.is_discrete and not x.is_discrete else (x, y)
    n_rows, stride = design.n_rows, thinning * (_stride(x, y) if design.is_series else 1)
    pointwise = np.empty(n_rows)
    for rows in (slice(first, None, stride) for first in range(stride)):
        own = (
            (x, y)
            if stride == 1
            else (x.take(np.arange(n_rows)[rows]), y.take(np.arange(n_rows)[rows]))
        )
        pointwise[rows] = _neighbour_ratios(*own, x.is_discrete, rng)
    value = float(pointwise.mean())
    noise = min(float(pointwise.var()), float(polygamma(1, _NEIGHBOURS))) / n_rows
    stderr = math.hypot(design.standard_error(pointwise), math.sqrt(_SHARED_ERROR * noise))
    reach = Z_95 * stderr + _NEIGHBOUR_BIAS * abs(value)
    found = RawEstimate(
        value=value, stderr=stderr, interval=(value - reach, value + reach), pointwise=pointwise
    )
    is_resolved = math.exp(value) * _NEIGHBOURS * _RESOLUTION < n_rows / stride
    margin = _LEAD * math.sqrt((1 + _SHARED_ERROR) * noise)
    return Candidate(found, margin, (Step.NEIGHBOURS,)), is_resolved


def among_recorded(x: Column, y: Column, design: Design) -> list[Candidate]:
    """Where most of a column is kept gaps, its few values are lost among them to neighbours.

    By the chain rule, a row tells at least what those values do, times their share.
    """
    x, y = (y, x) if x.kept_gap is None else (x, y)
    if x.kept_gap is None or not y.is_continuous:
        return []
    rows = np.flatnonzero(x.values != x.kept_gap)
    if not _FEWEST_RECORDED <= len(rows) < design.n_rows / 2:
        return []
    x, y = x.take(rows), y.take(rows)
    if min(x.n_levels, y.n_levels) < 2:
        return []
    own, margin, steps = copula_bound(x, y, design.take(rows), 1.0)
    share, pointwise = len(rows) / design.n_rows, np.zeros(design.n_rows)
    pointwise[rows] = own.pointwise
    value, stderr = share * own.value, design.standard_error(pointwise)
    found = RawEstimate(
        value=value, stderr=stderr, interval=normal_interval(value, stderr), pointwise=pointwise
    )
    return [Candidate(found, share * margin, steps)]


def sharpened(
    nearest: Candidate, x: Column, y: Column, design: Design, rng: np.random.Generator
) -> Candidate:
    """Neighbours blur fine detail, and half of the rows blur it about twice as much."""
    if not design.is_series:  # so that the order in which the rows came cannot choose the halves
        rows = rng.permutation(np.lexsort((y.codes, x.codes)))
        x, y = x.take(rows), y.take(rows)
    halved = neighbours(x, y, design, rng, thinning=2)[0]
    return nearest.raised(max(nearest.estimate.value - halved.estimate.value, 0.0) / 2)


def given_conditions(nearest: Candidate) -> Candidate:
    """Neighbours among residuals can also read what the conditions do to their shapes."""
    found = nearest.estimate
    assert found.stderr is not None
    margin = 3 * found.stderr + _SHARED_SHAPE
    # They blur the very detail that they find, by an amount that nothing here shows.
    interval = found.value - margin, 2 * abs(found.value) + 3 * found.stderr
    return Candidate(replace(found, interval=interval), margin, nearest.steps)


def _stride(x: Column, y: Column) -> int:
    most = len(x.values) // _FEWEST_THINNED_ROWS
    is_faint = np.abs(_autocorrelations(x) * _autocorrelations(y)) < _FAINT_MEMORY
    return max(min(1 + int(np.argmax(np.r_[is_faint, True])), most), 1)


@once_per_column
def _autocorrelations(column: Column) -> np.ndarray:
    return autocorrelations(normal_scores(column)[None])[0]


def _neighbour_ratios(
    x: Column, y: Column, is_classes: bool, rng: np.random.Generator
) -> np.ndarray:
    """Each row's log ratio of the joint density to the product of the margins."""
    from infoflow._kernels.sorted_neighbours import planar_counts, rows_passed

    # Sorted first, so that the order in which the rows came cannot change how ties are broken.
    n_rows, order = len(x.values), np.argsort(x.codes * np.int64(y.n_levels) + y.codes)
    y_ranks, ratios = _broken_ties(y.codes[order], rng), np.zeros(n_rows)
    if is_classes:
        for stop, size in zip(np.cumsum(x.counts), x.counts, strict=True):
            if k := min(_NEIGHBOURS, size - 1):
                members = stop - size + np.argsort(y_ranks[stop - size : stop])
                passed = rows_passed(y_ranks[members], n_rows, k)
                constant = _digammas(n_rows)[[n_rows, size, k]] @ [1, -1, 1]
                ratios[order[members]] = constant - _digammas(n_rows)[passed]
        return ratios
    x_ranks = np.empty_like(y_ranks)
    x_ranks[y_ranks] = _broken_ties(x.codes[order], rng)
    found = planar_counts(_positions(x), _positions(y), x_ranks, min(_NEIGHBOURS, n_rows - 1))
    constant = digamma([min(_NEIGHBOURS, n_rows - 1), n_rows]).sum()
    ratios[order] = (constant - _digammas(n_rows)[found].sum(axis=0))[y_ranks]
    return ratios


@once_per_column
def _positions(column: Column) -> np.ndarray:
    """A coordinate for each rank. The column's own scale keeps the gaps between its clusters."""
    places = np.arange(len(column.values)) + 0.5
    if not column.is_continuous or is_heavy_tailed(column):
        return ndtri(places / len(places))
    # Sorted first: among rounded values, the last bit of a mean decides which are neighbours.
    stops, rising = np.cumsum(column.counts), standardise(np.sort(column.values))
    return np.interp(places, stops - column.counts / 2, rising[stops - 1])


@lru_cache(maxsize=2)
def _digammas(n_rows: int) -> np.ndarray:
    return digamma(np.arange(n_rows + 1))


def _broken_ties(codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Ranks, with equal values in random order, which changes no information."""
    if codes.max() + 1 == len(codes):
        return codes
    found = np.empty_like(codes)
    found[np.argsort(codes + rng.random(len(codes)))] = np.arange(len(codes))
    return found
