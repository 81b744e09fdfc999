"""Whether the products of two sets of uncorrelated unit features have mean zero."""

import math

import numpy as np
from scipy.special import log_ndtr

from infoflow._independence.serial import by_slowness, variance_inflation
from infoflow._independence.tails import log_tail
from infoflow._models.terms import row_products

_MOMENT_CELLS = 2e6
_MOST_DIRECT = 256
_GRAM_ROWS = 600


def log_pvalue(x: np.ndarray, y: np.ndarray, freedom: float, serial: bool) -> float:
    """The sum of squared covariances, against a gamma law with three of its moments.

    The moments come from the rows, since the spread of both sides may vary with Z. They are never
    taken below those of independent features: rare values that happen not to meet would make
    them far too small.
    """
    n_rows, n_products = x.shape[1], len(x) * len(y)
    if serial:
        x, y = by_slowness(x), by_slowness(y)
    squares = np.square(x @ y.T) * freedom / n_rows**2
    if serial:
        squares /= variance_inflation(x, y)
    mean = float(np.square(x).sum(axis=0) @ np.square(y).sum(axis=0)) / n_rows
    second, third = _eigenvalue_sums(x, y) if n_products > 1 else (mean**2, mean**3)
    mean = max(mean, n_products)
    second = max(second, mean**2 / n_products)
    third = max(third, second**2 / mean)
    return log_tail(float(squares.sum()) - mean, 2 * second, math.sqrt(8) * third / second**1.5)


def strongest_log_pvalue(x: np.ndarray, y: np.ndarray, freedom: float, serial: bool) -> float:
    """The largest single covariance, with Bonferroni's correction."""
    n_rows = x.shape[1]
    variances = np.maximum(np.square(x) @ np.square(y).T, n_rows) * n_rows / freedom
    if serial:
        variances *= variance_inflation(x, y)
    score = np.max(np.abs(x @ y.T) / np.sqrt(variances))
    return min(float(log_ndtr(-score)) + math.log(2 * variances.size), math.log(0.5))


def _eigenvalue_sums(x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """Unbiased traces of the square and the cube of the products' covariance matrix."""
    n_products = len(x) * len(y)
    most_rows = _MOMENT_CELLS / n_products if n_products <= _MOST_DIRECT else _GRAM_ROWS
    rows = slice(None, None, math.ceil(x.shape[1] / most_rows))
    x, y = x[:, rows].astype(np.float32), y[:, rows].astype(np.float32)
    n_rows = x.shape[1]
    if n_products > _MOST_DIRECT:
        gram = (x.T @ x) * (y.T @ y) / n_rows
        np.fill_diagonal(gram, 0)
        return float(np.vdot(gram, gram)), float(np.vdot(gram @ gram, gram))
    terms = row_products(x, y / math.sqrt(n_rows))
    covariance, sizes = terms @ terms.T, np.square(terms).sum(axis=0)
    second = np.vdot(covariance, covariance) - sizes @ sizes
    overlaps = ((covariance @ terms) * terms).sum(axis=0)
    third = np.vdot(covariance @ covariance, covariance) - sizes @ (3 * overlaps - 2 * sizes**2)
    return float(second), float(third)
