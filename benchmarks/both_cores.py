"""Wall time on two threads against one, on 80,000 rows of the chain in 5 dimensions.

Run it on an idle machine. Exits with 1 if the numbers differ or two threads gain under 1.7 times.
"""

import argparse
import sys
import time
import warnings

import infoflow as fl
from infoflow.datasets import Task, gaussian_chain

TARGET = 1.7


def timed(chain: Task, estimator: str, n_jobs: int) -> tuple[float, float]:
    start = time.perf_counter()
    found = fl.mutual_information(
        chain.x, chain.y, given=chain.z, estimator=estimator, rng=0, n_jobs=n_jobs
    )
    return time.perf_counter() - start, found.value


def compare(estimator: str, n_repeats: int) -> bool:
    timed(gaussian_chain(500, dim=5, rng=0), estimator, 2)  # imports and compilation
    chain = gaussian_chain(80_000, dim=5, rng=0)
    turns = [[timed(chain, estimator, n_jobs) for n_jobs in (1, 2)] for _ in range(n_repeats)]
    (one, first), (two, second) = map(min, zip(*turns, strict=True))
    print(
        f"{estimator:10}  one thread {one:.2f} s  two {two:.2f} s  {one / two:.2f} times as quick  "
        f"values {'equal' if first == second else 'DIFFER'}"
    )
    return one / two >= TARGET and first == second


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("estimators", nargs="*", default=["classifier", "ksg"])
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", fl.EstimationWarning)
    passed = [compare(name, arguments.repeats) for name in arguments.estimators]
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
