"""Kinds of data that people bring: embeddings, classes, repeats, cycles, groups and counts."""

import math
from functools import partial

import numpy as np
from scipy.special import entr

from infoflow.datasets._pairs import normal
from infoflow.datasets._task import Generate, Task


def embedded(latent: np.ndarray, width: int, rng: np.random.Generator) -> np.ndarray:
    """The output of a random two-layer network, read with a little noise."""
    first = rng.normal(scale=0.7, size=(latent.shape[1], 32))
    second = rng.normal(scale=1.5 / math.sqrt(32), size=(32, width))
    outputs = np.tanh(np.tanh(latent @ first + rng.normal(scale=0.5, size=32)) @ second)
    return rng.normal(outputs, 0.01)


def _manifold(width: int, n: int, rng: np.random.Generator) -> Task:
    u, v, truth = normal((n, 2), 0.8, rng)
    return Task(embedded(u, width, rng), embedded(v, width, rng), None, truth)


def manifold_given(n: int, rng: np.random.Generator) -> Task:
    u, v, truth = normal((n, 2), 0.8, rng)
    z = rng.normal(size=(n, 2))
    return Task(embedded(u + z, 50, rng), embedded(v - z, 50, rng), z, truth)


def same_class(n: int, rng: np.random.Generator) -> Task:
    """Two embeddings that share one of ten well-separated classes, and nothing else."""
    centres = 1.5 * np.eye(10)[rng.integers(10, size=n)]
    x, y = (embedded(rng.normal(centres, 0.15), 64, rng) for _ in range(2))
    return Task(x, y, None, math.log(10))


def separated_classes(n: int, rng: np.random.Generator) -> Task:
    labels = rng.integers(2, size=n)
    return Task(rng.normal(100.0 * labels), labels, None, math.log(2))


def sign_of_x(n: int, rng: np.random.Generator) -> Task:
    x = rng.normal(size=n)
    return Task(x, x > 0, None, math.log(2))


def hundred_levels(n: int, rng: np.random.Generator) -> Task:
    """Half of the time y copies x, and otherwise it is drawn afresh."""
    x, fresh = rng.integers(100, size=(2, n)).astype(str)
    truth = math.log(100) - entr(0.505) - 99 * entr(0.005)
    y = np.where(rng.random(n) < 0.5, np.asarray(x), fresh)
    return Task(x, y, None, float(truth))


def turning_correlation(n: int, rng: np.random.Generator) -> Task:
    """The correlation is sin 3z, which averages to 0; −ln|cos 3z| averages to ln 2."""
    z, u, noise = rng.normal(size=(3, n))
    v = u * np.sin(3 * z) + noise * np.cos(3 * z)
    return Task(np.cos(z) + u / 10, np.exp(z) + v / 10, z, math.log(2))


def stacked_twice(n: int, rng: np.random.Generator) -> Task:
    x, y = rng.normal(size=(2, (n + 1) // 2))
    return Task(np.r_[x, x][:n], np.r_[y, y][:n], None, 0.0)


def common_cause(z: np.ndarray, mean: np.ndarray, rng: np.random.Generator) -> Task:
    return Task(rng.normal(mean), rng.normal(mean), z, 0.0)


def daily_cycle(n: int, rng: np.random.Generator) -> Task:
    days = 30 * rng.random(n)
    return common_cause(days, 2 * np.sin(math.tau * days), rng)


def cauchy_condition(n: int, rng: np.random.Generator) -> Task:
    z = rng.standard_cauchy(n)
    return common_cause(z, z, rng)


def matched_pairs(n: int, rng: np.random.Generator) -> Task:
    pairs = rng.permutation(n) // 2
    return common_cause(pairs.astype(str), rng.normal(scale=2, size=n)[pairs], rng)


def kinked_maximum(n: int, rng: np.random.Generator) -> Task:
    z = rng.normal(size=(n, 5))
    return common_cause(z, 4 * z.max(axis=1), rng)


def skewed_counts(n: int, rng: np.random.Generator) -> Task:
    z = rng.normal(size=n)
    x, y = rng.poisson(np.exp(1 + 1.5 * z), (2, n))
    return Task(x, y, z, 0.0)


def shared_shape(n: int, rng: np.random.Generator) -> Task:
    """Both sides have mean 0 and variance 1 everywhere, and Z sets their skew."""
    z = rng.normal(size=(n, 3))
    shapes = np.where((z[:, 0] > 0) == (z[:, 1] > 0), 0.5, 50.0)
    x, y = np.sign(z[:, 2]) * np.sqrt(shapes) * (rng.gamma(shapes, 1 / shapes, (2, n)) - 1)
    return Task(x, y, z, 0.0)


# Each with its usual number of rows.
AWKWARD: dict[str, tuple[Generate, int]] = {
    **{f"manifold_{width}": (partial(_manifold, width), 2000) for width in (5, 20, 200, 1000)},
    **{
        generate.__name__: (generate, n_rows)
        for generate, n_rows in (
            (manifold_given, 4000),
            (same_class, 900),
            (separated_classes, 1000),
            (sign_of_x, 100),
            (hundred_levels, 2000),
            (turning_correlation, 4000),
            (stacked_twice, 2000),
            (daily_cycle, 1000),
            (cauchy_condition, 1000),
            (matched_pairs, 200),
            (skewed_counts, 5000),
            (shared_shape, 3000),
            (kinked_maximum, 5000),
        )
    },
}
