"""The location and the scale of columns, as functions of features."""

from dataclasses import dataclass

import numpy as np

from infoflow._models.cross_fitting import choose
from infoflow._models.least_squares import Regression, Span
from infoflow._models.likelihoods import NormalMixture
from infoflow._models.stepwise import PREDICTION_LEVEL, Stepwise
from infoflow._models.variables import Continuous, Features, take_rows
from infoflow._models.warp import Warp, apply_warps

# The scale is fitted by the likelihood of Student's t, so that no outlier can rule it.
_T_DEGREES = 5
_SCORING_STEPS = 4
# Weights further apart than this would leave least squares no digits.
_WIDEST_LOG_RATIO = 6
_MOST_FOLLOWED = 8
_CHOICE_ROWS = 1500


@dataclass(frozen=True)
class LocationScale:
    """`log_scale` also reads the `unweighted` locations, as noise so often grows with the mean."""

    unweighted: Regression
    location: Regression
    log_scale: Regression
    # The range of the log scale on the fitted rows, beyond which it is not extrapolated.
    limits: np.ndarray

    def location_scale(self, features: Features) -> tuple[np.ndarray, np.ndarray]:
        location = self.location(features)
        unweighted = location if self.unweighted is self.location else self.unweighted(features)
        log_scale = self.log_scale(_with_locations(features, unweighted))
        return location, np.exp(log_scale.clip(*self.limits))

    def log_prob(self, features: Features, response: Continuous) -> np.ndarray:
        return log_prob(response, *self.location_scale(features))

    @property
    def is_linear(self) -> bool:
        return self.location.is_linear and not self.log_scale.terms


@dataclass(frozen=True)
class LocationScaleLearner:
    """Stepwise regressions for the mean and the log scale. All columns share their terms.

    With shared terms, the errors of fitting two columns are related as their noise is, so they
    hardly weaken or fake a linear link between the residuals.

    Attributes:
        level: Of the searches for the mean's terms; see `Stepwise`.
        has_scale: For each column, whether its scale may vary. By default all may.
    """

    level: float = PREDICTION_LEVEL
    has_scale: np.ndarray | None = None

    def fit(
        self, features: Features, response: Continuous, rng: np.random.Generator
    ) -> LocationScale:
        return self.fit_with_span(features, response.values, rng)[0]

    def fit_with_span(
        self, features: Features, values: np.ndarray, rng: np.random.Generator
    ) -> tuple[LocationScale, Stepwise]:
        search = Stepwise(features, self.level, rng)
        search.grow(values)
        span = search.span
        location = unweighted = span.fit(values)
        fitted = unweighted(features)
        left, log_scale = values - fitted, np.zeros_like(values)
        # A level's mean takes a share of each of its rows' noise, and all of a lone row's.
        shares = np.sqrt(1 - 1 / span.level_sizes)
        gaps = np.abs(left[:, shares > 0] if shares.any() else left)
        varying = np.median(gaps, axis=1) > 1e-9
        varying &= True if self.has_scale is None else self.has_scale
        stretch = 1 / np.where(shares > 0, shares, np.nan)

        scale_search = Stepwise(_with_locations(features, fitted), PREDICTION_LEVEL, rng)
        noise = left[varying] * stretch
        current = np.log(1.4 * np.median(gaps[varying], axis=1, keepdims=True))
        current = _fisher_scoring(scale_search.span, noise, current, 2)
        while scale_search.step(_scale_scores(noise, current)):
            current = _fisher_scoring(scale_search.span, noise, current, _SCORING_STEPS)
            # Where the scale is small, an unweighted fit's error would be most of the residual.
            log_scale[varying] = current
            weights = np.exp(-2 * log_scale.clip(*_limits(log_scale)))
            location = Regression.stack(list(map(span.fit, values[:, None], weights)))
            left = values - location(features)
            noise = left[varying] * stretch
            current = _fisher_scoring(scale_search.span, noise, current, 2)
            log_scale[varying] = current

        # Residuals on the fitted rows are smaller than the noise, by the degrees of freedom spent.
        squares = np.square(left / np.exp(log_scale.clip(*_limits(log_scale))))
        variances = squares.sum(axis=1, keepdims=True) / max(span.degrees_of_freedom, 1)
        log_scale += np.log(variances + 1e-24) / 2
        fit = scale_search.span.fit(log_scale)
        return LocationScale(unweighted, location, fit, _limits(log_scale)), search


def log_prob(response: Continuous, location: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Of independent normal columns."""
    log_slopes = -np.log(scale).sum(axis=0)
    return NormalMixture((response.values - location) / scale, None, log_slopes).log_prob()


def _limits(log_scale: np.ndarray) -> np.ndarray:
    limits = np.quantile(log_scale, [0.001, 0.5, 0.999], axis=1, keepdims=True)
    return limits[::2].clip(limits[1] - _WIDEST_LOG_RATIO, limits[1] + _WIDEST_LOG_RATIO)


def _with_locations(features: Features, location: np.ndarray) -> Features:
    followed = location[: _MOST_FOLLOWED * (len(location) <= _MOST_FOLLOWED)]
    is_informed = len(features) > 1 or features.levels is not None
    values = np.concatenate([features.values, followed[: len(followed) * is_informed]])
    return Features.optional(values, features.may_curve)


def _scale_scores(left: np.ndarray, log_scale: np.ndarray) -> np.ndarray:
    """0 where a row's noise is NaN, as it is unknown."""
    squares = np.square(left / np.exp(log_scale.clip(-100, 100)))
    return np.nan_to_num((_T_DEGREES + 1) * squares / (_T_DEGREES + squares) - 1)


def _fisher_scoring(
    span: Span, left: np.ndarray, log_scale: np.ndarray, n_steps: int
) -> np.ndarray:
    information = 2 * _T_DEGREES / (_T_DEGREES + 3)
    for _ in range(n_steps):
        scores = _scale_scores(left, log_scale)
        log_scale = log_scale + (scores - span.residuals(scores)) / information
    return log_scale


def choose_warps(features: Features, values: np.ndarray, rng: np.random.Generator) -> list[Warp]:
    """For each column, its own scale or normal scores: that on which the model is likelier."""
    warps = [Warp.fit(row) for row in values]
    bent = [place for place, warp in enumerate(warps) if not warp.is_linear]
    if not bent or (not len(features) and features.levels is None):
        return warps
    n_rows = _CHOICE_ROWS + (0 if features.levels is None else 5 * features.levels.max())
    rows = np.sort(rng.permutation(features.n_rows)[:n_rows])
    features, some = features.take(rows), take_rows(values[bent], rows)
    straight = [Warp.standardising(row) for row in values[bent]]
    as_given, is_normal = _row_scores(features, straight, some, rng)
    scored = (
        as_given
        if is_normal
        else _row_scores(features, [warps[place] for place in bent], some, rng)[0]
    )
    for place, warp, *scores in zip(bent, straight, as_given, scored, strict=True):
        if not choose(scores):
            warps[place] = warp
    return warps


def _row_scores(
    features: Features, warps: list[Warp], values: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, bool]:
    """Each column's penalised log likelihoods, and whether its noise is plainly normal."""
    warped, log_slopes = apply_warps(warps, values)
    model, search = LocationScaleLearner().fit_with_span(features, warped, rng)
    location, scale = model.location_scale(features)
    noise = (warped - location) / scale
    noise_warps = [Warp.fit(row) for row in noise]
    scores = np.array([warp.log_density(row) for warp, row in zip(noise_warps, noise, strict=True)])
    n_weights = (
        search.span.rank
        + model.log_scale.coefficients.shape[1]
        + np.array([[len(warp.knots)] for warp in noise_warps])
    )
    is_normal = not model.log_scale.terms and all(warp.is_linear for warp in noise_warps)
    return scores + log_slopes - np.log(scale) - n_weights / features.n_rows, is_normal
