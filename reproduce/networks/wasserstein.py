"""The empirical 1-Wasserstein distance, with and without Gaussian smoothing.

Two independent samples of one law stand in for a sample and the law: their expected distance is
between one and two times that of either from the law.
"""

from functools import partial

import numpy as np
from scipy.spatial.distance import cdist

from reproduce.drawing import panels
from reproduce.job import Job, Outcome, Row
from reproduce.networks.rates import draw_rate, draw_square_root_rate
from reproduce.store import Numbers, Refusal

_DIM, _SIGMAS = 3, (0.0, 0.5, 1.0)
# The grid ends this many sigmas outside the cube.
_MARGIN = 3


def wasserstein(job: Job) -> Outcome:
    """The empirical 1-Wasserstein distance against n, with and without smoothing."""
    sizes = job.sized(quick=(16, 64, 256), paper=(16, 64, 256, 1024, 4096))
    figure, (ax,) = panels(width=7)
    rows, slopes = [], {}
    for sigma in _SIGMAS:
        own = [_mean_distance(job, n, sigma) for n in sizes]
        name = f"σ = {sigma:g}"
        slopes[name] = draw_rate(ax, name, sizes, [row["distance"] for row in own])
        rows += own
    draw_square_root_rate(ax, sizes, rows[0]["distance"])
    ax.set(title=f"Two samples of the uniform cube, d = {_DIM}", ylabel="1-Wasserstein distance")
    return Outcome({"wasserstein": figure}, rows, {"slopes": slopes})


def smoothed_distance(first: np.ndarray, second: np.ndarray, sigma: float, n_nodes: int) -> float:
    """W₁ between the two Gaussian mixtures, each put on one grid of `n_nodes` to a side.

    Sampling the mixtures would bring back the slow rate that smoothing removes. The grid does
    not: its error is in proportion to the distance.
    """
    side = np.linspace(-1, 1, n_nodes) * (1 + _MARGIN * sigma)
    nodes = np.stack(np.meshgrid(*[side] * first.shape[1]), axis=-1).reshape(-1, first.shape[1])
    excess = _masses(first, nodes, sigma) - _masses(second, nodes, sigma)
    # Under a metric cost, the mass that both have at a node stays there.
    gives, takes = excess > 0, excess < 0
    moved = excess[gives].sum()
    return moved * _transport(nodes[gives], nodes[takes], excess[gives], -excess[takes])


def _masses(centres: np.ndarray, nodes: np.ndarray, sigma: float) -> np.ndarray:
    density = np.exp(-cdist(nodes, centres, "sqeuclidean") / (2 * sigma**2)).sum(axis=1)
    return density / density.sum()


def _transport(
    sources: np.ndarray, targets: np.ndarray, supply: np.ndarray, demand: np.ndarray
) -> float:
    try:
        import ot
    except ImportError:
        raise Refusal("wasserstein needs POT: pip install POT") from None
    supply, demand = supply / supply.sum(), demand / demand.sum()
    return float(ot.emd2(supply, demand, cdist(sources, targets), numItermax=10**8))


def _mean_distance(job: Job, n: int, sigma: float) -> Row:
    settings = {"dim": _DIM, "n_nodes": job.sized(quick=10, paper=14), "margin": _MARGIN}
    distances = [
        job.store.keep(
            f"wasserstein-n{n}-sigma{sigma}-draw{draw}",
            settings,
            partial(_distance, n, sigma, settings["n_nodes"], job.seed_for("cube", n, draw)),
        )["distance"]
        for draw in range(job.sized(quick=3, paper=8))
    ]
    return {"sigma": sigma, "n": n, "distance": float(np.mean(distances))}


def _distance(n: int, sigma: float, n_nodes: int, seed: int) -> Numbers:
    first, second = np.random.default_rng(seed).uniform(-1, 1, (2, n, _DIM))
    if sigma:
        return {"distance": smoothed_distance(first, second, sigma, n_nodes)}
    return {"distance": _transport(first, second, np.ones(n), np.ones(n))}
