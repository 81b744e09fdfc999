"""Time and peak memory of `smoothed_entropy` from 100,000 to 1,000,000 rows in 10 dimensions.

OMP_NUM_THREADS=1 python benchmarks/smoothed_entropy_scale.py
"""

import resource
import time
import warnings

import numpy as np

import infoflow as fl

CASES = (("normal", 0.1), ("normal", 0.5), ("uniform", 0.1), ("uniform", 0.25), ("normal", 2.0))


def timed(kind: str, n_rows: int, sigma: float) -> tuple[float, fl.Estimate]:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n_rows, 10)) if kind == "normal" else rng.uniform(-1, 1, (n_rows, 10))
    start = time.process_time()
    estimate = fl.smoothed_entropy(x, sigma=sigma, rng=0, n_jobs=1)
    return time.process_time() - start, estimate


def main() -> None:
    warnings.simplefilter("ignore", fl.EstimationWarning)
    timed("normal", 1000, 0.5)  # compiles
    for kind, sigma in CASES:
        (small, _), (large, estimate) = (timed(kind, n, sigma) for n in (100_000, 1_000_000))
        print(
            f"{kind:8} sigma {sigma:4}: {small:.1f} s and {large:.1f} s, ratio {large / small:.1f} "
            f"(target 15); standard error {estimate.stderr:.4f} (target 0.01)"
        )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(f"peak memory {peak:.2f} GB (target 2)")


if __name__ == "__main__":
    main()
