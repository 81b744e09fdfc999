import numpy as np
from scipy.signal import lfilter

import infoflow as fl

AWKWARD_NAMES = ('=SUM(A1),"x"', "<b>&$a_1$", "_π\tz")


def ar1(n, phi, rng):
    return lfilter([1], [1, -phi], rng.normal(size=n + 200))[200:]


def chain(n, seed=0):
    """a drives b, and b drives c, each one step later."""
    a, b, c = np.random.default_rng(seed).normal(size=(3, n))
    b[1:] += a[:-1]
    c[1:] += 0.7 * b[:-1]
    return {"a": a, "b": b, "c": c}


def make_graph(nodes=("a", "b", "c"), alpha=0.05):
    adjusted = np.array([[1, 1e-9, 0.6], [0.9, 1, 0.01], [0.002, 0.5, 1]])
    return fl.InformationGraph(
        nodes=nodes,
        values=[[0, 0.3, -0.01], [0.002, 0, 0.1], [0.2, 0.004, 0]],
        lows=[[0, 0.28, np.nan], [0, 0, 0.08], [0.15, 0, 0]],
        highs=[[0, 0.32, np.nan], [0.02, 0, 0.12], [0.25, 0.02, 0]],
        active_lags=[(0, 1, 1), (1, 2, 3), (2, 0, 1), (2, 0, 2)],
        stderrs=[[0, 0.01, np.nan], [0.01, 0, 0.01], [0.02, 0.01, 0]],
        pvalues=adjusted / 2,
        adjusted_pvalues=adjusted,
        adjacency=adjusted <= alpha,
        lags=[[-1, 1, 1], [2, -1, 3], [2, 1, -1]],
        estimator="gaussian",
        n_samples=100,
        seed=0,
        settings={"alpha": alpha, "correction": "bh"},
    )
