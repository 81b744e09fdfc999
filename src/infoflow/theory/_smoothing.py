"""The plug-in entropy of a smoothed sample: Goldfeld, Greenewald and Polyanskiy (2018).

Every bound is for points in the cube [−1, 1]^dim, as after tanh, plus N(0, sigma² I) noise.
"""

import math

from infoflow._errors import InputError, require_positive
from infoflow.theory._arguments import read_count
from infoflow.theory._bound import Bound
from infoflow.theory._logs import LN2, log_sum

_WIDEST = 1e50  # sigma's fourth power and its reciprocal must both fit in a float


def entropy_risk(n: float, *, dim: int, sigma: float) -> Bound:
    """The most, in nats, by which `smoothed_entropy` of n rows misses the population's, on average.

    This is equation 52 as its ε tends to 0, for rows in [−1, 1]^dim. It is proved for large n,
    and leaves out the Monte Carlo error.

    Returns:
        An upper `Bound`, in nats.

    References:
        Goldfeld, Greenewald and Polyanskiy (2018), Estimating differential entropy under Gaussian
        convolutions.

    Example:
        >>> entropy_risk(1e9, dim=3, sigma=1)
        Bound(0.003685)
        >>> entropy_risk(4096, dim=3, sigma=0.005)
        Bound(7.734e+07, vacuous)
    """
    n, dim, sigma = read_count("n", n, 2), read_count("dim", dim), _read_sigma(sigma)
    log_risk = log_sum(_log_risk_near_cube(n, dim, sigma), _log_risk_in_tails(n, dim, sigma))
    return Bound(log_risk, vacuous=log_risk >= _log_capacity(dim, sigma))


def information_risk(n: float, *, dim: int, sigma: float) -> Bound:
    """The most, in nats, by which sample propagation misses I(X;T), on average.

    It is for n inputs drawn from a population, n noisy passes of each, and a layer of `dim` units
    with outputs in [−1, 1].

    Returns:
        An upper `Bound`, in nats.

    References:
        Goldfeld et al. (2019), Estimating information flow in deep neural networks, ICML.

    Example:
        >>> information_risk(4096, dim=3, sigma=0.005).vacuous
        True
    """
    log_entropies = LN2 + entropy_risk(n, dim=dim, sigma=sigma).log_value
    log_capacity = _log_capacity(int(dim), float(sigma))
    log_risk = log_sum(log_entropies, log_capacity - LN2 - math.log(n) / 2)
    return Bound(log_risk, vacuous=log_risk >= log_capacity)


def monte_carlo_mse(n: float, *, dim: int, sigma: float, n_draws: int = 1) -> Bound:
    """The mean squared error, in nats², of plain Monte Carlo for the entropy of n centres.

    The centres lie in [−1, 1]^dim, and each gets `n_draws` draws. The constant is the proof's
    4 + sigma²; the theorem prints 2 + sigma².

    Returns:
        An upper `Bound`, in squared nats.

    References:
        Goldfeld, Greenewald and Polyanskiy (2018), Estimating differential entropy under Gaussian
        convolutions.

    Example:
        >>> monte_carlo_mse(1000, dim=1, sigma=1)
        Bound(0.01)
    """
    n_total = read_count("n", n) * read_count("n_draws", n_draws)
    dim, sigma = read_count("dim", dim), _read_sigma(sigma)
    log_error = math.log(2 * dim) + math.log1p(4 / sigma**2) - math.log(n_total)
    return Bound(log_error, vacuous=log_error >= 2 * _log_capacity(dim, sigma))


def worst_case_bias(n: float, *, dim: int, sigma: float, epsilon: float = 0.01) -> Bound:
    """Theorem 4: for some population, `smoothed_entropy` of n rows is at least this many nats low.

    It is the one lower bound here, so `samples_needed` gives a size that is necessary and may not
    be enough. Where the formula is not positive, the result is 0 and vacuous.

    Args:
        n, dim, sigma: The rows, their dimension and the noise's standard deviation.
        epsilon: The chance that noise hides which point of the proof's grid was drawn. Every value
            gives a valid bound.

    Returns:
        A lower `Bound`, in nats.

    References:
        Goldfeld, Greenewald and Polyanskiy (2018), Estimating differential entropy under Gaussian
        convolutions.

    Example:
        >>> worst_case_bias(4096, dim=10, sigma=0.1)
        Bound(2.502)
    """
    n, dim, sigma = read_count("n", n), read_count("dim", dim), _read_sigma(sigma)
    require_positive("epsilon", epsilon, below=1)
    log_points = dim * math.log(max(_grid_side(dim, sigma, epsilon), 1))
    binary_entropy = -epsilon * math.log(epsilon) - (1 - epsilon) * math.log1p(-epsilon)
    bias = (1 - epsilon) * log_points - math.log(n) - binary_entropy
    return Bound(math.log(bias), vacuous=False) if bias > 0 else Bound(-math.inf, vacuous=True)


def _grid_side(dim: int, sigma: float, epsilon: float) -> int:
    """The most points per axis that the noise confuses with a chance of at most `epsilon`."""
    from scipy.special import ndtri

    tail = -math.expm1(math.log1p(-epsilon) / dim) / 2
    return math.floor(1 / (sigma * -float(ndtri(tail))))


def _log_risk_near_cube(n: int, dim: int, sigma: float) -> float:
    log_side = math.log(2 / sigma + 2 * math.sqrt(2 * math.log(n)))  # r, in units of sigma
    log_factor = math.log(math.log(n) + dim * (log_side - math.log(math.pi) / 2))
    return log_factor + dim * (log_side / 2 - math.log(4 * math.pi) / 4) - LN2 - math.log(n) / 2


def _log_risk_in_tails(n: int, dim: int, sigma: float) -> float:
    variance = sigma**2
    c = math.log(2 * math.pi * variance) / 2 + 1 / variance  # per dimension
    bracket = c**2 + 2 * c * (1 + 1 / variance) + 8 * (1 / variance**2 + 2 / dim + 1)
    return LN2 + 2 * math.log(dim) + math.log(bracket) - math.log(n)


def _log_capacity(dim: int, sigma: float) -> float:
    """With no data, I(X;T) is known to lie from 0 to this capacity, (dim/2) ln(1 + 1/sigma²)."""
    return math.log(dim) + math.log(math.log1p(sigma**-2) / 2)


def _read_sigma(sigma: float) -> float:
    require_positive("sigma", sigma)
    if not 1 / _WIDEST <= float(sigma) <= _WIDEST:
        raise InputError(f"sigma must be from {1 / _WIDEST:g} to {_WIDEST:g}, not {sigma!r}")
    return float(sigma)
