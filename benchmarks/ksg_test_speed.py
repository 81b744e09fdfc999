"""CPU time of the KSG permutation test beside tigramite's CMIknn. The target is 20 times quicker.

python benchmarks/ksg_test_speed.py [--k 10] [--rows 2000] [--resamples 200]
"""

import argparse
import time

import numpy as np
from independence_peers import cmiknn, ours

import infoflow


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--k", type=int, default=10)
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--resamples", type=int, default=200)
    args = parser.parse_args()
    rng = np.random.default_rng(0)
    z = rng.normal(size=(args.rows, 3))
    x, y = z.sum(axis=1) + rng.normal(size=(2, args.rows))
    tests = {
        "infoflow": lambda count: ours(x, y, z, 0, infoflow.KSG(k=args.k), count),
        "CMIknn": lambda count: cmiknn(x, y, z, 0, args.k, count),
    }
    seconds = {}
    for name, test in tests.items():
        test(2)  # both compile on first use
        start = time.process_time()
        pvalue = test(args.resamples)
        seconds[name] = time.process_time() - start
        print(f"{name:9} p = {pvalue:.3f}  {seconds[name]:6.2f} CPU s")
    print(f"{seconds['CMIknn'] / seconds['infoflow']:.0f} times quicker")


if __name__ == "__main__":
    main()
