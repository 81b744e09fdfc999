"""Each column of X and Y, less the location and the spread that the conditions give it."""

from dataclasses import dataclass

import numpy as np

from infoflow._independence.adjustment.conditions import (
    category_flags,
    condition_scales,
    stratum_flags,
)
from infoflow._independence.adjustment.proposals import Proposer
from infoflow._independence.adjustment.regression import Regression
from infoflow._inputs import Column, Sample
from infoflow._inputs.scaling import is_wild, normal_scores, standardise

_LOCATION_CAUTION, _SPREAD_CAUTION = 1.5, 3.5
_SPREAD_ROUNDS = 3
_ATOM_SHARE = 0.1
_ROUNDING = 1e-11
_MOST_CATEGORIES = 32
_FEWEST_ROWS_FOR_CURVES = 30


@dataclass(frozen=True)
class Residual:
    """`values` is a column on its better scale, or one flag per category. All are 2-D."""

    column: Column
    values: np.ndarray
    location: np.ndarray
    spread: np.ndarray

    @property
    def left(self) -> np.ndarray:
        return (self.values - self.location) / self.spread

    @property
    def is_smooth(self) -> bool:
        return _is_smooth(self.column)


@dataclass(frozen=True)
class Adjustment:
    x: list[Residual]
    y: list[Residual]
    regression: Regression

    def log_spreads(self) -> np.ndarray | None:
        """Each side's mean, where the conditions set a spread on both."""
        sides = (self.x, self.y)
        fitted = [[np.log(it.spread) for it in side if it.spread.size > 1] for side in sides]
        return np.vstack([np.mean(it, axis=0) for it in fitted]) if all(fitted) else None


def adjust(sample: Sample, rng: np.random.Generator) -> Adjustment:
    features, other_scales = condition_scales(sample.z, sample.n_rows)
    proposer = Proposer(features, rng)
    regression = Regression(proposer, _LOCATION_CAUTION)
    regression.take_lines()
    regression.take(stratum_flags(sample.z, sample.n_rows))
    regression.take(other_scales)
    columns = sample.x + sample.y
    scales = [_scales(column) for column in columns]
    curved = bool(sample.z) and sample.n_rows >= _FEWEST_ROWS_FOR_CURVES

    def better_scales() -> list[np.ndarray]:
        return [_better(options, regression) for options in scales]

    if curved:
        # Ranks bend what is linear, so a tame column is tried as it is first.
        first = [it[-1] if is_wild(c) else it[0] for c, it in zip(columns, scales, strict=True)]
        regression.grow(np.vstack(first), ridges=True)
        if any(it is not tried for it, tried in zip(better_scales(), first, strict=True)):
            regression.grow(np.vstack(better_scales()), ridges=True)
        targets = np.vstack(better_scales())
        regression.follow_fits(targets - regression.span.residual(targets), targets)
    residuals = []
    for column, values in zip(columns, better_scales(), strict=True):
        left = regression.span.residual(values)
        left[left.std(axis=1) < _ROUNDING] = 0  # or its ranks would pass for data
        spread = (
            _spread(left, values - left, proposer)
            if curved and _is_smooth(column)
            else np.ones((1, 1))
        )
        if spread.size > 1:
            # Where the spread is small, an unweighted fit's error would be most of the residual.
            left = regression.span.weighted_residual(left, spread[0])
        residuals.append(Residual(column, values, values - left, spread))
    return Adjustment(residuals[: len(sample.x)], residuals[len(sample.x) :], regression)


def _is_smooth(column: Column) -> bool:
    return not column.nominal and column.counts.max() < max(3, _ATOM_SHARE * len(column.values))


def _scales(column: Column) -> list[np.ndarray]:
    if column.nominal:
        return [category_flags(column, _MOST_CATEGORIES)]
    return [standardise(column.values)[None], normal_scores(column)[None]]


def _better(scales: list[np.ndarray], regression: Regression) -> np.ndarray:
    """The values or their normal scores, by the likelihood of normal noise on each scale."""
    if len(scales) == 1:
        return scales[0]
    raw, scores = scales
    n_rows = raw.shape[1]
    marks = np.linspace(0, n_rows - 1, min(n_rows // 4 + 2, 100)).astype(int)
    raw_steps, score_steps = (np.diff(np.sort(it[0])[marks]) for it in scales)
    rising = (raw_steps > 0) & (score_steps > 0)
    log_slope = np.mean(np.log(score_steps[rising] / raw_steps[rising]))
    raw_error, score_error = (regression.span.residual(it).std() + 1e-100 for it in scales)
    return raw if np.log(raw_error / score_error) + log_slope < 0.02 else scores


def _spread(left: np.ndarray, location: np.ndarray, proposer: Proposer) -> np.ndarray:
    """Constant, unless the size of the residual clearly depends on the conditions."""
    sizes = _log_sizes(left)
    regression = Regression(proposer, _SPREAD_CAUTION)
    regression.follow_fits(location, sizes)
    regression.grow(sizes)
    if regression.span.rank == 1:
        return np.ones((1, 1))
    regression.grow(sizes, ridges=True)
    regression.follow_fits(sizes - regression.span.residual(sizes), sizes)
    fitted = np.zeros_like(sizes)
    # The floor under the logarithm flattens each fit, so later rounds fit what is still left.
    for _ in range(_SPREAD_ROUNDS):
        fitted += sizes - regression.span.residual(sizes)
        fitted = np.clip(fitted, *np.quantile(fitted, [0.002, 0.998])) - fitted.mean()
        sizes = _log_sizes(left / np.exp(fitted))
    return np.exp(fitted)


def _log_sizes(left: np.ndarray) -> np.ndarray:
    return np.log(np.abs(left) + 0.3 * np.median(np.abs(left)) + 1e-100)
