"""Families that nothing is tuned on. Run them to report, never to choose a setting."""

import math

import numpy as np
from scipy.special import digamma, entr, expit, gammaln, i0, i1, ndtr, ndtri

from infoflow.datasets._awkward import common_cause
from infoflow.datasets._pairs import NORMAL_GRID, channel_information, normal
from infoflow.datasets._task import Generate, Task


def waiting_times(n: int, rng: np.random.Generator) -> Task:
    """The first and second arrivals of a Poisson process whose rate Z sets."""
    z = rng.normal(size=(n, 2))
    x, y = rng.exponential(size=(2, n)).cumsum(axis=0) * np.exp(z @ [0.5, -0.3])
    return Task(x, y, z, np.euler_gamma)


def gamma_rate(n: int, rng: np.random.Generator) -> Task:
    """y is exponential, with a rate x that is gamma with shape 2."""
    x = rng.gamma(2, size=n)
    return Task(x, rng.exponential(1 / x), None, float(digamma(3)) - math.log(2))


def phases(n: int, rng: np.random.Generator) -> Task:
    """Two angles, whose difference is von Mises about a mean that Z sets."""
    z, x = rng.normal(size=(n, 2)), math.tau * rng.random(n)
    y = (x + rng.vonmises(z[:, 0] / 2, 3)) % math.tau
    return Task(x, y, z, float(3 * i1(3) / i0(3) - np.log(i0(3))))


def four_doses(n: int, rng: np.random.Generator) -> Task:
    z, doses = rng.normal(size=(n, 4)), rng.integers(4, size=n)
    y = rng.normal(1.2 * doses + np.hypot(z[:, 0], z[:, 1]) + np.maximum(z[:, 2], 0))
    return Task(np.array(list("cadb"))[doses], y, z, channel_information(1.2 * np.arange(4)))


def logistic_label(n: int, rng: np.random.Generator) -> Task:
    x, z = rng.normal(size=(n, 8)), rng.normal(size=(n, 2))
    y = rng.random(n) < expit(x.sum(axis=1) / math.sqrt(2) + z[:, 0])
    chances = expit(2 * NORMAL_GRID[5::10] + NORMAL_GRID[5::10, None])
    without, informed = (np.mean(entr(p) + entr(1 - p)) for p in (chances.mean(axis=1), chances))
    return Task(x, y, z, float(without - informed))


def poisson_counts(n: int, rng: np.random.Generator) -> Task:
    x = rng.normal(size=n)
    rates, counts = np.exp(1 + 0.7 * NORMAL_GRID)[:, None], np.arange(120)
    masses = np.exp(counts * np.log(rates) - rates - gammaln(counts + 1))
    truth = entr(masses.mean(axis=0)).sum() - entr(masses).sum(axis=1).mean()
    return Task(x, rng.poisson(np.exp(1 + 0.7 * x)), None, float(truth))


def one_factor(n: int, rng: np.random.Generator) -> Task:
    """Twelve noisy readings of one factor, four each in X, Y and Z."""
    x, y, z = rng.normal(size=(n, 1)) + rng.normal(size=(3, n, 4))
    return Task(np.exp(x), y, z, math.log(9 * 9 / (5 * 13)) / 2)


def fading_link(n: int, rng: np.random.Generator) -> Task:
    z, (u, noise) = rng.normal(size=(n, 6)), rng.normal(size=(2, n))
    gains = 2 * expit(2 * (z[:, 0] + z[:, 1]) / math.sqrt(2))
    truth = np.log1p(4 * expit(2 * NORMAL_GRID) ** 2).mean() / 2
    return Task(u + z[:, 2] ** 2, gains * u + noise - z[:, 3], z, float(truth))


def product_of_two(n: int, rng: np.random.Generator) -> Task:
    x, grid = rng.normal(size=(n, 2)), NORMAL_GRID[10::20]
    truth = channel_information(1.5 * np.outer(grid, grid).ravel())
    return Task(x, rng.normal(1.5 * x.prod(axis=1)), None, truth)


def wrapped_quantiles(n: int, rng: np.random.Generator) -> Task:
    """Z turns each side's quantiles round a circle, which leaves its law as it was."""
    u, v, truth = normal((n, 1), 0.7, rng)
    z = rng.normal(size=(n, 2))
    x, y = (ndtri((ndtr(side) + 0.1 * ndtr(z[:, [0]])) % 1) for side in (u, v))
    return Task(x, y, z, truth)


def decision_tree(n: int, rng: np.random.Generator) -> Task:
    u, v, truth = normal((n, 1), 0.6, rng)
    z = rng.random((n, 6))
    leaves = np.where(z[:, 0] > 0.4, z[:, 1] > 0.7, 2 + (z[:, 2] > 0.5))
    means = rng.normal(scale=1.5, size=(2, 4, 1))
    return Task(u + means[0, leaves], v + means[1, leaves], z, truth)


def many_sites(n: int, rng: np.random.Generator) -> Task:
    u, v, truth = normal((n, 1), 0.5, rng)
    sites = rng.integers(150, size=n)
    levels = rng.normal(size=(150, 1))[sites]
    return Task(u + levels, v - 2 * levels, sites.astype(str), truth)


def faint_link(n: int, rng: np.random.Generator) -> Task:
    u, v, truth = normal((n, 2), 0.15, rng)
    z = rng.laplace(size=(n, 8))
    return Task(u + np.log1p(z[:, :2] ** 2), np.cbrt(v + z[:, 1:3]), z, truth)


def hills_null(n: int, rng: np.random.Generator) -> Task:
    z, peaks = rng.random((n, 2)), rng.random((12, 1, 2))
    return common_cause(z, 2 * np.exp(-40 * np.square(z - peaks).sum(axis=2)).sum(axis=0), rng)


def sawtooth_null(n: int, rng: np.random.Generator) -> Task:
    z = rng.random((n, 3))
    return common_cause(z, 3 * (8 * z[:, 0] % 1) + z[:, 1], rng)


def ratio_null(n: int, rng: np.random.Generator) -> Task:
    z = rng.gamma(3, size=(n, 3))
    x, y = rng.gamma(4, z[:, 0] * z[:, 1] / (1 + z[:, 2]), (2, n))
    return Task(x, y, z, 0.0)


FINAL: dict[str, Generate] = {
    generate.__name__: generate
    for generate in (
        waiting_times, gamma_rate, phases, four_doses, logistic_label, poisson_counts, one_factor,
        fading_link, product_of_two, wrapped_quantiles, decision_tree, many_sites, faint_link,
        hills_null, sawtooth_null, ratio_null,
    )
}  # fmt: skip
