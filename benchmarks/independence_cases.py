"""Data for the benchmarks of the tests. Each case maps (generator, rows) to (x, y, z)."""

import runpy
from functools import partial

import numpy as np
from scipy.signal import lfilter

LINKS = (lambda v: v, np.square, lambda v: v**3, np.tanh, lambda v: np.exp(-np.abs(v)))


def load_tasks(path):
    """The null and the dependent tasks of a file whose TASKS return (x, y, z, nats)."""
    null, dependent = {}, {}
    for name, task in runpy.run_path(path)["TASKS"].items():
        truth = task(np.random.default_rng(0), 50)[3]
        (dependent if truth else null)[name] = lambda rng, n, task=task: task(rng, n)[:3]
    return null, dependent


def post_nonlinear(rng, n, dim, weights, noise="normal"):
    """x and y are random links of one weighted sum of z, each with noise of its own."""
    draw = partial(rng.standard_t, 3) if noise == "t3" else rng.standard_normal
    z = draw((n, dim))
    shared = {
        "mean": z.mean(axis=1),
        "first": z[:, 0],
        "dense": z @ rng.normal(size=dim) / np.sqrt(dim),
    }[weights]
    x, y = (LINKS[rng.integers(len(LINKS))](shared + draw(n)) for _ in range(2))
    return x, y, z


def shared_spread(rng, n):
    """Two conditions set the size of heavy-tailed noise on both sides, and one the location."""
    z = rng.normal(size=(n, 4))
    x, y = np.sin(z[:, 0]) + (0.1 + np.abs(z[:, 1] + z[:, 2])) * rng.standard_t(5, (2, n))
    return x, y, z


def series(rng, n, phi=0.95, dim=1):
    return lfilter([1], [1, -phi], rng.normal(size=(n + 300, dim)), axis=0)[300:]


def autoregressive(rng, n, n_conditions=0):
    z = series(rng, n, dim=n_conditions) if n_conditions else None
    shared = z[:, :1] if n_conditions else 0
    return series(rng, n) + shared, series(rng, n) + shared, z


NULLS = {
    **{
        f"post_nonlinear_{weights}_{dim}": partial(post_nonlinear, dim=dim, weights=weights)
        for weights, dim in (("first", 1), ("dense", 10), ("mean", 50), ("dense", 50))
    },
    "post_nonlinear_t3_50": partial(post_nonlinear, dim=50, weights="dense", noise="t3"),
    "shared_spread": shared_spread,
    "ar1": autoregressive,
    "ar1_given_3": partial(autoregressive, n_conditions=3),
}
