"""Sixteen tasks of up to 75 columns: chains, curved confounding, folds, swirls and true zeros."""

import math
from functools import partial

import numpy as np
from scipy.special import digamma, gammaln

from infoflow.datasets._chain import gaussian_chain
from infoflow.datasets._pairs import NORMAL_GRID, channel_information, normal
from infoflow.datasets._task import Generate, Task


def _chain(dim: int, sigma_y: float, n: int, rng: np.random.Generator) -> Task:
    return gaussian_chain(n, dim=dim, sigma_y=sigma_y, rng=rng)


def chain_null(n: int, rng: np.random.Generator) -> Task:
    return gaussian_chain(n, dim=3, quantity="x;z|y", rng=rng)


def _sine_and_product(z: np.ndarray) -> np.ndarray:
    return (np.sin(2 * z[:, 0]) + z[:, 1] * z[:, 2])[:, None]


def _bent(n_conditions: int, strength: float, n: int, rng: np.random.Generator) -> Task:
    u, v, truth = normal((n, 1), strength, rng)
    z = rng.normal(size=(n, n_conditions))
    shared = _sine_and_product(z)
    return Task(shared + u / 2, shared + np.abs(z[:, [3]]) - v / 2, z, truth)


def spread_null(n: int, rng: np.random.Generator) -> Task:
    z = rng.normal(size=(n, 5))
    x, y = np.exp(z[:, [0]]) * rng.normal(size=(2, n, 2))
    return Task(x, y, z, 0.0)


def sign_flip(n: int, rng: np.random.Generator) -> Task:
    u, v, truth = normal((n, 1), 0.8, rng)
    z = rng.normal(size=(n, 5))
    return Task(z[:, [1]] + u, z[:, [1]] + np.where(z[:, [0]] > 0, v, -v), z, truth)


def _turned(points: np.ndarray, angles: np.ndarray) -> np.ndarray:
    plane = (points @ [1, 1j]) * np.exp(1j * angles)
    return np.column_stack([plane.real, plane.imag])


def rotation(n: int, rng: np.random.Generator) -> Task:
    u, v, truth = normal((n, 2), 0.9, rng)
    z = rng.normal(size=(n, 3))
    return Task(_turned(u, 1.5 * z[:, 0]), v, z, truth)


def swirl(n: int, rng: np.random.Generator) -> Task:
    u, v, truth = normal((n, 2), 0.9, rng)
    z = rng.normal(size=(n, 3))
    return Task(z[:, :2] + _turned(u, np.square(u).mean(axis=1)), z[:, 1:] + v, z, truth)


def post_nonlinear(n: int, rng: np.random.Generator) -> Task:
    u, v, truth = normal((n, 3), 0.9, rng)
    z = rng.normal(size=(n, 10))
    sums = z @ rng.normal(scale=1 / 3, size=(10, 3))
    return Task((sums + u) ** 3, np.exp(np.tanh(2 * sums) + v), z, truth)


def folded(n: int, rng: np.random.Generator) -> Task:
    u, noise = rng.normal(size=(2, n))
    z = rng.normal(size=(n, 5))
    truth = channel_information(np.abs(NORMAL_GRID) / 0.2)
    return Task(z[:, 0] + u, z[:, 1] + np.abs(u) + 0.2 * noise, z, truth)


def student(n: int, rng: np.random.Generator) -> Task:
    """Student's t with 3 degrees of freedom, in two columns each of X, Y and Z."""
    u, v, truth = normal((n, 2), 0.7, rng)
    scale = np.sqrt(3 / rng.chisquare(3, (n, 1)))
    halves = (3 + np.array([2, 4, 6])) / 2
    truth += float((gammaln(halves) - halves * digamma(halves)) @ [1, -2, 1])
    return Task(scale * u, scale * v, scale * rng.normal(size=(n, 2)), truth)


def uniform(n: int, rng: np.random.Generator) -> Task:
    u, noise = rng.random((2, n))
    z = rng.normal(size=(n, 3))
    return Task(z[:, 0] + u, np.sin(z[:, 1]) + u + noise / 5, z, math.log(5) + 0.1)


def binary(n: int, rng: np.random.Generator) -> Task:
    z = rng.normal(size=(n, 5))
    x = (z[:, [0]] > 0) ^ (rng.random((n, 1)) < 0.2)
    y = _sine_and_product(z) + 2 * x + rng.normal(size=(n, 1))
    return Task(x, y, z, channel_information(np.array([0, 0, 0, 0, 2.0])))


SIXTEEN: dict[str, Generate] = {
    "chain_d5": partial(_chain, 5, 1.0),
    "chain_d25": partial(_chain, 25, 3.0),
    "chain_null": chain_null,
    "bent": partial(_bent, 5, 0.8),
    "bent_null": partial(_bent, 5, 0.0),
    "bent_wide": partial(_bent, 50, 0.8),
    "bent_wide_null": partial(_bent, 50, 0.0),
    "spread_null": spread_null,
    "sign_flip": sign_flip,
    "rotation": rotation,
    "post_nonlinear": post_nonlinear,
    "folded": folded,
    "student": student,
    "uniform": uniform,
    "swirl": swirl,
    "binary": binary,
}
