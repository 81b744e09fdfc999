"""Amounts of information on scales that need no information theory."""

import math

from infoflow._results.base import NATS_PER

_MOST_NATS = 700  # the exponential of more overflows


def unit_meaning(units: set[str]) -> str:
    coin = "0.69 nats, or one bit," if "nats" in units else "one bit"
    return (
        f"Information is the uncertainty about one thing that knowing another removes. It is given "
        f"here in {' and '.join(sorted(units))}: zero is none, and {coin} is enough to settle the "
        "toss of a fair coin."
    )


def as_correlation(value: float, unit: str, subject: str = "That") -> str:
    """That of a normal pair with as much information (Linfoot 1957)."""
    correlation = math.sqrt(-math.expm1(-2 * max(_nats(value, unit), 0)))
    figure = "over 0.99" if correlation > 0.99 else f"{correlation:z.2f}"
    sentence = f"{subject} is as much as a correlation of {figure} carries."
    return "" if math.isnan(value) else sentence


def as_share(value: float, unit: str, entropy: float, about: str, subject: str = "That") -> str:
    """Theil's U, where the target has an entropy; or else a correlation."""
    if not 0 < entropy < math.inf or math.isnan(value):
        return as_correlation(value, unit, subject)
    share = min(max(value / entropy, 0), 1)
    figure = "under 1%" if 0 < share < 0.01 else "over 99%" if 0.99 < share < 1 else f"{share:.0%}"
    return f"{subject} is {figure} of the uncertainty about {about}."


def as_choice(value: float, unit: str, among: str) -> str:
    """The perplexity."""
    count = math.exp(min(max(_nats(value, unit), 0), _MOST_NATS))
    figure = f"{count:,.0f}" if 100 <= count < 1e9 else f"{count:.3g}"
    return f"That is the uncertainty of a choice among {figure} equally likely {among}."


def as_spread(entropy: float, unit: str, n_columns: int) -> str:
    """The standard deviation of independent normal columns with this differential entropy."""
    spread = math.exp(min(_nats(entropy, unit) / n_columns, _MOST_NATS))
    columns = "a normal column" if n_columns == 1 else f"{n_columns:,} independent normal columns"
    figure = f"{spread / math.sqrt(2 * math.pi * math.e):.3g}"
    return f"That is the uncertainty of {columns} with a standard deviation of {figure}."


def as_shift(divergence: float, unit: str) -> str:
    """Two normal laws of one spread, d standard deviations apart, diverge by d²/2."""
    shift = math.sqrt(2 * max(_nats(divergence, unit), 0))
    figure = f"{shift:z.2f} standard deviations"
    return f"That is as far as two normal laws {figure} apart." if math.isfinite(shift) else ""


def _nats(value: float, unit: str) -> float:
    return value * NATS_PER[unit]
