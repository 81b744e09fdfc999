"""Entropy, divergence and the decomposition, against closed forms and quadrature.

    python benchmarks/measures_accuracy.py [entropy] [divergence] [decompose] [--seeds 5]

An estimate is right within 0.05 nats or 5%.
"""

import argparse
import re
import time
import warnings
import zlib

import numpy as np
from laws import DIVERGENCES, ENTROPIES
from scipy import stats
from scipy.special import entr

import infoflow as fl


def score(measure, laws, options):
    print(f"{measure.__name__:24}  truth  error |error|  width  right  cover  warn  CPU s")
    rows = []
    for name, (*samplers, truth) in laws.items():
        if not re.search(options.laws, name):
            continue
        runs = []
        for seed in range(options.first_seed, options.first_seed + options.seeds):
            rng = np.random.default_rng([zlib.crc32(name.encode()), seed])
            samples = [sampler(options.rows, rng) for sampler in samplers]
            start = time.process_time()
            found = measure(*samples, rng=seed, n_jobs=1)
            error, (low, high) = found.value - truth, found.interval or (np.nan, np.nan)
            right = abs(error) <= 0.05 * max(abs(truth), 1)
            covered, seconds = low <= truth <= high, time.process_time() - start
            runs.append(
                [error, abs(error), high - low, right, covered, bool(found.warnings), seconds]
            )
        rows.append(np.mean(runs, axis=0))
        form = "{:24}{:7.3f}{:+7.3f}{:8.3f}{:7.3f}{:7.0%}{:7.0%}{:6.0%}{:7.1f}"
        print(form.format(name, truth, *rows[-1]), flush=True)
    print("all: right {:.0%}, coverage {:.0%}\n".format(*np.mean(rows, axis=0)[3:5]))


def product_synergy(noise):
    """I(T; A, B) − I(T; A) for T = AB + noise, by quadrature. Given A, T is normal."""
    spreads = np.hypot(stats.norm.ppf((np.arange(2000) + 0.5) / 2000), noise)
    return float(np.log(spreads / noise).mean())


def product_redundancy(noise):
    spreads = np.hypot(stats.norm.ppf((np.arange(2000) + 0.5) / 2000), noise)
    density = stats.norm.pdf(np.arange(-25, 25, 0.01)[:, None], scale=spreads).mean(axis=1)
    return 0.01 * entr(density).sum() - stats.norm.entropy(scale=spreads).mean()


def score_decompositions(options):
    print("(redundant, unique, unique, synergy): the truth, and the largest error in each")
    gates = {
        "XOR, bits": (np.bitwise_xor, [0, 0, 0, 1]),
        "AND, bits": (np.bitwise_and, [0.3113, 0, 0, 0.5]),
        "sum, bits": (np.add, [0.5, 0, 0, 1]),
    }
    for noise in (0.5, 0.2):
        truth = [product_redundancy(noise), 0, 0, product_synergy(noise)]
        gates[f"ab + {noise} noise, nats"] = (noise, truth)
    for name, (gate, truth) in gates.items():
        errors, covered = [], []
        for seed in range(options.first_seed, options.first_seed + options.seeds):
            rng = np.random.default_rng(seed)
            if callable(gate):
                a, b = rng.integers(2, size=(2, options.rows))
                found = fl.decompose(a, b, gate(a, b), rng=seed, n_jobs=1).to("bits")
            else:
                a, b, noise = rng.normal(size=(3, options.rows))
                found = fl.decompose(a, b, a * b + gate * noise, rng=seed, n_jobs=1)
            parts = found.to_frame()[:4]
            errors.append(np.abs(parts.value - truth))
            covered.append((parts.low - 1e-4 <= truth) & (truth <= parts.high + 1e-4))
        print(f"{name:22}{np.round(truth, 3)} {np.max(errors, 0).round(3)}", end=" ")
        print(f"coverage {np.mean(covered):.0%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=["entropy", "divergence", "decompose"])
    parser.add_argument("--laws", default="", help="a pattern for the names of laws")
    parser.add_argument("--rows", type=int, default=5000)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=1)
    options = parser.parse_args()
    warnings.simplefilter("ignore", fl.EstimationWarning)
    if "entropy" in options.parts:
        score(fl.entropy, ENTROPIES, options)
    if "divergence" in options.parts:
        score(fl.divergence, DIVERGENCES, options)
    if "decompose" in options.parts:
        score_decompositions(options)
