"""The error of the smoothed entropy against n, beside k-NN and kernel estimates."""

import math
from functools import partial

import numpy as np
from scipy.special import entr
from scipy.stats import norm

import infoflow as fl
from reproduce.drawing import panels
from reproduce.job import Job, Outcome, Row
from reproduce.networks.entropy_peers import kernel_entropy, neighbour_entropy
from reproduce.networks.rates import draw_rate, draw_square_root_rate
from reproduce.store import Numbers

_SIGMA, _DIMS = 0.5, (2, 5)
_ESTIMATORS = ("smoothed_entropy", "k-NN", "kernel")


def convergence(job: Job) -> Outcome:
    """The n^(-1/2) rate of the entropy estimator, beside k-NN and kernel estimates."""
    sizes = job.sized(quick=(64, 256, 1024), paper=(64, 256, 1024, 4096, 16_384))
    figure, axes = panels(len(_DIMS), sharey=True)
    rows, slopes = [], {}
    for ax, dim in zip(axes, _DIMS, strict=True):
        own = [_mean_errors(job, dim, n) for n in sizes]
        for name in _ESTIMATORS:
            slopes[f"{name}, d = {dim}"] = draw_rate(ax, name, sizes, [row[name] for row in own])
        draw_square_root_rate(ax, sizes, own[0][_ESTIMATORS[0]])
        ax.set(title=f"Uniform cube, d = {dim}, σ = {_SIGMA}", ylabel="Mean absolute error (nats)")
        rows += own
    return Outcome({"convergence": figure}, rows, {"slopes": slopes})


def smoothed_cube_entropy(dim: int, sigma: float) -> float:
    """h(P ∗ N_σ) for P uniform on [−1, 1]^dim: `dim` times a one-dimensional integral."""
    grid = np.linspace(-1 - 10 * sigma, 1 + 10 * sigma, 20_001)
    density = (norm.cdf((grid + 1) / sigma) - norm.cdf((grid - 1) / sigma)) / 2
    return dim * float(np.trapezoid(entr(density), grid))


def _mean_errors(job: Job, dim: int, n: int) -> Row:
    truth = smoothed_cube_entropy(dim, _SIGMA)
    names = (
        f"convergence-dim{dim}-n{n}-draw{draw}" for draw in range(job.sized(quick=4, paper=12))
    )
    draws = [
        job.store.keep(name, {"sigma": _SIGMA}, partial(_estimates, dim, n, job.seed_for(name)))
        for name in names
    ]
    errors = {
        name: float(np.mean([abs(draw[name] - truth) for draw in draws])) for name in _ESTIMATORS
    }
    return {"dim": dim, "n": n, "truth": truth} | errors


def _estimates(dim: int, n: int, seed: int) -> Numbers:
    rng = np.random.default_rng(seed)
    rows = rng.uniform(-1, 1, (n, dim))
    noisy = rows + rng.normal(0, _SIGMA, rows.shape)
    # Enough draws that the Monte Carlo error stays below the error that is being measured.
    n_draws = max(8, math.ceil(2**16 / n))
    smoothed = fl.smoothed_entropy(rows, sigma=_SIGMA, n_draws=n_draws, rng=rng, n_jobs=1)
    values = (smoothed.value, neighbour_entropy(noisy), kernel_entropy(noisy))
    return dict(zip(_ESTIMATORS, values, strict=True)) | {"stderr": smoothed.stderr}
