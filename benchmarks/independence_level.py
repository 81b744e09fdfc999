"""How often a test rejects a true null at 5%. The target is at most 8% in each case.

python benchmarks/independence_level.py TASKS.py [--runs 400] [--rows 500 2000] [--cases NAME ...]
"""

import argparse
import time

import numpy as np
from independence_cases import NULLS, load_tasks
from independence_peers import ours


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tasks", help="a file whose TASKS return (x, y, z, nats)")
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--rows", type=int, nargs="+", default=[500, 2000])
    parser.add_argument("--estimator", default="auto")
    parser.add_argument("--cases", nargs="+")
    args = parser.parse_args()
    cases = load_tasks(args.tasks)[0] | NULLS
    for n_rows in args.rows:
        for name in args.cases or cases:
            start, pvalues = time.process_time(), np.empty(args.runs)
            for seed in range(args.runs):
                data = cases[name](np.random.default_rng([n_rows, seed]), n_rows)
                pvalues[seed] = ours(*data, seed, args.estimator)
            print(
                f"{name:24} n={n_rows:<5} runs={args.runs}  at 5%: {np.mean(pvalues <= 0.05):6.1%}"
                f"  at 1%: {np.mean(pvalues <= 0.01):6.1%}"
                f"  {(time.process_time() - start) / args.runs:.2f} CPU s per test",
                flush=True,
            )


if __name__ == "__main__":
    main()
