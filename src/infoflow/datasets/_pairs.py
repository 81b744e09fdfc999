"""Dependent pairs of vectors with a known mutual information. `strength` lies in [0, 1)."""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import digamma, entr, gammaln, ndtr, ndtri

Pair = tuple[np.ndarray, np.ndarray, float]
Shape = tuple[int, int]
Family = Callable[[Shape, float, np.random.Generator], Pair]

# Equally likely values of a standard normal, for averaging over one.
NORMAL_GRID = ndtri((np.arange(2000) + 0.5) / 2000)


def normal(shape: Shape, strength: float, rng: np.random.Generator) -> Pair:
    u, noise = rng.normal(size=(2, *shape))
    left = 1 - strength**2
    return u, strength * u + math.sqrt(left) * noise, -shape[1] * math.log(left) / 2


def mixed(shape: Shape, strength: float, rng: np.random.Generator) -> Pair:
    """Every column of one side is related to every column of the other."""
    u, v, truth = normal(shape, strength, rng)
    first, second = (np.linalg.qr(rng.normal(size=(shape[1], shape[1]))).Q for _ in range(2))
    return u @ first, v @ second, truth


def heavy_tails(shape: Shape, strength: float, rng: np.random.Generator) -> Pair:
    """Student's t with 2 degrees of freedom. The shared scale carries information too."""
    u, v, truth = normal(shape, strength, rng)
    scale = np.sqrt(2 / rng.chisquare(2, (shape[0], 1)))

    def excess(half: float) -> float:
        return float(gammaln(half) - half * digamma(half))

    truth += excess(1) + excess(1 + shape[1]) - 2 * excess(1 + shape[1] / 2)
    return scale * u, scale * v, truth


def warped(shape: Shape, strength: float, rng: np.random.Generator) -> Pair:
    u, v, truth = normal(shape, strength, rng)
    return u + 0.3 * np.sin(3 * u), np.sinh(1.5 * v), truth


def spiral(shape: Shape, strength: float, rng: np.random.Generator) -> Pair:
    """Each side's first two columns turn by an angle that grows with the row's length."""
    u, v, truth = normal(shape, strength, rng)
    for side, speed in ((u, 1), (v, -1)):
        angle = speed * np.square(side).mean(axis=1)
        turned = (side[:, 0] + 1j * side[:, 1]) * np.exp(1j * angle)
        side[:, 0], side[:, 1] = turned.real, turned.imag
    return u, v, truth


def curve(shape: Shape, strength: float, rng: np.random.Generator) -> Pair:
    """Each column of x becomes two that lie on a rolled-up line, so x has no density."""
    u, v, truth = normal(shape, strength, rng)
    angle = 1.5 * np.pi * (1 + 2 * ndtr(u))
    return np.c_[angle * np.cos(angle), angle * np.sin(angle)] / 7, v, truth


def modes(shape: Shape, strength: float, rng: np.random.Generator) -> Pair:
    """Both sides jump at random among eight clusters, and are related only within them."""
    u, v, truth = normal(shape, strength, rng)
    # 12 standard deviations apart, the clusters overlap by less than 1e-8.
    jumps = rng.integers(8, size=(2, *shape))
    return u / 4 + 3 * jumps[0], v / 4 + 3 * jumps[1], truth


def wave(shape: Shape, strength: float, rng: np.random.Generator) -> Pair:
    u, noise = rng.normal(size=(2, *shape))
    gain = strength * math.sqrt(2 / (1 - strength**2))
    truth = shape[1] * channel_information(gain * np.sin(4 * NORMAL_GRID))
    return u, gain * np.sin(4 * u) + noise, truth


def spread(shape: Shape, strength: float, rng: np.random.Generator) -> Pair:
    """x sets the size of y and nothing else."""
    u, noise = rng.normal(size=(2, *shape))
    steps = np.linspace(-10, 10, 2001)
    grid = np.sinh(steps) / 50
    entropies = _mixture_entropy(grid, 0.0, np.exp(strength * NORMAL_GRID))
    entropy = entropies @ (np.cosh(steps) / 50 * np.gradient(steps))
    truth = shape[1] * (entropy - math.log(2 * math.pi * math.e) / 2)
    return u, np.exp(strength * u) * noise, float(truth)


def channel_information(symbols: np.ndarray) -> float:
    """I(S; S + standard normal noise) for equally likely symbols, by quadrature."""
    grid = np.arange(symbols.min() - 8, symbols.max() + 8, 0.1)
    entropy = 0.1 * _mixture_entropy(grid, symbols, 1.0).sum()
    return float(entropy) - math.log(2 * math.pi * math.e) / 2


def _mixture_entropy(
    grid: np.ndarray, means: np.ndarray | float, scales: np.ndarray | float
) -> np.ndarray:
    """−p ln p on the grid, for an even mixture of normals."""
    densities = np.exp(-(((grid[:, None] - means) / scales) ** 2) / 2) / scales
    return entr(densities.mean(axis=1) / math.sqrt(2 * math.pi))


FAMILIES: dict[str, Family] = {
    family.__name__: family
    for family in (normal, mixed, heavy_tails, warped, spiral, curve, modes, wave, spread)
}
