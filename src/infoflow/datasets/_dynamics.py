"""Differential equations whose variables drive each other along a known graph."""

from collections.abc import Callable

import numpy as np

from infoflow._errors import InputError, require_count, require_positive
from infoflow._runtime import Seed, resolve_seed
from infoflow.datasets._autoregressive import GraphTask

_BURN_IN = 200


def lorenz96(n: int, *, n_series: int = 20, forcing: float = 10.0, rng: Seed = None) -> GraphTask:
    """The chaotic ring of Lorenz (1996): dxᵢ/dt = (xᵢ₊₁ − xᵢ₋₂) xᵢ₋₁ − xᵢ + forcing.

    It is sampled every 0.05 time units, Lorenz's six hours, with measurement noise of standard
    deviation 0.1. `adjacency` has the equation's three links into each series. Between two samples
    influence also travels further, though weakly.

    Returns:
        A `GraphTask` with the series and their true links.

    >>> int(lorenz96(50, n_series=6, rng=0).adjacency.sum())
    18
    """
    require_count("n", n)
    require_count("n_series", n_series, 4)
    require_positive("forcing", forcing, below=100)
    generator = np.random.default_rng(resolve_seed(rng))
    places = np.arange(n_series)
    after, before, second = ((places + shift) % n_series for shift in (1, -1, -2))

    def slope(x: np.ndarray) -> np.ndarray:
        return (x[after] - x[second]) * x[before] - x + forcing

    state, data = generator.normal(size=n_series), np.empty((_BURN_IN + n, n_series))
    for row in data:
        for _ in range(5):
            state = _runge_kutta(slope, state, 0.01)
        row[:] = state
    adjacency = np.zeros((n_series, n_series), dtype=bool)
    adjacency[[after, before, second], places] = True
    return _task(data[-n:] + 0.1 * generator.normal(size=(n, n_series)), adjacency)


def predator_prey(n: int, *, n_series: int = 20, rng: Seed = None) -> GraphTask:
    """Lotka–Volterra populations. The first half are prey, and the second their predators.

    Predator i hunts prey i and i + 1, around a ring, and each such pair is linked both ways. A
    sample is taken every 0.1 time units, and each brings a random change of about 5%.

    Returns:
        A `GraphTask` with the series and their true links.

    >>> int(predator_prey(50, n_series=6, rng=0).adjacency.sum())
    12
    """
    require_count("n", n)
    require_count("n_series", n_series, 4)
    if n_series % 2:
        raise InputError(f"n_series must be even, half prey and half predators, not {n_series}")
    generator = np.random.default_rng(resolve_seed(rng))
    half = n_series // 2
    hunts = np.eye(half) + np.roll(np.eye(half), 1, axis=0)  # [prey, predator]
    # Crowding among their own kind keeps every population from dying out or blowing up.
    effects = np.block([[-0.1 * np.eye(half), 0.3 * hunts], [-0.3 * hunts.T, -0.1 * np.eye(half)]])
    balance = generator.uniform(1.5, 2.5, n_series)

    def slope(logs: np.ndarray) -> np.ndarray:
        return (np.exp(logs) - balance) @ effects

    logs, data = np.log(balance), np.empty((_BURN_IN + n, n_series))
    for row in data:
        logs = _runge_kutta(slope, logs, 0.1) + 0.05 * generator.normal(size=n_series)
        row[:] = np.exp(logs)
    return _task(data[-n:], (effects != 0) & ~np.eye(n_series, dtype=bool))


def _task(data: np.ndarray, adjacency: np.ndarray) -> GraphTask:
    return GraphTask(data, adjacency, np.empty((0, *adjacency.shape)), None)


def _runge_kutta(
    slope: Callable[[np.ndarray], np.ndarray], state: np.ndarray, step: float
) -> np.ndarray:
    first = slope(state)
    second = slope(state + step / 2 * first)
    third = slope(state + step / 2 * second)
    return state + step / 6 * (first + 2 * second + 2 * third + slope(state + step * third))
