"""Links that act after more steps than `lags="auto"` fits, found by cross-correlation.

Both series are first whitened by their own past, or autocorrelation would smear the peak.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from infoflow._series.autoregression import MOST_ROWS, residuals, scores_with_gaps, with_past
from infoflow._series.recording import Recording

_LONGEST_DELAY = 100
_WHITENING_LAGS = 12
_ROWS_PER_COLUMN = 10
_FALSE_ALARMS = 0.001  # over all pairs and delays
_LEAST_CORRELATION = 0.14  # worth 0.01 nats


def longest_delay_searched(age: np.ndarray) -> int:
    """A delay must leave at least half of the rows with a past."""
    return int(min(_LONGEST_DELAY, np.median(age), len(age) // _ROWS_PER_COLUMN))


def long_delays(recording: Recording, targets: Sequence[str], n_tried: int) -> list[int]:
    """The delays beyond `n_tried` at which one series follows another, the strongest first."""
    age = recording.age[:MOST_ROWS]
    delays = np.arange(max(n_tried - 1, 1), longest_delay_searched(recording.age) + 1)
    scored = [
        (key, scores[:MOST_ROWS])
        for key, variable in recording.series.items()
        for column in variable
        if (scores := scores_with_gaps(column)) is not None
    ]
    ends = [entry for entry in scored if entry[0] in targets]
    if not ends or not np.any(delays > n_tried):
        return []
    # A source's size as well as its value, for a link that is not monotone.
    starts = scored + [(key, np.abs(scores)) for key, scores in scored]
    sources, outputs = (
        np.column_stack([_whitened(scores, age) for _, scores in side]) for side in (starts, ends)
    )
    cutoff = -ndtri(_FALSE_ALARMS / (2 * len(delays) * len(starts) * len(ends)))
    is_link = np.array([[start[0] != end[0] for end in ends] for start in starts])
    strengths = np.zeros((len(delays), *is_link.shape), dtype=np.float32)
    for place, delay in enumerate(delays):
        rows = np.flatnonzero(age >= delay)
        past, present = sources[rows - delay], outputs[rows]
        sums = np.abs(past.T @ present)
        least = np.maximum(cutoff * np.sqrt(past.T**2 @ present**2), _LEAST_CORRELATION * len(rows))
        strengths[place] = sums * (is_link & (sums > least))
    # The tail of a short link peaks among the lags that were tried.
    is_long = delays[strengths.argmax(axis=0)] > n_tried
    best = strengths[:, is_long].max(axis=1, initial=0) * (delays > n_tried)
    return delays[np.argsort(-best)[: np.count_nonzero(best)]].tolist()


def _whitened(scores: np.ndarray, age: np.ndarray) -> np.ndarray:
    """With a variance of 1, and 0 where the past is unknown."""
    order = int(np.clip(np.median(age) // 4, 1, _WHITENING_LAGS))
    rows, lagged = with_past(scores, age, order)
    whitened = np.zeros(len(scores))
    if len(rows) > _ROWS_PER_COLUMN * order:
        errors = residuals(lagged[:, 0], lagged[:, 1:])
        whitened[rows] = errors / (errors.std() + 1e-6)
    return whitened
