"""P-values as logarithms, so that strong evidence keeps its order."""

import math

import numpy as np
from scipy.special import gammaincc, gammaln, logsumexp, ndtri_exp

# A p-value near 1 would otherwise cancel the evidence of all the others.
_LOG_LARGEST_COMBINED = math.log(0.9)
_LOG_SMALL = -20.0


def log_tail(excess: float, variance: float, skewness: float) -> float:
    """The upper tail of the shifted gamma law with mean zero and these moments."""
    shape = 4 / max(skewness, 1e-3) ** 2
    point = max(shape + excess * math.sqrt(shape / variance), 0.0)
    tail = gammaincc(shape, point)
    if tail > 1e-300:
        return math.log(tail)
    return float(shape * math.log(point) - point - gammaln(shape) - math.log(point - shape + 1))


def combine(log_pvalues: np.ndarray, weights: np.ndarray) -> float:
    """The Cauchy rule of Liu and Xie (2020), which allows the tests to depend on each other."""
    weights = weights / weights.sum()
    if len(weights) == 1:
        return float(log_pvalues[0])
    if log_pvalues.min() < _LOG_SMALL:
        return min(-float(logsumexp(-log_pvalues, b=weights)), 0.0)
    pvalues = np.exp(np.minimum(log_pvalues, _LOG_LARGEST_COMBINED))
    return math.log(math.atan2(1, weights @ (1 / np.tan(np.pi * pvalues))) / math.pi)


def equivalent_information(log_pvalue: float, n_rows: int) -> float:
    """The information of a weakly correlated normal pair that has this p-value."""
    return float(ndtri_exp(log_pvalue - math.log(2)) ** 2 / (2 * n_rows))
