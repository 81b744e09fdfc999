"""From held-out gains to a value, an interval and warnings. docs/estimators.md has the method."""

import math

import numpy as np

from infoflow._estimators.density.comparison import Comparison, width
from infoflow._estimators.discrete import MOST_LONE_ROWS, lone_share
from infoflow._estimators.protocol import Z_95, Finding, standard_error
from infoflow._inputs import Sample
from infoflow._models.adjustment import Adjustment

# The interval's allowances for bias. `benchmarks/scoreboard.py --variants` turns off each in turn.
# The share of the correction for excess risk that may be wrong, where a model is not linear.
_CORRECTION_ERROR = 1.0
# The share of the value that such a model may miss unseen.
_APPROXIMATION_ERROR = 0.03
# n times the information that the search for terms can overlook between one pair of columns.
_DETECTION_LIMIT = 8.0

# In nats for one column: noise of 5% and of 0.1% of its spread.
_SHARP_CURVE, _SHARP_LINE = 3.0, 7.0
_LEAST_UNEXPLAINED = 0.03
_FEWEST_ROWS_PER_COLUMN = 5
_MOST_LEVELS_OF_A_STATE = 50


def summarise(sample: Sample, adjustment: Adjustment, comparison: Comparison) -> Finding:
    informed, without = comparison.informed, comparison.without
    gains = np.empty(sample.n_rows)
    gains[informed.rows] = comparison.gains
    correction = informed.excess_risk - without.excess_risk
    value = float(gains.mean()) + correction
    # The second part is the spread of a chi-square, which rules near independence.
    stderr = math.hypot(
        standard_error(gains, sample.serial), math.sqrt(abs(correction) / sample.n_rows)
    )

    widths = width(adjustment.x), width(adjustment.y)
    is_linear = comparison.is_linear and adjustment.is_linear
    below = above = 0.0
    if not is_linear:
        below = _CORRECTION_ERROR * max(abs(correction), without.excess_risk)
        above = _CORRECTION_ERROR * max(informed.excess_risk, 0) + _APPROXIMATION_ERROR * abs(value)
    floor = _DETECTION_LIMIT * math.sqrt(math.prod(widths)) / sample.n_rows
    low = value - math.hypot(Z_95 * stderr, below)
    high = value + max(Z_95 * stderr, floor) + above

    per_column, warnings = value / min(widths), _swamped(adjustment)
    is_unbounded = per_column > _SHARP_CURVE and not is_linear
    if is_unbounded or per_column > _SHARP_LINE:
        warnings.append(
            "The relation is nearly deterministic. The value depends on the last traces of noise, "
            "and if there are none the information is unbounded."
        )
    elif above > 0.05 + 0.1 * abs(value):
        warnings.append(
            f"The fit is still improving at {sample.n_rows:,} rows, so the value is probably low "
            "and would rise with more. The interval allows for that only roughly."
        )
    return Finding(
        value=value,
        stderr=stderr,
        interval=(low, math.inf if is_unbounded else high),
        pointwise=gains + correction,
        alternatives={"held_out": float(gains.mean())},
        warnings=(*warnings, *_scarcity(sample)),
        diagnostics={
            "target": "y" if comparison.direction.target is adjustment.y else "x",
            "is_linear": is_linear,
            "has_network": comparison.has_network,
            "excess_risk": informed.excess_risk,
            "excess_risk_without": without.excess_risk,
            "marginal_gain": comparison.marginal_gain,
            "adjustment_error": adjustment.error_variance,
        },
    )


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
