"""Dependence between rows that are close in order. Arrays hold one series per row."""

import numpy as np
from scipy import fft

from infoflow._models.least_squares import eigh

_MOST_LAGS = 5000


def by_slowness(series: np.ndarray) -> np.ndarray:
    """Rotate uncorrelated series so that they are uncorrelated one row apart as well."""
    lagged = series[:, 1:] @ series[:, :-1].T
    return eigh(lagged + lagged.T)[1].T.astype(series.dtype) @ series


def autocorrelations(series: np.ndarray) -> np.ndarray:
    """At lags 1 to n / 5, about zero and not about the mean."""
    n_rows = series.shape[1]
    n_lags = min(n_rows // 5, _MOST_LAGS)
    size = fft.next_fast_len(n_rows + n_lags, real=True)
    sums = fft.irfft(np.abs(fft.rfft(series, size)) ** 2, size)
    unbiased = n_rows / (n_rows - np.arange(1, n_lags + 1, dtype=series.dtype))
    return sums[:, 1 : n_lags + 1] / sums[:, :1] * unbiased


def variance_inflation(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Bartlett's (1935) factor on the variance of a sum of products, for each pair of series."""
    return np.maximum(1 + 2 * autocorrelations(first) @ autocorrelations(second).T, 1.0)
