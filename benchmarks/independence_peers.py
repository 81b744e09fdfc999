"""Rejections at 5% by the default test and its peers, on true nulls and on weakened links.

A peer's power counts only where it holds its level, which the first rows show.
"""

import argparse
import warnings

import numpy as np
from scoreboard import stream, test_cases

import infoflow


def _matrices(*sides):
    return [np.asarray(side, dtype=float).reshape(len(side), -1) for side in sides]


def ours(x, y, z, seed, estimator="auto", n_resamples=None):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", infoflow.EstimationWarning)
        return infoflow.independence_test(
            x, y, given=z, estimator=estimator, n_resamples=n_resamples, rng=seed, n_jobs=1
        ).pvalue


def cmiknn(x, y, z, seed, knn=0.2, n_resamples=39):
    from tigramite.independence_tests.cmiknn import CMIknn

    test = CMIknn(knn=knn, sig_samples=n_resamples, workers=1, seed=seed)
    return test.run_test_raw(*_matrices(x, y, z))[1]


def kci(x, y, z, seed):
    from causallearn.utils.KCI.KCI import KCI_CInd

    return KCI_CInd().compute_pvalue(*_matrices(x, y, z))[0]


def rcit(x, y, z, seed):
    from causallearn.utils.RCIT.RCIT import RCIT

    np.random.seed(seed)  # noqa: NPY002 - it draws from the global generator
    return RCIT().compute_pvalue(*_matrices(x, y, z))[0]


PEERS = {"cmiknn": cmiknn, "kci": kci, "rcit": rcit}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=50)
    parser.add_argument("--rows", type=int, default=400)
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=["kci", "rcit"])
    parser.add_argument("--tasks", default="", help="a pattern for the names of tasks")
    options = parser.parse_args()
    tests = {"infoflow": ours} | {name: PEERS[name] for name in options.peers}
    nulls = {k: draw for k, draw in test_cases("level", options).items() if k.endswith("_null")}
    print(f"{'':18}" + "".join(f"{name:>10}" for name in tests))
    for name, draw in (nulls | test_cases("power", options)).items():
        tasks = [draw(options.rows, rng=stream(name, seed)) for seed in range(options.runs)]
        shares = (
            np.mean([test(task.x, task.y, task.z, seed) <= 0.05 for seed, task in enumerate(tasks)])
            for test in tests.values()
        )
        print(f"{name:18}" + "".join(f"{share:10.0%}" for share in shares), flush=True)


if __name__ == "__main__":
    main()
