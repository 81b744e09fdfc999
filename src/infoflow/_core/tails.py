"""P-values as logarithms, so that strong evidence keeps its order."""

import math
from collections.abc import Sequence

from scipy.special import gammaincc, gammaln, ndtri_exp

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


def combine(log_pvalues: Sequence[float], weights: Sequence[float]) -> float:
    """The Cauchy rule of Liu and Xie (2020), which allows the tests to depend on each other."""
    least, tests = min(log_pvalues), list(zip(log_pvalues, weights, strict=True))
    if len(tests) == 1:
        return least
    if least < _LOG_SMALL:  # where the rule is a harmonic mean
        mean = sum(weight * math.exp(least - own) for own, weight in tests) / sum(weights)
        return min(least - math.log(mean), 0.0)
    angles = (
        (math.pi * math.exp(min(own, _LOG_LARGEST_COMBINED)), weight) for own, weight in tests
    )
    mean = sum(weight / math.tan(angle) for angle, weight in angles) / sum(weights)
    return math.log(math.atan2(1, mean) / math.pi)


def equivalent_information(log_pvalue: float, n_rows: int) -> float:
    """The information of a weakly correlated normal pair that has this p-value."""
    return float(ndtri_exp(log_pvalue - math.log(2)) ** 2 / (2 * n_rows))
