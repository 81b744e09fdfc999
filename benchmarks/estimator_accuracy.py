"""Accuracy, interval coverage and CPU time of estimators on tasks with known values.

The tasks are those of `datasets.synthetic`, or of a file whose TASKS map each name to a function
of (generator, rows) that returns (x, y, z, nats). An estimate is right within 0.05 nats or 5%,
or within 0.01 of a true zero. "published" is one trial of the 20 in the authors' schedule, and
"ksg-raw" is the formula that tigramite, infomeasure and ennemi share.
"""

import argparse
import runpy
import time
import warnings
from dataclasses import astuple
from functools import partial
from typing import NamedTuple

import numpy as np

import infoflow as fl

ESTIMATORS = {"published": fl.Classifier.as_published(n_trials=1), "ksg-raw": fl.KSG(scale=False)}
# family, columns a side, conditions, confounding, strength
SYNTHETIC = (
    ("mixed", 50, 0, "linear", 0.4),
    ("mixed", 10, 100, "linear", 0.75),
    ("heavy_tails", 1, 0, "linear", 0.75),
    ("heavy_tails", 5, 0, "linear", 0.75),
    ("warped", 1, 3, "linear", 0.75),
    ("spiral", 3, 0, "linear", 0.75),
    ("spiral", 2, 3, "linear", 0.75),
    ("curve", 1, 2, "linear", 0.75),
    ("modes", 1, 0, "linear", 0.75),
    ("wave", 3, 0, "linear", 0.8),
    ("wave", 1, 5, "curved", 0.9),
    ("spread", 2, 3, "linear", 0.75),
    ("normal", 2, 10, "curved", 0.9),
    ("normal", 1, 10, "curved", 0.0),
    ("normal", 1, 4, "spread", 0.75),
    ("normal", 1, 5, "categorical", 0.75),
    ("censored", 1, 3, "linear", 0.75),
    ("rounded", 2, 3, "curved", 0.75),
    ("counts", 1, 3, "linear", 0.75),
    ("labels", 1, 3, "linear", 0.75),
)


class Outcome(NamedTuple):
    truth: float
    error: float
    right: bool
    covered: bool
    half_width: float
    warned: bool
    seconds: float


def synthetic_task(options, rng, n_rows):
    names = ("family", "dim", "n_conditions", "confounding", "strength")
    return astuple(fl.datasets.synthetic(n_rows, rng=rng, **dict(zip(names, options, strict=True))))


def attempt(task, estimator: str, n_rows: int, seed: int) -> Outcome:
    x, y, z, truth = task(np.random.default_rng(seed), n_rows)
    options, start = ESTIMATORS.get(estimator, estimator), time.process_time()
    found = fl.mutual_information(x, y, given=z, estimator=options, rng=seed, n_jobs=1)
    seconds, error = time.process_time() - start, found.value - truth
    low, high = found.interval or (np.nan, np.nan)
    right = abs(error) <= (max(0.05, 0.05 * truth) if truth else 0.01)
    width, warned = (high - low) / 2, bool(found.warnings)
    return Outcome(truth, error, right, low <= truth <= high, width, warned, seconds)


def score(tasks: dict, estimator: str, n_rows: int, seeds: range) -> None:
    print(f"\n{estimator}, {n_rows:,} rows\n{'':28} truth  error  right covered warned  CPU s")
    outcomes = []
    for name, task in tasks.items():
        outcomes += [attempt(task, estimator, n_rows, seed) for seed in seeds]
        mean = Outcome(*np.mean(outcomes[-len(seeds) :], axis=0))
        print(
            f"{name:28}{abs(mean.truth):6.3f} {mean.error:+.3f} {mean.right:6.0%} "
            f"{mean.covered:7.0%} {mean.warned:6.0%} {mean.seconds:6.1f}",
            flush=True,
        )
    every = Outcome(*np.array(outcomes).T)
    silent = (every.right + every.covered + every.warned) == 0
    widths = every.half_width[~np.isnan(every.half_width)]
    print(
        f"right {every.right.sum() / len(seeds):.1f} of {len(tasks)}; "
        f"wrong in silence {silent.sum() / len(seeds):.1f}; "
        f"mean absolute error {np.abs(every.error).mean():.3f}; "
        f"worst at a true zero {np.abs(every.error[every.truth == 0]).max(initial=0):.4f}; "
        f"coverage {every.covered.mean():.0%}; "
        f"median half-width {np.median(widths) if len(widths) else np.nan:.3f}; "
        f"median CPU {np.median(every.seconds):.2f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="?", help="a Python file that defines TASKS")
    parser.add_argument("--estimators", nargs="+", default=["auto"])
    parser.add_argument("--rows", nargs="+", type=int, default=[10_000])
    parser.add_argument("--seeds", type=int, default=1)
    arguments = parser.parse_args()
    tasks = {"{} {} | {} {} {}".format(*it): partial(synthetic_task, it) for it in SYNTHETIC}
    if arguments.tasks:
        tasks = runpy.run_path(arguments.tasks)["TASKS"]
    warnings.simplefilter("ignore", fl.EstimationWarning)
    for estimator in arguments.estimators:
        attempt(partial(synthetic_task, SYNTHETIC[2]), estimator, 300, 0)  # imports and compiles
        for n_rows in arguments.rows:
            score(tasks, estimator, n_rows, range(1, arguments.seeds + 1))


if __name__ == "__main__":
    main()
