"""Time and peak memory of the default `Classifier` on 100,000 and 1,000,000 rows of the chain.

Each size runs in a fresh process, whose peak includes the data and the libraries.
Exits with 1 above 2 GB, or above 15 times the smaller size's CPU time.
"""

import argparse
import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import infoflow as fl
from infoflow.datasets import gaussian_chain


def measure(n_rows: int, n_jobs: int) -> tuple[float, float, float]:
    """The error in nats, CPU seconds after a warm-up, and peak gigabytes."""
    for size, options in ((1000, fl.Classifier(n_trials=1, epochs=1)), (n_rows, fl.Classifier())):
        chain, start = (
            gaussian_chain(size, dim=5 if size == n_rows else 1, rng=0),
            time.process_time(),
        )
        found = fl.mutual_information(
            chain.x, chain.y, given=chain.z, estimator=options, rng=0, n_jobs=n_jobs
        )
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9
    return found.value - chain.truth, time.process_time() - start, peak


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--n-jobs", type=int, default=-1)
    n_jobs, times = parser.parse_args().n_jobs, []
    for n_rows in (100_000, 1_000_000):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            error, seconds, peak = pool.submit(measure, n_rows, n_jobs).result()
        times.append(seconds)
        print(f"{n_rows:9,} rows  error {error:+.3f}  {seconds:5.1f} CPU s  {peak:.2f} GB")
    print(f"ten times the rows take {times[1] / times[0]:.1f} times as long")
    return int(peak >= 2 or times[1] > 15 * times[0])


if __name__ == "__main__":
    sys.exit(main())
