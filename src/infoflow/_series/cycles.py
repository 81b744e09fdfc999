"""A cycle that several series share, found as a line in their periodograms."""

from collections.abc import Sequence

import numpy as np

from infoflow._inputs import Column
from infoflow._inputs.labels import listed
from infoflow._series.autoregression import scores_with_gaps

_FEWEST_STEPS, _MOST_STEPS = 48, 2**17
_FEWEST_CYCLES = 3
_LEAST_SHARE = 0.02  # of a series' variance
_PADDING = 4  # frequencies tried for each independent one
_NEIGHBOURS = np.r_[-17:-1, 2:18]  # the independent frequencies that show the noise around one
# White noise exceeds this many times its neighbours' median about once in 20,000 frequencies.
_LEAST_RATIO = 20


def cycle_warnings(columns: Sequence[Column], position: np.ndarray) -> tuple[str, ...]:
    """A cycle in one series alone makes no false link."""
    span = min(int(position.max()) + 1, _MOST_STEPS)
    if span < _FEWEST_STEPS:
        return ()
    lines = {
        repr(column.name): _lines(scores, position, span)
        for column in columns
        if not (column.nominal and np.nanmax(column.values, initial=0) > 1)
        and (scores := scores_with_gaps(column)) is not None
    }
    found = [(share, cycles) for own in lines.values() for cycles, share in own.items()]
    for _, cycles in sorted(found, reverse=True):
        names = [name for name, own in lines.items() if any(abs(f - cycles) < 0.5 for f in own)]
        if len(names) > 1:
            period = _spelled_period(cycles, span)
            return (
                f"There is a cycle of {period} steps in {listed(sorted(names))}. Its phase then "
                "acts as a hidden driver, and can make false links. Take it out with "
                f"adjust_for={period} (--adjust-for {period}).",
            )
    return ()


def _lines(scores: np.ndarray, position: np.ndarray, span: int) -> dict[float, float]:
    """Each line's number of cycles in the span, and its share of the variance."""
    known = ~np.isnan(scores) & (position < span)
    if known.sum() < _FEWEST_STEPS:
        return {}
    sums = np.bincount(position[known], scores[known] - scores[known].mean(), span)
    size = _PADDING * span
    shares = 2 * np.abs(np.fft.fft(sums, size) / known.sum()) ** 2
    # Whitened as an autoregression of order 1, or any slow series would show a line.
    slope = sums[1:] @ sums[:-1] / (sums @ sums + 1e-300)
    white = shares * (1 + slope**2 - 2 * slope * np.cos(2 * np.pi * np.arange(size) / size))
    peaks = np.arange(_PADDING * _FEWEST_CYCLES - 1, size // 2 + 1)
    peaks = peaks[shares[peaks] > _LEAST_SHARE]
    peaks = peaks[shares[peaks] >= shares[peaks[:, None] + np.arange(-_PADDING, _PADDING)].max(1)]
    noise = np.median(white[(peaks[:, None] + _PADDING * _NEIGHBOURS) % size], axis=1)
    peaks = peaks[white[peaks] > _LEAST_RATIO * noise]
    left, top, right = (np.sqrt(shares[peaks + step]) for step in (-1, 0, 1))
    summits = peaks + (right - left) / (2 * (2 * top - left - right) + 1e-300)  # of a parabola
    return dict(zip((summits / _PADDING).tolist(), shares[peaks].tolist(), strict=True))


def _spelled_period(cycles: float, span: int) -> str:
    """With the fewest decimals that keep its phase to a fifth of a cycle over the span."""
    periods = (round(span / cycles, decimals) for decimals in range(7))
    return f"{next(period for period in periods if abs(span / period - cycles) < 0.2):.10g}"
