"""From held-out gains to a value, an interval and warnings. See docs/methods/estimate.md."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from infoflow._estimators.ceiling import ceiling
from infoflow._estimators.density import diagnosis
from infoflow._estimators.density.comparison import Comparison, width
from infoflow._estimators.protocol import Z_95, RawEstimate, standard_error
from infoflow._inputs import Sample
from infoflow._inputs.scaling import uniform_ranks
from infoflow._models.adjustment import Adjustment
from infoflow._models.misfit import shared_misfit
from infoflow._models.stepwise import PREDICTION_LEVEL, Stepwise
from infoflow._runtime import Run

# Allowances for bias. `benchmarks/scoreboard.py` gives the coverage without each in turn.
# What a curved model may still lack, as a multiple of its excess risk: measured on spirals.
_EXCESS_RISK_ERROR = 2.5
# The share of the value that such a model may miss unseen.
_APPROXIMATION_ERROR = 0.03
# n times the information that the search for terms can overlook between one pair of columns.
_DETECTION_LIMIT = 8.0
# The squared bias of a second-order smoother at its best bandwidth, as a share of its variance.
_SQUARED_BIAS = 0.25
# The share of the perturbation loss that is added back: a refitted model would lose less.
_PERTURBATION_SHARE = 0.5
# The share of the information that a code or a bound's critic may lose.
_CODING_LOSS = 0.2

# In nats for one column: noise of 5% and of 0.1% of its spread.
_SHARP_CURVE, _SHARP_LINE = 3.0, 7.0
# Nats by which the model with the source must trail the one without it to have failed.
_FAILED = 0.2
_MISFIT_ROWS = 10_000


def best_estimate(found: Mapping[str, RawEstimate], sample: Sample) -> RawEstimate:
    """All are lower bounds but for noise, so the first gives way to any that is clearly higher."""
    basis = next(iter(found))
    for name, rival in found.items():
        margin = (rival.stderr or 0) / 2
        if name == "neighbours" and rival.interval is not None:  # which may also read high
            margin = rival.value - rival.interval[0]
        if rival.value - margin > found[basis].value:
            basis = name
    best = found[basis]
    assert best.interval is not None
    (low, high), notes = best.interval, list(best.warnings)
    # A probe that has found something measures its own shortfall, whatever the columns.
    if basis != "probe" or low <= 0:
        notes += diagnosis.too_few_rows(sample)
    allowances = best.diagnostics.get("allowances", {})
    if basis == "codes":
        high += _CODING_LOSS * abs(best.value)
        allowances = allowances | {"coding loss": (0.0, _CODING_LOSS * abs(best.value))}
    if low <= 0 and any(map(_has_failed, found.values())):
        high, notes = math.inf, [diagnosis.FAILED, *notes]
    values = {name: own.value for name, own in found.items()}
    return replace(
        best,
        interval=(low, high),
        warnings=tuple(notes),
        diagnostics=best.diagnostics
        | {"basis": basis, "candidates": values, "allowances": allowances},
    )


def _has_failed(estimate: RawEstimate) -> bool:
    return estimate.alternatives.get("held_out", 0) + 3 * (estimate.stderr or 0) < -_FAILED


def from_bound(gains: np.ndarray, sample: Sample) -> RawEstimate:
    value = float(gains.mean())
    stderr = math.hypot(standard_error(gains, sample.serial), 1 / sample.n_rows)
    high = value + Z_95 * stderr + _CODING_LOSS * abs(value) + _floor(sample)
    return RawEstimate(
        value=value,
        stderr=stderr,
        interval=(value - Z_95 * stderr, high),
        pointwise=gains,
        alternatives={"held_out": value},
    )


def nothing_left(sample: Sample, adjustment: Adjustment) -> RawEstimate:
    zeros, notes = np.zeros(sample.n_rows), diagnosis.determined_columns(adjustment)
    return RawEstimate(
        value=0.0, stderr=0.0, interval=(0.0, 0.0), pointwise=zeros, warnings=tuple(notes)
    )


def summarise(
    sample: Sample, adjustment: Adjustment, comparison: Comparison, run: Run
) -> RawEstimate:
    informed, without = comparison.informed, comparison.without
    n_pairs = min(width(adjustment.x), width(adjustment.y))
    gains = np.empty(sample.n_rows)
    gains[informed.rows] = comparison.gains
    held_out, learning = float(gains.mean()), informed.excess_risk - without.excess_risk
    adjusting = n_pairs * _adjustment_loss(adjustment, comparison, (held_out + learning) / n_pairs)
    value = held_out + learning + adjusting
    # The second part is the spread of a chi-square, which rules near independence.
    stderr = math.hypot(
        standard_error(gains, sample.serial), math.sqrt(abs(learning) / sample.n_rows)
    )

    # For each source of bias, how far below and above the value it may put the truth.
    misfit = _misfit_share(sample, adjustment, run) * max(value, 0)
    allowances = {"adjustment": (adjusting, 2 * adjusting), "misfit": (misfit, 0.0)}
    is_linear = comparison.is_linear and adjustment.is_linear
    if not is_linear:
        allowances["excess risk"] = (
            max(abs(learning), without.excess_risk) / 2,
            _EXCESS_RISK_ERROR * max(informed.excess_risk, 0),
        )
        allowances["approximation"] = 0.0, _APPROXIMATION_ERROR * abs(value)
    shortfall = sum(above for _, above in allowances.values())
    allowances["detection limit"] = 0.0, max(_floor(sample) - Z_95 * stderr, 0.0)
    below, above = np.sum(list(allowances.values()), axis=0)

    warnings = diagnosis.determined_columns(adjustment)
    if misfit > max(0.3 * value, 0.005):
        warnings.append(diagnosis.misfit_conditions(sample))
    is_sharp = value / n_pairs > (_SHARP_LINE if is_linear else _SHARP_CURVE)
    if is_sharp and ceiling(sample)[1] == math.inf:
        above = above if is_linear else math.inf
        warnings.append(diagnosis.DETERMINISTIC)
    elif diagnosis.is_large(shortfall, value):
        warnings.append(diagnosis.still_improving(sample))
    return RawEstimate(
        value=value,
        stderr=stderr,
        interval=(value - Z_95 * stderr - below, value + Z_95 * stderr + above),
        pointwise=gains + (value - held_out),
        alternatives={"held_out": held_out},
        warnings=tuple(warnings),
        diagnostics={
            "target": "y" if comparison.direction.target is adjustment.y else "x",
            "is_linear": is_linear,
            "has_network": comparison.has_network,
            "has_forest": adjustment.has_forest,
            "excess_risk": informed.excess_risk,
            "excess_risk_without": without.excess_risk,
            "marginal_gain": comparison.marginal_gain,
            "allowances": allowances,
        },
    )


def _floor(sample: Sample) -> float:
    """Among a hundred pairs or more, the search's threshold hardly grows with their number."""
    return _DETECTION_LIMIT * min(math.sqrt(len(sample.x) * len(sample.y)), 10) / sample.n_rows


def _misfit_share(sample: Sample, adjustment: Adjustment, run: Run) -> float:
    """The share of the value that an effect of the conditions on both residuals may explain."""
    if sample.serial or not len(adjustment.conditions):
        return 0.0
    rows = np.sort(run.generator("misfit rows").permutation(sample.n_rows)[:_MISFIT_ROWS])
    x, y = (
        ndtri(uniform_ranks(np.vstack([part.residuals[:, rows] for part in side])))
        for side in (adjustment.x, adjustment.y)
    )
    conditions = replace(adjustment.conditions.take(rows), levels=None)
    search = Stepwise(conditions, PREDICTION_LEVEL, run.generator("misfit"))
    if (probe := search.probe()) is None:
        return 0.0
    x, y, span = search.span.residuals(x), search.span.residuals(y), search.span
    share = shared_misfit(x, y, span.new_axes(probe), span.degrees_of_freedom)
    return 1 - max(1 - share, 0) ** 2  # weak information goes as the square of a covariance


def _adjustment_loss(adjustment: Adjustment, comparison: Comparison, per_column: float) -> float:
    """For each column, the information that errors in adjusting for the conditions have cost.

    Their random part is related between the sides as the noise is, and harms only a curved link.
    Their bias is each side's own, and costs a normal pair ρ²/(1 − ρ²) times its square. The search
    for terms fits the difference of a tight pair closely, which caps that factor.
    """
    signal_to_noise = math.expm1(np.clip(2 * per_column, 0, math.log(5)))
    loss = _SQUARED_BIAS * adjustment.smoothing_variance * signal_to_noise
    if (
        adjustment.error_variance
        and not adjustment.conditions.has_small_levels
        and not comparison.is_linear
    ):
        fits = comparison.without, comparison.informed
        total = comparison.direction.perturbation_loss(*fits, adjustment.error_variance)
        share = total / min(width(adjustment.x), width(adjustment.y))
        loss += _PERTURBATION_SHARE * math.log1p(2 * share) / 2
    return loss
