"""Graphs of a river and of a freeway, and the delay of a neuron, against what is known of them.

    python benchmarks/series_real.py danube danube_main_stem.csv
    python benchmarks/series_real.py traffic traffic_i405.csv --estimator auto
    python benchmarks/series_real.py grasshopper grasshopper.csv

docs/benchmarks/series.md describes and credits the files. In the first two, neighbouring columns
are neighbours on the ground. Exits with 1 if a target is missed.
"""

import argparse
import itertools
import sys
import time
import warnings

import numpy as np
import pandas as pd

import infoflow as fl

# A source worth drawing takes at least 5% off the variance of the target's forecast error.
THRESHOLD = -np.log(1 - 0.05) / 2


def timed_graph(frame: pd.DataFrame, estimator: str, **options: object) -> fl.InformationGraph:
    start = time.process_time()
    graph = fl.directed_information_graph(frame, estimator=estimator, rng=0, n_jobs=1, **options)
    print(f"{options}: {len(graph.edges)} links in {time.process_time() - start:.0f} CPU s")
    print(pd.DataFrame(graph.values, graph.nodes, graph.nodes).round(3).to_string())
    return graph


def danube(frame: pd.DataFrame, estimator: str) -> bool:
    """Water runs from the last column to the first."""
    options = {"lags": 2, "time": "date", "instantaneous": True, "threshold": THRESHOLD}
    graph = timed_graph(frame, estimator, **options)
    strengths, linked = graph.values + graph.values.T, graph.adjacency | graph.adjacency.T
    pairs = sorted(itertools.combinations(range(12), 2), key=lambda pair: -strengths[pair])
    n_river = sum(j - i == 1 for i, j in pairs[:11])
    print(f"River links among the 11 strongest pairs: {n_river} (target 10)")
    n_linked, n_true = int(np.triu(linked).sum()), int(np.diag(linked, 1).sum())
    print(f"Linked pairs: {n_linked} (target 20), with {n_true} of the 11 true", flush=True)
    values = timed_graph(frame, estimator, lags=2, time="date").values
    n_downstream = int(np.sum(np.diag(values, -1) > np.diag(values, 1)))
    print(f"Downstream outweighs upstream on {n_downstream} of 11 (target 9)")
    return n_river >= 10 and n_downstream >= 9 and n_linked <= 20 and n_true == 11


def traffic(frame: pd.DataFrame, estimator: str) -> bool:
    """A Markov order of 5 is 4 lags and the present."""
    options = {"lags": 4, "instantaneous": True, "groups": "day", "time": "timestamp"}
    values = timed_graph(frame, estimator, nan_policy="omit", **options).values
    counts = []
    for name, strengths in (("outgoing", values), ("incoming", values.T)):
        counts.append(int(np.sum(np.abs(strengths.argmax(axis=1) - np.arange(7)) == 1)))
        print(f"Strongest {name} link is with a neighbour: {counts[-1]} of 7 (target 7)")
    return min(counts) == 7


def grasshopper(frame: pd.DataFrame, estimator: str) -> bool:
    start, options = time.process_time(), {"estimator": estimator, "rng": 0, "n_jobs": 1}
    scan = fl.lag_scan("stimulus", "spike", max_lag=20, time="ms", data=frame, **options)
    print(scan.to_frame().round(4).to_string())
    print(f"The peak is at {scan.best_lag} ms (target 7); {time.process_time() - start:.0f} CPU s")
    return scan.best_lag == 7


CASES = {"danube": danube, "traffic": traffic, "grasshopper": grasshopper}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=CASES)
    parser.add_argument("file")
    parser.add_argument("--estimator", default="auto")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", fl.EstimationWarning)
    sys.exit(not CASES[arguments.case](pd.read_csv(arguments.file), arguments.estimator))
