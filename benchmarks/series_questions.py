"""Time courses against a closed form, and comparisons where nothing differs.

    python benchmarks/series_questions.py course --runs 10
    python benchmarks/series_questions.py compare --runs 200

Exits with 1 if a target is missed.
"""

import argparse
import sys
import warnings

import numpy as np
import pandas as pd

import infoflow as fl

OPTIONS = {"rng": 0, "n_jobs": 1, "progress": False}


def course(n_runs: int) -> bool:
    """A linear link starts halfway through 60 trials of 200 steps, after an evoked response."""
    truth, frames = np.log(1 + 0.6**2) / 2, []
    bump = 3 * np.exp(-(((np.arange(200)[:, None] - [40, 43]) / 5) ** 2))
    for seed in range(n_runs):
        cue, reply = np.random.default_rng(seed).normal(size=(2, 60, 200, 1))
        reply[:, 100:] += 0.6 * cue[:, 99:-1]
        sides = cue + bump[:, :1], reply + bump[:, 1:]
        frames.append(fl.time_course(*sides, lags=1, window=25, step=25, **OPTIONS).to_frame())
    windows = pd.concat(frames)
    before, after = windows.query("stop <= 100"), windows.query("start >= 100")
    errors = before.value.abs().max(), (after.value - truth).abs().max()
    print("Largest error: {:.3f} before (target 0.02), {:.3f} after (target 0.05)".format(*errors))
    print(f"Intervals that cover after: {((after.low < truth) & (truth < after.high)).mean():.0%}")
    print(f"Significant before: {(before.adjusted_pvalue <= 0.05).sum()} of {len(before)}")
    return bool(errors[0] <= 0.02 and errors[1] <= 0.05)


def two_results(kind: str, paired: bool, rng: np.random.Generator) -> list:
    """Of one law. Paired results share their source and most of their noise."""
    strength, results = rng.uniform(0, 1.2), []
    x, noise = rng.normal(size=(2, 500))
    for _ in range(2):
        if not paired:
            x, noise = rng.normal(size=(2, 500))
        error = 0.8 * noise + 0.6 * rng.normal(size=500)
        if kind == "graph":
            data = {"x": x, "y": strength * np.roll(x, 1) + error}
            results.append(fl.directed_information_graph(data, lags=1, targets="y", **OPTIONS))
        elif kind == "ranking of a curve":
            data = {"x": x, "y": 1.5 * strength * np.abs(x) + error}
            results.append(fl.rank(data, target="y", **OPTIONS))
        else:
            results.append(fl.mutual_information(x, strength * x + error, **OPTIONS))
    return results


def compare(n_runs: int) -> bool:
    rows = []
    for kind in ("estimate", "ranking of a curve", "graph"):
        for paired in (False, True):
            for seed in range(n_runs):
                results = two_results(kind, paired, np.random.default_rng(seed))
                found = fl.compare(*results, paired=paired)
                low, high = found.lows[0], found.highs[0]
                rows.append((kind, paired, found.pvalue <= 0.05, low <= 0 <= high, high - low))
    table = pd.DataFrame(rows, columns=["kind", "paired", "rejected", "covered", "width"])
    print(means := table.groupby(["kind", "paired"]).mean().round(3))
    return bool(means.rejected.max() <= 0.07 and means.covered.min() >= 0.92)


CASES = {"course": course, "compare": compare}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=CASES)
    parser.add_argument("--runs", type=int, default=10)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", fl.EstimationWarning)
    sys.exit(not CASES[arguments.case](arguments.runs))
