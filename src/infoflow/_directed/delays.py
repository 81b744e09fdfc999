"""Links that act after more steps than `lags="auto"` fits, found by cross-correlation.

Both series are first whitened by their own past (Box and Jenkins, 1970).
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from infoflow._directed.autoregression import MOST_ROWS, residuals, scores_with_gaps, with_past
from infoflow._directed.recording import Recording

_LONGEST_DELAY = 100
_WHITENING_LAGS = 12
_ROWS_PER_COLUMN = 10
_FALSE_ALARMS = 0.001  # over all pairs and delays
_LEAST_CORRELATION = 0.14  # worth 0.01 nats


def longest_delay_searched(age: np.ndarray) -> int:
    """A delay must leave at least half of the rows with a past."""
    return int(min(_LONGEST_DELAY, np.median(age), len(age) // _ROWS_PER_COLUMN))


def reach_long_delays(
    lags: int, n_tried: int, recording: Recording, targets: Sequence[str]
) -> tuple[int, tuple[str, ...]]:
    """`lags`, raised to the longest delay beyond `n_tried` if the rows allow it; and warnings."""
    found = _longest_delay(recording, targets, n_tried)
    if found is None:
        return lags, ()
    delay, source, target = found
    n_columns = delay * sum(map(len, recording.series.values()))
    if np.count_nonzero(recording.age >= delay) >= _ROWS_PER_COLUMN * n_columns:
        return delay, ()
    return lags, (
        f"{target!r} seems to follow {source!r} after {delay} steps, but lags='auto' stopped at "
        f"{lags}: there are too few rows for so many lags of every series. Give lags={delay}, "
        "with fewer series if you can.",
    )


def _longest_delay(
    recording: Recording, targets: Sequence[str], n_tried: int
) -> tuple[int, str, str] | None:
    age = recording.age[:MOST_ROWS]
    delays = np.arange(max(n_tried - 1, 1), longest_delay_searched(recording.age) + 1)
    scored = [
        (key, column.name, scores[:MOST_ROWS])
        for key, variable in recording.series.items()
        for column in variable
        if (scores := scores_with_gaps(column)) is not None
    ]
    ends = [entry for entry in scored if entry[0] in targets]
    if not ends or not np.any(delays > n_tried):
        return None
    # A source's size as well as its value, for a link that is not monotone.
    starts = scored + [(key, name, np.abs(scores)) for key, name, scores in scored]
    sources, outputs = (
        np.column_stack([_whitened(scores, age) for _, _, scores in side])
        for side in (starts, ends)
    )
    cutoff = -ndtri(_FALSE_ALARMS / (2 * len(delays) * len(starts) * len(ends)))
    is_link = np.array([[start[0] != end[0] for end in ends] for start in starts])
    strongest = np.zeros(is_link.shape)
    peaks = np.zeros(is_link.shape, dtype=int)
    for delay in delays:
        rows = np.flatnonzero(age >= delay)
        past, present = sources[rows - delay], outputs[rows]
        sums = np.abs(past.T @ present)
        sure = sums > cutoff * np.sqrt(past.T**2 @ present**2)
        is_peak = is_link & sure & (sums > np.maximum(strongest, _LEAST_CORRELATION * len(rows)))
        strongest[is_peak], peaks[is_peak] = sums[is_peak], delay
    # The tail of a short link peaks among the lags that were tried.
    start, end = np.unravel_index(peaks.argmax(), peaks.shape)
    return (int(peaks.max()), starts[start][1], ends[end][1]) if peaks.max() > n_tried else None


def _whitened(scores: np.ndarray, age: np.ndarray) -> np.ndarray:
    """With a variance of 1, and 0 where the past is unknown."""
    order = int(np.clip(np.median(age) // 4, 1, _WHITENING_LAGS))
    rows, lagged = with_past(scores, age, order)
    whitened = np.zeros(len(scores))
    if len(rows) > _ROWS_PER_COLUMN * order:
        errors = residuals(lagged[:, 0], lagged[:, 1:])
        whitened[rows] = errors / (errors.std() + 1e-6)
    return whitened
