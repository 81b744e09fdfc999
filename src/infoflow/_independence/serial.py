"""Dependence between rows that are close in order. Arrays hold one series per row."""

import math

import numpy as np
from scipy import fft

from infoflow._inputs import Sample

_NEAR_LAGS = (1, 2, 3)
_FEWEST_ROWS = 20
_MOST_LAGS = 5000


def is_serial(sample: Sample, x: np.ndarray, y: np.ndarray) -> bool:
    """Whether what the conditions leave of x, and of y, both depend on neighbouring rows.

    Where either side has independent rows, a test that ignores the order is already right.
    """
    if sample.is_serial_known:
        return sample.serial
    if sample.n_rows < _FEWEST_ROWS:
        return False
    # A sorted side always looks like a series, so the other must be one beyond doubt.
    is_sorted = any(_is_sorted(column.values) for column in sample.x + sample.y)
    threshold = 5.0 if is_sorted and not sample.serial else 2.5
    return all(_autocorrelation(side, sample.serial) > threshold for side in (x, y))


def _is_sorted(values: np.ndarray) -> bool:
    steps = np.diff(values)
    return bool((steps >= 0).all() or (steps <= 0).all())


def _autocorrelation(series: np.ndarray, in_time_order: bool) -> float:
    """How much more alike near rows are than rows further apart, in standard errors.

    Sorting a table makes rows √n apart nearly as alike as adjacent ones; time does not.
    """
    n_rows = series.shape[1]

    def contrast(lags: tuple[int, ...]) -> np.ndarray:
        return np.array([np.mean((series[:, k:] - series[:, :-k]) ** 2, axis=1) for k in lags])

    reach = max(math.isqrt(n_rows), 8)
    far = contrast(tuple(reach - step for step in range(5))).mean(axis=0)
    if in_time_order:
        far = 2 * series.var(axis=1)
    gaps = np.abs(contrast(_NEAR_LAGS) - far) / (far + 1e-300)
    return float(gaps.max(initial=0)) * math.sqrt(n_rows) - math.log(max(len(series), 1)) / 3


def by_slowness(series: np.ndarray) -> np.ndarray:
    """Rotate uncorrelated series so that they are uncorrelated one row apart as well."""
    lagged = series[:, 1:] @ series[:, :-1].T
    return np.linalg.eigh(lagged + lagged.T)[1].T @ series


def autocorrelations(series: np.ndarray) -> np.ndarray:
    """At lags 1 to n / 5, about zero and not about the mean."""
    n_rows = series.shape[1]
    n_lags = min(n_rows // 5, _MOST_LAGS)
    size = fft.next_fast_len(n_rows + n_lags, real=True)
    sums = fft.irfft(np.abs(fft.rfft(series, size)) ** 2, size)
    unbiased = n_rows / (n_rows - np.arange(1, n_lags + 1))
    return sums[:, 1 : n_lags + 1] / sums[:, :1] * unbiased


def variance_inflation(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Bartlett's (1935) factor on the variance of a sum of products, for each pair of series."""
    return np.maximum(1 + 2 * autocorrelations(first) @ autocorrelations(second).T, 1.0)
