"""Isolated k-NN: assumption 1 and theorem 1 of Molavipour et al."""

import math
from dataclasses import dataclass
from typing import Self

from infoflow._errors import InputError, require_positive
from infoflow.theory._arguments import read_count, read_range
from infoflow.theory._bound import Bound
from infoflow.theory._logs import exp_or_inf, log_hoeffding, log_sum

_FLOAT_BITS = 52


def neighbour_schedule(n: float, *, epsilon0: float = 0.25) -> tuple[int, int]:
    """The `(k, m)` for `isolated_knn` under which the guarantees converge.

    Both are n^(1/2 + epsilon0), rounded, and at most n / 2. The product batch then has
    n^(1 + 2 epsilon0) rows, far more than the estimators use.

    Returns:
        The neighbours for each isolated row, and the number of isolated rows.

    References:
        Molavipour, Bassi and Skoglund (2020), Neural estimators for conditional mutual information
        using nearest neighbors sampling, arXiv 2006.07225.

    Example:
        >>> neighbour_schedule(10_000)
        (1000, 1000)
    """
    n = read_count("n", n, 2)
    require_positive("epsilon0", epsilon0, below=0.5)
    bits = (0.5 + float(epsilon0)) * math.log2(n)
    shift = max(0, int(bits) - _FLOAT_BITS)  # n may be too large for a float
    k = min(round(2 ** (bits - shift)) << shift, n // 2)
    return k, k


def resampling_failure(
    n: float,
    *,
    error: float,
    g_range: tuple[float, float],
    dim: int,
    k: int | None = None,
    m: int | None = None,
) -> Bound:
    """Theorem 1: the chance that a mean over an isolated k-NN batch is off by `error` or more.

    This is δ₁ at ε = error / 3, for the mean of a function g(x, y, z) against its expectation
    under p(x|z) p(y, z). It holds only once n passes a threshold that depends on the
    distribution and that the theorem does not give.

    Args:
        n: Rows in the data.
        error: The deviation, in the units of g.
        g_range: The least and the greatest value of g.
        dim: The dimension of z.
        k: Neighbours per isolated row; by default from `neighbour_schedule`.
        m: Isolated rows, from k to n − k; by default k.

    Returns:
        A `Bound` on a probability.

    References:
        Molavipour, Bassi and Skoglund (2020), Neural estimators for conditional mutual information
        using nearest neighbors sampling, arXiv 2006.07225.

    Example:
        >>> resampling_failure(1e8, error=0.06, g_range=(0, 1), dim=1)
        Bound(0.00129)
    """
    require_positive("error", error)
    low, high = read_range("g_range", g_range)
    batch = ProductBatch.of(n, k, m, dim)
    log_epsilon = math.log(error) - math.log(3)
    log_delta = batch.log_delta1(log_epsilon, math.log(high - low), math.log(max(-low, high)))
    return Bound(log_delta, vacuous=log_delta >= 0 or error > high - low)


@dataclass(frozen=True)
class ProductBatch:
    """The sizes that δ₁ depends on."""

    n: int
    k: int
    m: int
    dim: int

    @classmethod
    def of(cls, n: float, k: int | None, m: int | None, dim: int) -> Self:
        n = read_count("n", n, 2)
        k = neighbour_schedule(n)[0] if k is None else read_count("k", k)
        m = k if m is None else read_count("m", m)
        if not k <= m <= n - k:
            raise InputError(f"the bound assumes k ≤ m ≤ n − k, and here k={k}, m={m}, n={n}")
        return cls(n, k, m, read_count("dim", dim))

    def log_delta1(self, log_epsilon: float, log_width: float, log_largest: float) -> float:
        """The width is table I's c, and the largest magnitude its M."""
        log_pairs, log_rest = 2 * math.log(self.k), math.log(self.n - self.m)
        log_scale = log_largest + log_cone_count(self.dim)
        return log_sum(
            log_hoeffding(log_pairs - math.log(self.n), log_epsilon, log_width),
            log_hoeffding(log_pairs - log_rest, log_epsilon, log_width),
            -exp_or_inf(log_rest + 2 * (log_epsilon - log_scale) - math.log(8)),
        )


def log_cone_count(dim: int) -> float:
    """ln γ_d, the cones of angle π/6 that cover the space: exact to d = 2, then an upper bound.

    A maximal set of axes more than π/6 apart covers every direction. Balls of radius sin(π/12)
    about their unit vectors are disjoint and lie in one shell, whose volume limits their number.
    """
    if dim <= 2:
        return math.log(2 if dim == 1 else 6)
    radius = math.sin(math.pi / 12)
    return dim * math.log1p(1 / radius) + math.log1p(-(((1 - radius) / (1 + radius)) ** dim))
