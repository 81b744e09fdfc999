"""Scores the default estimate and test on the suites of `infoflow.datasets.suite`.

    python benchmarks/scoreboard.py                       # the development set, quickly
    python benchmarks/scoreboard.py --size full --against b31f710
    python benchmarks/scoreboard.py final --size full     # only to report, never to tune

An estimate is right within 0.05 nats or 5%, or within 0.01 of a true zero; on the awkward tasks,
within 0.1 or 10%, or 0.03. It misleads if it is neither right nor covered by its interval, with a
warning or without. Every contestant gets the same rows, on one thread of a process of its own.
"""

import argparse
import io
import multiprocessing
import re
import subprocess
import sys
import tarfile
import tempfile
import time
import warnings
import zlib
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scoreboard_variants import VARIANTS

ROOT = Path(__file__).parents[1]
DEVELOPMENT = ("sixteen", "twenty", "shaped", "weak", "level", "power", "command")
PARTS = (*DEVELOPMENT, "awkward", "awkward-level", "final")
# Noise added to y, in units of its spread: enough, at 400 rows, to keep the tests below 100%.
POWER_NOISE = {
    "chain_d5": 3, "chain_d25": 4, "bent": 1.5, "bent_wide": 1.3, "sign_flip": 2.3, "rotation": 4,
    "post_nonlinear": 6, "folded": 2.5, "student": 6, "uniform": 2, "swirl": 3.5, "binary": 2.5,
}  # fmt: skip


class Outcome(NamedTuple):
    """`value` is the estimate, or a test's p-value."""

    value: float
    low: float
    high: float
    stderr: float
    warned: bool
    seconds: float
    # For each source of bias, how much it widens the interval's low end and its high end.
    allowances: dict


class Contestant:
    """One version of the package, or one variant of this version."""

    def __init__(self, label, source, variant, n_workers):
        self.label, self.source = label, source
        context = multiprocessing.get_context("spawn")
        self.pool = ProcessPoolExecutor(n_workers, context, start_worker, (source, variant))

    def submit(self, job, tasks, **keywords):
        return [
            self.pool.submit(run_job, job, task.x, task.y, task.z, seed, keywords)
            for seed, task in enumerate(tasks)
        ]


_keywords = {}


def start_worker(source, variant):
    sys.path.insert(0, str(source))
    warnings.simplefilter("ignore")
    _keywords.update(VARIANTS[variant]() or {} if variant else {})
    x, y, z = np.random.default_rng(0).standard_t(3, (3, 2000))
    for job in ("mutual_information", "independence_test"):  # imports and compiles
        run_job(job, x, x * y, z, 0, {})


def run_job(job, x, y, z, seed, keywords):
    import infoflow

    start = time.process_time()
    keywords = _keywords.get(job, {}) | keywords
    found = getattr(infoflow, job)(x, y, given=z, rng=seed, n_jobs=1, progress=False, **keywords)
    value = found.pvalue if job == "independence_test" else found.value
    low, high = getattr(found, "interval", None) or (np.nan, np.nan)
    seconds, allowances = time.process_time() - start, found.diagnostics.get("allowances", {})
    return Outcome(
        value, low, high, getattr(found, "stderr", 0), bool(found.warnings), seconds, allowances
    )


def gather(futures):
    return Outcome(*map(np.array, zip(*(future.result() for future in futures), strict=True)))


def stream(name, seed):
    """Tasks that shared a stream would share their luck."""
    return np.random.default_rng([zlib.crc32(name.encode()), seed])


def samplers(suite, options):
    from infoflow import datasets

    found = datasets.suite(suite).items()
    return {name: draw for name, draw in found if re.search(options.tasks, name)}


def score_estimates(suite, contestants, options):
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    tolerance, near_zero = (0.1, 0.03) if suite == "awkward" else (0.05, 0.01)
    pending = {}
    for name, draw in samplers(suite, options).items():
        tasks = [draw(options.rows, rng=stream(name, seed)) for seed in seeds]
        pending[name] = tasks[0].truth, [c.submit("mutual_information", tasks) for c in contestants]
    print(f"{'':38} truth" + " |  error  below  above right cover warn CPU s" * len(contestants))
    rows, needed = [[] for _ in contestants], Counter()
    for name, (truth, futures) in pending.items():
        needed.update(needed_allowances(truth, [future.result() for future in futures[0]]))
        print(f"{name:38}{abs(truth):6.3f}", end="")
        for kept, found in zip(rows, map(gather, futures), strict=True):
            error = found.value - truth
            right = np.abs(error) <= (tolerance * max(truth, 1) if truth else near_zero)
            covered = (found.low <= truth) & (truth <= found.high)
            reach = found.value - found.low, found.high - found.value
            kept.append([error, *reach, right, covered, found.warned, found.seconds])
            form = " | {:+.3f} {:6.3f} {:6.3f} {:5.0%} {:5.0%} {:4.0%} {:5.1f}"
            print(form.format(*np.mean(kept[-1], axis=1)), end="")
        print(flush=True)
    for contestant, kept in zip(contestants, rows, strict=True):
        error, below, above, right, covered, warned, seconds = np.concatenate(kept, axis=1)
        print(
            f"{contestant.label}: right {right.sum() / len(seeds):.1f} of {len(pending)}; "
            f"misleading {np.sum(right + covered == 0) / len(seeds):.1f}; mean absolute error "
            f"{np.abs(error).mean():.3f}; coverage {covered.mean():.0%}; median half-width "
            f"{np.nanmedian(below + above) / 2:.3f}; warned though right "
            f"{np.mean(warned * right):.0%}; CPU s median {np.median(seconds):.2f}, mean "
            f"{seconds.mean():.2f}"
        )
    print(f"Runs that would not be covered without each allowance: {dict(needed)}")


def needed_allowances(truth, outcomes):
    for found in outcomes:
        for name, (below, above) in found.allowances.items():
            # An interval that was cut off at 0 has lost a part of its allowance already.
            is_below = 0 < found.low <= truth < found.low + below or (
                found.low == truth == 0 and found.value - below < 2 * found.stderr < found.value
            )
            if is_below or found.high - above < truth <= found.high:
                yield name


def weakened(draw, noise, n_rows, *, rng):
    from infoflow.datasets import Task

    generator = np.random.default_rng(rng)
    task = draw(n_rows or 400, rng=generator)
    spread = np.subtract(*np.quantile(task.y, [0.75, 0.25], axis=0)) / 1.35
    return Task(task.x, generator.normal(task.y, noise * spread), task.z, np.nan)


def test_cases(part, options):
    if part == "level":
        return samplers("nulls", options)
    if part == "power":
        found = samplers("sixteen", options).items()
        return {k: partial(weakened, draw, POWER_NOISE[k]) for k, draw in found if k in POWER_NOISE}
    found = samplers("awkward", options).items()
    return {name: draw for name, draw in found if not draw(10, rng=0).truth}


def score_tests(part, contestants, options):
    print(f"{'':26}" + " | rejects  least p CPU s" * len(contestants))
    rows = [[] for _ in contestants]
    for name, draw in test_cases(part, options).items():
        seeds = range(options.first_seed, options.first_seed + options.runs)
        tasks = [draw(options.rows, rng=stream(name, seed)) for seed in seeds]
        futures = [contestant.submit("independence_test", tasks) for contestant in contestants]
        print(f"{name:26}", end="")
        for kept, found in zip(rows, map(gather, futures), strict=True):
            rejected = found.value <= 0.05
            kept.append([rejected.mean(), found.seconds.mean()])
            share, seconds = kept[-1]
            print(f" | {share:7.1%} {found.value.min():8.0e} {seconds:5.2f}", end="")
        print(flush=True)
    for contestant, kept in zip(contestants, rows, strict=True):
        shares, seconds = np.transpose(kept)
        print(
            f"{contestant.label}: at 5%, in {options.runs} runs each, rejects {shares.mean():.1%} "
            f"(from {shares.min():.1%} to {shares.max():.1%}); mean CPU s {seconds.mean():.2f}"
        )


def score_weak(_, contestants, options):
    """How well values tell a link of 0.005 nats from none, as the area under the ROC curve."""
    from infoflow.datasets import synthetic

    draw = partial(synthetic, 850, n_conditions=1)
    links = [draw(strength=0.1, rng=seed) for seed in range(options.runs)]
    zeros = [draw(strength=0, rng=options.runs + seed) for seed in range(options.runs)]
    entries = [(contestant, contestant.label, {}) for contestant in contestants]
    for contestant, label, keywords in [*entries, (contestants[0], "Gaussian", GAUSSIAN)]:
        linked, unlinked = (
            gather(contestant.submit("mutual_information", tasks, **keywords)).value
            for tasks in (links, zeros)
        )
        area = (1 + np.sign(linked[:, None] - unlinked).mean()) / 2
        print(f"{label}: area {area:.3f}; exactly 0 on {np.mean(linked == 0):.0%} of the links")


GAUSSIAN = {"estimator": "gaussian"}


def score_command(_, contestants, options):
    """The whole process of `infoflow mi` on 500 rows of three columns: the least of three runs."""
    from infoflow.datasets import synthetic

    for family in ("normal", "spread"):
        task = synthetic(500, family=family, n_conditions=1, rng=0)
        with tempfile.TemporaryDirectory() as folder:
            path, table = Path(folder, "table.csv"), np.c_[task.x, task.y, task.z]
            np.savetxt(path, table, "%.6f", ",", header="x,y,z", comments="")
            for contestant in contestants:
                seconds = min(time_command(contestant.source, path) for _ in range(3))
                print(f"{contestant.label}: {seconds:.2f} s on the {family} family")


def time_command(source, path):
    line = [sys.executable, "-m", "infoflow", "mi", path, "--x", "x", "--y", "y", "--given", "z"]
    start = time.perf_counter()
    subprocess.run(line, cwd=source, check=True, capture_output=True)
    return time.perf_counter() - start


def check_out(commit, folder):
    archive = subprocess.check_output(["git", "archive", commit, "src"], cwd=ROOT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return Path(folder, "src")


def read_options():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=DEVELOPMENT, help=", ".join(PARTS))
    parser.add_argument("--size", choices=["quick", "full"], default="quick")
    parser.add_argument("--against", metavar="COMMIT", help="also score this commit")
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=[], metavar="NAME")
    parser.add_argument("--tasks", default="", help="a pattern for the names of tasks")
    parser.add_argument("--rows", type=int, help="in place of each task's usual number")
    parser.add_argument("--seeds", type=int, help="of each estimate: 1 if quick, 5 if full")
    parser.add_argument("--runs", type=int, help="of each test: 40 if quick, 400 if full")
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--workers", type=int, default=1, help="processes for each contestant")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"unknown parts: {', '.join(unknown)}")
    options.seeds = options.seeds or {"quick": 1, "full": 5}[options.size]
    options.runs = options.runs or {"quick": 40, "full": 400}[options.size]
    return options


def main():
    options = read_options()
    scorers = {"weak": score_weak, "command": score_command}
    scorers |= dict.fromkeys(("level", "power", "awkward-level"), score_tests)
    with tempfile.TemporaryDirectory() as folder:
        entries = [("this version", ROOT / "src", None)]
        entries += [(name, ROOT / "src", name) for name in options.variants]
        if options.against:
            entries.append((options.against, check_out(options.against, folder), None))
        contestants = [Contestant(*entry, options.workers) for entry in entries]
        for part in options.parts:
            print(f"\n{part}: {' | '.join(contestant.label for contestant in contestants)}")
            scorers.get(part, score_estimates)(part, contestants, options)
        for contestant in contestants:
            contestant.pool.shutdown()


if __name__ == "__main__":
    main()
