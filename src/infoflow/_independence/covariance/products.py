"""Whether the products of two sets of uncorrelated unit features have mean zero."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr

from infoflow._independence.serial import by_slowness, variance_inflation
from infoflow._independence.tails import log_tail
from infoflow._models.misfit import shared_misfit
from infoflow._models.terms import row_products

_MOMENT_CELLS = 2e6
_MOST_DIRECT = 256
_GRAM_ROWS = 600


@dataclass(frozen=True)
class Null:
    """What the rows are like under independence.

    Attributes:
        dof: The number of rows less the number of regressors.
        group_starts: The first row of each group, where only groups are independent.
        probe: Functions of the conditions that reveal misfit; see `shared_misfit`.
    """

    dof: float
    serial: bool
    group_starts: np.ndarray | None = None
    probe: np.ndarray | None = None

    def misfit(self, x: np.ndarray, y: np.ndarray) -> float:
        return 0.0 if self.probe is None else shared_misfit(x, y, self.probe, self.dof)


def log_pvalue(x: np.ndarray, y: np.ndarray, null: Null) -> float:
    """The sum of squared covariances, against a gamma law with three of its moments.

    The moments come from the rows, since the spread of both sides may vary with Z. They are never
    taken below those of independent features: rare values that happen not to meet would make
    them far too small. Whatever misfit may account for is taken off first.
    """
    n_rows, n_products = x.shape[1], len(x) * len(y)
    if null.serial:
        x, y = by_slowness(x), by_slowness(y)
    squares = np.square(max(1 - null.misfit(x, y), 0) * (x @ y.T)) * null.dof / n_rows**2
    if null.serial:
        squares /= variance_inflation(x, y)
    if null.group_starts is None:
        mean = float(np.square(x).sum(axis=0) @ np.square(y).sum(axis=0)) / n_rows
        second, third = _eigenvalue_sums(x, y) if n_products > 1 else (mean**2, mean**3)
    else:
        terms = _group_sums(x, y, null.group_starts) / math.sqrt(n_rows)
        mean = float(np.vdot(terms, terms))
        second, third = _traces(terms) if n_products > 1 else (mean**2, mean**3)
    mean = max(mean, n_products)
    second = max(second, mean**2 / n_products)
    third = max(third, second**2 / mean)
    return log_tail(float(squares.sum()) - mean, 2 * second, math.sqrt(8) * third / second**1.5)


def strongest_log_pvalue(x: np.ndarray, y: np.ndarray, null: Null) -> float:
    """The largest single covariance, with Bonferroni's correction."""
    n_rows = x.shape[1]
    if null.group_starts is None:
        variances = np.square(x) @ np.square(y).T
    else:
        variances = np.square(_group_sums(x, y, null.group_starts)).sum(axis=1).reshape(len(x), -1)
    variances = np.maximum(variances, n_rows) * n_rows / null.dof
    if null.serial:
        variances *= variance_inflation(x, y)
    scores = np.abs(x @ y.T) / np.sqrt(variances)
    first, second = np.unravel_index(scores.argmax(), scores.shape)
    score = scores.max() * max(1 - null.misfit(x[first, None], y[second, None]), 0)
    return min(float(log_ndtr(-score)) + math.log(2 * variances.size), math.log(0.5))


def _group_sums(x: np.ndarray, y: np.ndarray, starts: np.ndarray) -> np.ndarray:
    return np.vstack([np.add.reduceat(row * y, starts, axis=1) for row in x])


def _eigenvalue_sums(x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """Unbiased traces of the square and the cube of the products' covariance matrix."""
    n_products = len(x) * len(y)
    most_rows = _MOMENT_CELLS / n_products if n_products <= _MOST_DIRECT else _GRAM_ROWS
    rows = slice(None, None, math.ceil(x.shape[1] / most_rows))
    x, y = x[:, rows].astype(np.float32), y[:, rows].astype(np.float32)
    n_rows = x.shape[1]
    if n_products > _MOST_DIRECT:
        return _off_diagonal_traces((x.T @ x) * (y.T @ y) / n_rows)
    return _traces(row_products(x, y / math.sqrt(n_rows)))


def _traces(terms: np.ndarray) -> tuple[float, float]:
    """The same from the products themselves, with a column for each independent unit."""
    if len(terms) > terms.shape[1]:
        return _off_diagonal_traces(terms.T @ terms)
    covariance, sizes = terms @ terms.T, np.square(terms).sum(axis=0)
    second = np.vdot(covariance, covariance) - sizes @ sizes
    overlaps = ((covariance @ terms) * terms).sum(axis=0)
    third = np.vdot(covariance @ covariance, covariance) - sizes @ (3 * overlaps - 2 * sizes**2)
    return float(second), float(third)


def _off_diagonal_traces(gram: np.ndarray) -> tuple[float, float]:
    np.fill_diagonal(gram, 0)
    return float(np.vdot(gram, gram)), float(np.vdot(gram @ gram, gram))
