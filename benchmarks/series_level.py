"""How often the default graph calls an absent link significant, before any correction.

    python benchmarks/series_level.py --runs 100

In every case neither of the first two series drives the other. Exits with 1 if a share is clearly
over the level of 5%.
"""

import argparse
import sys
import warnings

import numpy as np
from scipy.signal import lfilter
from scipy.stats import binom

import infoflow as fl

LEVEL = 0.05


def filtered(rng: np.random.Generator, n: int, moving: list, recursive: list) -> np.ndarray:
    return lfilter(moving, recursive, rng.normal(size=(2, n + 500)))[:, 500:]


def driven(rng: np.random.Generator, respond, n: int = 1000) -> np.ndarray:
    """A slow third series acts on the first two, one step later."""
    driver = filtered(rng, n + 1, [0.6], [1, -0.8])[0]
    return np.vstack([respond(driver[:-1], rng.normal(size=(2, n))), driver[1:]])


def volatile(rng: np.random.Generator) -> np.ndarray:
    return np.exp(filtered(rng, 1000, [0.2], [1, -0.97])) * rng.normal(size=(2, 1000))


def near_copy(rng: np.random.Generator) -> np.ndarray:
    """The first series is nearly a function of the driver's present, and does nothing itself."""
    driver, copy, target = rng.normal(size=(3, 1000))
    target[1:] += np.abs(driver[:-1])
    return np.array([np.abs(driver) + 0.2 * copy, target, driver])


CASES = {
    "white noise, 60 steps": lambda rng: rng.normal(size=(2, 60)),
    "autoregression of 0.95": lambda rng: filtered(rng, 300, [1], [1, -0.95]),
    "moving average of 20": lambda rng: filtered(rng, 500, [1] * 20, [1]),
    "slow signal in noise": lambda rng: (
        filtered(rng, 1000, [0.3], [1, -0.97]) + rng.normal(size=(2, 1000))
    ),
    "Student's t, 2 degrees": lambda rng: rng.standard_t(2, size=(2, 500)),
    "volatility clusters": volatile,
    "rare counts": lambda rng: rng.poisson(0.1 * np.exp(filtered(rng, 1000, [0.4], [1, -0.9]))),
    "common driver, curved": lambda rng: driven(rng, lambda z, e: 2 * np.sin(2 * z) + e),
    "common driver of the spread": lambda rng: driven(rng, lambda z, e: np.exp(z / 2) * e),
    "common driver of events": lambda rng: driven(rng, lambda z, e: (z + e > 1).astype(float)),
    "near copy of a parent": near_copy,
}


def main(n_runs: int, lags: int) -> bool:
    is_held = True
    for name, make in CASES.items():
        pvalues = []
        for seed in range(n_runs):
            data = make(np.random.default_rng(seed)).T
            graph = fl.directed_information_graph(
                data, lags=lags, targets="1", rng=seed, n_jobs=1, progress=False
            )
            pvalues.append(graph.pvalues[0, 1])
        n_false = int(np.sum(np.array(pvalues) <= LEVEL))
        print(f"{name}: {n_false / n_runs:.1%}, least p {min(pvalues):.1g}", flush=True)
        is_held &= binom.sf(n_false - 1, n_runs, LEVEL) > 0.05 / len(CASES)
    return bool(is_held)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--lags", type=int, default=2)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", fl.EstimationWarning)
    sys.exit(not main(arguments.runs, arguments.lags))
