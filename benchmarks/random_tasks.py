"""The defaults on tasks drawn at random, so that there is no list to tune to.

X and Y follow one random function of mixed conditions, and their noises have a known correlation.
"""

import argparse
import runpy
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from scoreboard_variants import VARIANTS

CURVES = (
    lambda a: a,
    lambda a: a**3,
    lambda a: np.maximum(a, 0),
    lambda a: np.exp(-2 * a**2),
    lambda a: np.floor(1.5 * a),
    lambda a: a % 1.5,
    lambda a: np.log(0.1 + np.abs(a)),
    lambda a: np.cos(a + a**2),
)
JOINS = (
    np.subtract,
    np.minimum,
    np.hypot,
    np.arctan2,
    lambda a, b: a / (1 + b**2),
    lambda a, b: 1.0 * (a > b),
)
SCALES = (lambda v: v, np.arcsinh, lambda v: np.round(v, 2), lambda v: np.exp(v / 3))


def standard(values):
    return (values - values.mean()) / (values.std() + 1e-12)


def draw(rng, options):
    return options[rng.integers(len(options))]


def column(rng, n_rows):
    """As it is recorded, and as it acts."""
    kind = draw(rng, ("normal", "heavy", "share", "rating", "flag", "place"))
    if kind == "place":
        codes = rng.integers(size := draw(rng, (4, 12, 40)), size=n_rows)
        return draw(rng, (codes, codes.astype(str))), standard(rng.normal(size=size)[codes])
    values = {
        "normal": rng.normal(size=n_rows),
        "heavy": rng.standard_t(4, n_rows),
        "share": rng.beta(0.7, 2, n_rows),
        "rating": rng.binomial(6, 0.6, n_rows),
        "flag": rng.integers(2, size=n_rows),
    }[kind]
    return values, standard(values).clip(-3, 3)


def function(rng, amounts, depth):
    if not depth:
        return standard(draw(rng, CURVES)(draw(rng, amounts)))
    parts = (function(rng, amounts, rng.integers(depth)) for _ in range(2))
    return standard(draw(rng, JOINS)(*parts))


def task(seed, correlation):
    """X, Y and the conditions. `correlation` takes the number of rows."""
    rng = np.random.default_rng(seed)
    n_rows, width = draw(rng, (400, 1000, 2500)), rng.integers(1, 8)
    recorded, amounts = zip(*(column(rng, n_rows) for _ in range(width)), strict=True)
    shared = rng.uniform(0.5, 3) * function(rng, amounts, rng.integers(3))
    rho, (first, second) = correlation(n_rows), rng.normal(size=(2, n_rows))
    own = rng.integers(2) * function(rng, amounts, 1) + np.sqrt(1 - rho**2) * second
    x, y = shared + first, draw(rng, (-1, 1)) * shared + rho * first + own
    conditions = {f"z{place}": values for place, values in enumerate(recorded)}
    return draw(rng, SCALES)(x), draw(rng, SCALES)(y), conditions


def score(options, variant):
    """In a fresh process, as a variant patches the package."""
    import infoflow as fl

    warnings.simplefilter("ignore")
    keywords = (VARIANTS[variant]() if variant in VARIANTS else None) or {}
    make = runpy.run_path(options.tasks)["task"] if options.tasks else task
    start = time.process_time()

    def answers(name, correlations):
        for seed, correlation in enumerate(correlations, options.first_seed):
            x, y, z = make(seed, correlation)
            settings = {"rng": 0, "n_jobs": 1, "progress": False, **keywords.get(name, {})}
            yield getattr(fl, name)(x, y, given=z, **settings)

    def pvalues(count, errors):
        correlations = [lambda n_rows: errors / np.sqrt(n_rows)] * count
        return np.array([own.pvalue for own in answers("independence_test", correlations)])

    nulls, links = pvalues(options.nulls, 0), pvalues(options.links, 5)
    rhos = np.resize([0, 0.5, 0.9], options.estimates)
    found = list(answers("mutual_information", [lambda _, rho=rho: rho for rho in rhos]))
    truths, (low, high) = -np.log1p(-(rhos**2)) / 2, np.transpose([own.interval for own in found])
    error = np.abs([own.value for own in found] - truths).mean()
    return (
        f"| {variant} | {np.mean(nulls <= 0.05):.1%} | {np.mean(nulls <= 0.001):.1%} "
        f"| {np.mean(links <= 0.05):.0%} | {error:.4f} "
        f"| {np.mean((low <= truths) & (truths <= high)):.0%} | {np.median(high - low):.3f} "
        f"| {time.process_time() - start:.0f} |"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", help="a Python file with another task(seed, correlation)")
    parser.add_argument(
        "--variants", nargs="+", default=["default"], choices=["default", *VARIANTS]
    )
    for flag, default in {"nulls": 400, "links": 200, "estimates": 150, "first-seed": 0}.items():
        parser.add_argument(f"--{flag}", type=int, default=default)
    options = parser.parse_args()
    print("| | Nulls at 5% | At 0.1% | Power | Mean error | Covered | Median width | CPU s |")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for line in pool.map(partial(score, options), options.variants):
            print(line, flush=True)
