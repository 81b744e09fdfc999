"""Rejections at 5% by the default test and its peers, on null tasks and on weakened ones.

python benchmarks/independence_power.py TASKS.py [--runs 100] [--cmiknn-runs 20] [--rows 400]

A peer's power counts only where it holds its level, which the first rows show.
"""

import argparse
from functools import partial

import numpy as np
from independence_cases import load_tasks
from independence_peers import PEERS, ours

# Noise added to y, in units of its spread: enough, at 400 rows, to keep the tests below 100%.
NOISE = {
    "chain_d5": 3, "chain_d25": 4, "bent": 1.5, "bent_wide": 1.3, "sign_flip": 2.3, "rotation": 4,
    "post_nonlinear": 6, "folded": 2.5, "student": 6, "uniform": 2, "swirl": 3.5, "binary": 2.5,
}  # fmt: skip


def weakened(task, noise, n_rows, seed):
    rng = np.random.default_rng([n_rows, seed])
    x, y, z = task(rng, n_rows)
    spread = np.subtract(*np.quantile(y, [0.75, 0.25], axis=0)) / 1.35
    return x, y + noise * spread * rng.normal(size=y.shape), z


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tasks", help="a file whose TASKS return (x, y, z, nats)")
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--cmiknn-runs", type=int, default=20)
    parser.add_argument("--cmiknn-resamples", type=int, default=39)
    parser.add_argument("--rows", type=int, default=400)
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--cases", nargs="+")
    args = parser.parse_args()
    null, dependent = load_tasks(args.tasks)
    peers = PEERS | {"cmiknn": partial(PEERS["cmiknn"], n_resamples=args.cmiknn_resamples)}
    tests = {"infoflow": ours} | {name: peers[name] for name in args.peers}
    print(f"{'':16}" + "".join(f"{name:>10}" for name in tests))
    tasks = null | dependent
    for name in args.cases or tasks:
        task = tasks[name]
        noise, shares = 0 if name in null else NOISE.get(name, 2), []
        for label, test in tests.items():
            seeds = range(args.cmiknn_runs if label == "cmiknn" else args.runs)
            pvalues = [test(*weakened(task, noise, args.rows, seed), seed) for seed in seeds]
            shares.append(np.mean(np.array(pvalues) <= 0.05))
        print(f"{name:16}" + "".join(f"{share:10.0%}" for share in shares), flush=True)


if __name__ == "__main__":
    main()
