"""The default estimator's warnings. docs/pitfalls.md says what to do about each."""

from collections.abc import Sequence

import numpy as np

from infoflow._estimators.discrete import MOST_LONE_ROWS, lone_share
from infoflow._inputs import Sample
from infoflow._models.adjustment import Adjusted

FAILED = (
    "The fit failed: the models predict held-out rows worse with the other side than without it. "
    "The value is not evidence of independence. Use more rows, or fewer columns."
)
DETERMINISTIC = (
    "The relation is nearly deterministic. The value depends on the last traces of noise, and if "
    "there are none the information is unbounded."
)
# The share of a column's spread under which the error of a curved fit is of the same size.
_LEAST_UNEXPLAINED = 0.03
_FEWEST_ROWS_PER_COLUMN = 5


def is_large(shortfall: float, value: float) -> bool:
    return shortfall > 0.1 + 0.1 * abs(value)


def still_improving(sample: Sample) -> str:
    return (
        f"The fit is still improving at {sample.n_rows:,} rows, so the value is probably low and "
        "would rise with more. The interval allows for that only roughly."
    )


def no_power(n_rows: int, width: int) -> str:
    return (
        f"There are only {n_rows:,} rows for {width:,} columns and categories, so the test can "
        "miss all but the plainest dependence. A large p-value says little here."
    )


def determined_columns(parts: Sequence[Adjusted], is_linear: bool) -> list[str]:
    """Those of which the conditions leave nothing, or no more than a curved fit may miss."""
    notes = []
    for part in parts:
        name = part.column.name
        if not part.residuals.any():
            notes.append(f"Column {name!r} is a function of the conditions; it adds nothing.")
        elif (
            part.is_continuous
            and not is_linear
            and (left := np.std(part.values - part.location) / np.std(part.values))
            < _LEAST_UNEXPLAINED
        ):
            notes.append(
                f"Column {name!r} is nearly a function of the conditions, which leave {left:.1%} "
                "of its spread. That may be error of the fit, and then the true value is 0 or "
                "unknown."
            )
    return notes


def too_few_rows(sample: Sample, selects: bool) -> list[str]:
    """Where the regression `selects` among the columns, their number is no limit."""
    n_rows = sample.n_rows
    if all(c.is_discrete for c in sample.columns):
        lone = lone_share(sample)
        if lone > 4 * MOST_LONE_ROWS:
            return [
                f"There are too few rows per state to count: {lone:.0%} of the rows are alone in "
                "theirs. The value rests on a model, which may miss effects of rare combinations."
            ]
    width = sum(c.n_levels - 1 if c.nominal else 1 for c in sample.columns)
    if not selects and n_rows < _FEWEST_ROWS_PER_COLUMN * width:
        return [
            f"There are only {n_rows:,} rows for {width:,} columns and categories, so only strong, "
            "simple relations can show. The value may be far off."
        ]
    return []
