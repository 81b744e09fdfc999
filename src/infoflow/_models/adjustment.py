"""Columns less the location and the scale that the conditions give them.

I(X;Y|Z) is unchanged when X and Y are shifted and stretched by any functions of Z, and what is
left is far easier to model, to test, or to swap between rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from infoflow._inputs import Column, Sample
from infoflow._inputs.scaling import normal_scores, standardise
from infoflow._models.cross_fitting import Fold, Problem, cross_fit, folds_for, make_folds
from infoflow._models.forest import ForestLearner, WithForest
from infoflow._models.location_scale import LocationScale, LocationScaleLearner, choose_warps
from infoflow._models.regressor import RegressorLearner
from infoflow._models.stepwise import Stepwise
from infoflow._models.variables import (
    Continuous,
    Features,
    dequantise,
    encode_features,
    indicators,
    is_categorical,
    is_continuous,
)
from infoflow._models.warp import apply_warps
from infoflow._runtime import Run

# The chance that a search takes a needless term, where a test needs the bias to be small.
UNDERSMOOTHING_LEVEL = 0.3
_ROUNDING = 1e-10


@dataclass(frozen=True)
class Adjusted:
    """One column. Its arrays have one row, or one for each indicator of a category.

    Attributes:
        unwarped: The column in standard units.
        values: The same on the scale on which it is modelled.
        log_slopes: Of the map between those two.
    """

    column: Column
    is_continuous: bool
    unwarped: np.ndarray
    values: np.ndarray
    log_slopes: np.ndarray
    location: np.ndarray
    scale: np.ndarray

    @property
    def residuals(self) -> np.ndarray:
        return (self.values - self.location) / self.scale


@dataclass(frozen=True)
class Adjustment:
    """`error_variance` is that of a fitted location, as a share of the noise's."""

    x: list[Adjusted]
    y: list[Adjusted]
    conditions: Features
    folds: list[Fold]
    models: Sequence[LocationScale | WithForest]
    error_variance: float

    @property
    def is_linear(self) -> bool:
        return all(model.is_linear for model in self.models)

    @property
    def has_forest(self) -> bool:
        return any(isinstance(model, WithForest) for model in self.models)

    @property
    def smoothing_variance(self) -> float:
        """The part of `error_variance` that is owed to terms which a search chose."""
        if self.is_linear or self.conditions.has_small_levels:  # whose error swamps the rest
            return 0.0
        return max(self.error_variance - self.conditions.n_fixed / len(self.folds[0].training), 0.0)

    def without_exact(self) -> "Adjustment":
        """Less the columns of which the conditions leave nothing."""
        x, y = ([part for part in side if part.residuals.any()] for side in (self.x, self.y))
        return replace(self, x=x, y=y)


def adjust(sample: Sample, n_folds: int, run: Run, regressor: Any = None) -> Adjustment:
    """Cross-fitted: each row is adjusted by a model that did not see it."""
    encoded = _Encoded(sample, n_folds, regressor, run)
    if encoded.conditions.is_empty:
        return encoded.adjustment(
            np.zeros_like(encoded.values), np.ones_like(encoded.values), [], 0.0
        )
    learner = ForestLearner(LocationScaleLearner(has_scale=encoded.has_scale))
    problem = Problem(learner, encoded.conditions, Continuous(encoded.values))
    (fit,) = cross_fit([problem], encoded.folds, run, "Adjusting for the conditions")
    error_variance = max(2 * fit.excess_risk / len(encoded.values), 0.0)
    adjustment = encoded.adjustment(
        *fit.location_scale(encoded.conditions), fit.models, error_variance
    )
    if sample.serial or not encoded.conditions.has_small_levels:
        return adjustment
    # The residuals of a small level mirror each other, so later models must hold it out whole.
    rng, levels = run.generator("level folds"), encoded.conditions.levels
    return replace(adjustment, folds=make_folds(sample.n_rows, n_folds, rng, together=levels))


def adjust_in_sample(
    sample: Sample, run: Run, regressor: Any = None, n_folds: int = 5
) -> tuple[Adjustment, Stepwise]:
    """Undersmoothed and fitted to all rows, for tests, which count the degrees of freedom spent."""
    encoded = _Encoded(sample, n_folds, regressor, run)
    learner = LocationScaleLearner(UNDERSMOOTHING_LEVEL, encoded.has_scale)
    model, search = learner.fit_with_span(
        encoded.conditions, encoded.values, run.generator("terms")
    )
    location, scale = model.location_scale(encoded.conditions)
    return encoded.adjustment(location, scale, [model], search.span.rank / sample.n_rows), search


class _Encoded:
    """The conditions as features, and every column of both sides as numbers to regress."""

    def __init__(self, sample: Sample, n_folds: int, regressor: Any, run: Run) -> None:
        self.columns, self.n_x, rng = sample.x + sample.y, len(sample.x), run.generator("encoding")
        self.conditions = encode_features(sample.z, sample.n_rows)
        self.folds = folds_for(sample, n_folds, run.generator("folds"), self.conditions.levels)
        self.continuous = list(map(is_continuous, self.columns))
        parts = [
            standardise(dequantise(column, rng))[None] if continuous else _discrete(column)
            for column, continuous in zip(self.columns, self.continuous, strict=True)
        ]
        widths = list(map(len, parts))
        self.cuts, self.has_scale = np.cumsum(widths)[:-1], np.repeat(self.continuous, widths)
        self.unwarped = np.concatenate(parts)
        self.values, self.log_slopes = self.unwarped.copy(), np.zeros_like(self.unwarped)
        if len(graded := self.unwarped[self.has_scale]):
            warps = choose_warps(self.conditions, graded, rng)
            self.values[self.has_scale], self.log_slopes[self.has_scale] = apply_warps(
                warps, graded
            )
        if regressor is not None and not self.conditions.is_empty:
            self.conditions += self._predictions(regressor, run)

    def adjustment(
        self,
        location: np.ndarray,
        scale: np.ndarray,
        models: Sequence[LocationScale | WithForest],
        error_variance: float,
    ) -> Adjustment:
        is_exact = np.std(self.values - location, axis=1, keepdims=True) < _ROUNDING
        location = np.where(is_exact, self.values, location)  # or rounding would pass for data
        arrays = (self.unwarped, self.values, self.log_slopes, location, scale)
        split = (np.split(array, self.cuts) for array in arrays)
        parts = list(map(Adjusted, self.columns, self.continuous, *split))
        x, y = parts[: self.n_x], parts[self.n_x :]
        return Adjustment(x, y, self.conditions, self.folds, models, error_variance)

    def _predictions(self, regressor: Any, run: Run) -> Features:
        """Cross-fitted, to be stacked with the conditions (Wolpert 1992)."""
        problem = Problem(RegressorLearner(regressor), self.conditions, Continuous(self.values))
        (fit,) = cross_fit([problem], self.folds, run, "Fitting the regressor")
        predictions = fit.location_scale(self.conditions)[0]
        return Features(predictions, np.ones(len(predictions), dtype=bool))


def _discrete(column: Column) -> np.ndarray:
    return indicators(column) if is_categorical(column) else normal_scores(column)[None]
