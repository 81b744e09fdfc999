"""Functions of one feature, or of a few, to regress on."""

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata


def uniform_ranks(values: np.ndarray) -> np.ndarray:
    """Between 0 and 1, along the last axis. Equal values share their middle rank."""
    return (rankdata(values, axis=-1) - 0.5) / values.shape[-1]


def rank_scores(values: np.ndarray) -> np.ndarray:
    return ndtri(uniform_ranks(values))


def bumps(values: np.ndarray, count: int) -> np.ndarray:
    """Overlapping normal curves over nearly the whole range, further apart in long tails."""
    places = (len(values) - 1) * np.array([0.0025, 0.1, 0.5, 0.9, 0.9975])
    marks = np.sort(values)[places.round().astype(int)]
    width = marks[3] - marks[1] + 1e-3 * np.ptp(marks) + 1e-12
    values, (low, *_, high) = (np.arcsinh((it - marks[2]) / width) for it in (values, marks))
    centres, step = np.linspace(low, high, count, retstep=True)
    offsets = (values - centres[:, None]) / (step + 1e-12)
    return np.exp(-0.5 * np.minimum(offsets**2, 60))


def curve(values: np.ndarray, n_bumps: int) -> np.ndarray:
    return np.vstack([values, values**2, *([bumps(values, n_bumps)] if n_bumps else [])])


def waves(ranks: np.ndarray, count: int) -> np.ndarray:
    """The first cosines of the ranks: bounded, and uncorrelated where there are no ties."""
    return np.sqrt(2) * np.cos(np.pi * np.multiply.outer(np.arange(1, count + 1), ranks))


def products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first[:, None] * second).reshape(-1, first.shape[1])


def radial(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Wide normal curves about randomly placed centres, for points of unit spread."""
    centres = 1.2 * rng.standard_normal((count, len(points)))
    squares = (centres**2).sum(axis=1)[:, None] + (points**2).sum(axis=0) - 2 * centres @ points
    return np.exp(-np.minimum(squares / (1.2 * len(points)), 30))
