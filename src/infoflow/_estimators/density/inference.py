"""From held-out gains to a value, an interval and warnings. docs/estimators.md has the method."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from infoflow._estimators.ceiling import ceiling
from infoflow._estimators.density.comparison import Comparison, width
from infoflow._estimators.discrete import MOST_LONE_ROWS, lone_share
from infoflow._estimators.protocol import Z_95, RawEstimate, standard_error
from infoflow._inputs import Sample
from infoflow._inputs.column import listed
from infoflow._inputs.scaling import uniform_ranks
from infoflow._models.adjustment import Adjustment
from infoflow._models.misfit import shared_misfit
from infoflow._models.stepwise import PREDICTION_LEVEL, Stepwise
from infoflow._runtime import Run

# Allowances for bias. `benchmarks/scoreboard.py --variants` turns off each in turn.
# The share of the correction for excess risk that may be wrong, where a model is not linear.
_EXCESS_RISK_ERROR = 1.5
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
_LEAST_UNEXPLAINED = 0.03
_FEWEST_ROWS_PER_COLUMN, _MISFIT_ROWS = 5, 10_000
_MOST_LEVELS_OF_A_STATE = 50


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
    (low, high), notes = best.interval, [*best.warnings, *_scarcity(sample)]
    if basis == "codes":
        high += _CODING_LOSS * abs(best.value)
    if (
        any(
            own.alternatives.get("held_out", 0) + 3 * (own.stderr or 0) < -_FAILED
            for own in found.values()
        )
        and low <= 0
    ):
        high = math.inf
        notes.insert(
            0,
            "The fit failed: the models predict held-out rows worse with the other side than without it. The value is not evidence of independence. Use more rows, or fewer columns.",
        )
    values = {name: own.value for name, own in found.items()}
    return replace(
        best,
        interval=(low, high),
        warnings=tuple(notes),
        diagnostics=best.diagnostics | {"basis": basis, "candidates": values},
    )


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
    notes = [
        f"Column {part.column.name!r} is a function of the conditions; it adds nothing."
        for part in (*adjustment.x, *adjustment.y)
        if not part.residuals.any()
    ]
    zeros = np.zeros(sample.n_rows)
    return RawEstimate(
        value=0.0, stderr=0.0, interval=(0.0, 0.0), pointwise=zeros, warnings=tuple(notes)
    )


def summarise(
    sample: Sample,
    adjustment: Adjustment,
    comparison: Comparison,
    run: Run,
) -> RawEstimate:
    informed, without = comparison.informed, comparison.without
    widths = width(adjustment.x), width(adjustment.y)
    gains = np.empty(sample.n_rows)
    gains[informed.rows] = comparison.gains
    held_out, learning = float(gains.mean()), informed.excess_risk - without.excess_risk
    adjusting = _adjustment_loss(adjustment, comparison, (held_out + learning) / min(widths)) * min(
        widths
    )
    value = held_out + learning + adjusting
    # The second part is the spread of a chi-square, which rules near independence.
    stderr = math.hypot(
        standard_error(gains, sample.serial), math.sqrt(abs(learning) / sample.n_rows)
    )

    is_linear = comparison.is_linear and adjustment.is_linear
    below, above = adjusting, 2 * adjusting
    if not is_linear:
        below += max(abs(learning), without.excess_risk) / 2
        above += _EXCESS_RISK_ERROR * max(informed.excess_risk, 0) + _APPROXIMATION_ERROR * abs(
            value
        )

    warnings, per_column = _swamped(adjustment), value / min(widths)
    misfit = _misfit_share(sample, adjustment, run) * max(value, 0)
    below += misfit
    if misfit > max(0.3 * value, 0.005):
        warnings.append(
            f"The conditions ({listed(sample.z)}) act on {listed(sample.x)} and {listed(sample.y)} in more "
            f"detail than {sample.n_rows:,} rows can fit. What is missed looks like information, "
            "so the value may be too high."
        )
    if per_column > (_SHARP_LINE if is_linear else _SHARP_CURVE) and ceiling(sample)[1] == math.inf:
        above = above if is_linear else math.inf
        warnings.append(
            "The relation is nearly deterministic. The value depends on the last traces of noise, "
            "and if there are none the information is unbounded."
        )
    elif above > 0.1 + 0.1 * abs(value):
        warnings.append(
            f"The fit is still improving at {sample.n_rows:,} rows, so the value is probably low "
            "and would rise with more. The interval allows for that only roughly."
        )
    return RawEstimate(
        value=value,
        stderr=stderr,
        interval=(
            value - math.hypot(Z_95 * stderr, below),
            value + max(Z_95 * stderr, _floor(sample)) + above,
        ),
        pointwise=gains + (value - held_out),
        alternatives={"held_out": held_out},
        warnings=tuple(warnings),
        diagnostics={
            "target": "y" if comparison.direction.target is adjustment.y else "x",
            "is_linear": is_linear,
            "has_network": comparison.has_network,
            "excess_risk": informed.excess_risk,
            "excess_risk_without": without.excess_risk,
            "marginal_gain": comparison.marginal_gain,
            "adjustment_loss": adjusting,
            "misfit": misfit,
        },
    )


def _floor(sample: Sample) -> float:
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


def _swamped(adjustment: Adjustment) -> list[str]:
    if adjustment.is_linear:
        return []
    shares = {
        part.column.name: float(np.std(part.values - part.location) / np.std(part.values))
        for part in (*adjustment.x, *adjustment.y)
        if part.is_continuous
    }
    return [
        f"Column {name!r} is nearly a function of the conditions, which leave {left:.1%} of its "
        "spread. That may be error of the fit, and then the true value is 0 or unknown."
        for name, left in shares.items()
        if left < _LEAST_UNEXPLAINED
    ]


def _scarcity(sample: Sample) -> list[str]:
    n_rows = sample.n_rows
    if all(
        c.nominal or c.n_levels <= min(_MOST_LEVELS_OF_A_STATE, n_rows / 4) for c in sample.columns
    ):
        lone = lone_share(sample)
        if lone > 4 * MOST_LONE_ROWS:
            return [
                f"There are too few rows per state to count: {lone:.0%} of the rows are alone in "
                "theirs. The value rests on a model, which may miss effects of rare combinations."
            ]
    width = sum(c.n_levels - 1 if c.nominal else 1 for c in sample.columns)
    if n_rows < _FEWEST_ROWS_PER_COLUMN * width:
        return [
            f"There are only {n_rows:,} rows for {width:,} columns and categories, so only strong, "
            "simple relations can show. The value may be far off."
        ]
    return []
