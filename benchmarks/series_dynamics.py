"""Graphs of dynamical systems against their true links, and beside linear PCMCI.

    python benchmarks/series_dynamics.py lorenz96 --runs 3
    python benchmarks/series_dynamics.py predator_prey --runs 3
    python benchmarks/series_dynamics.py var3.npz --lags 3

A file holds `data`, shaped [run, time, series] or [run, trial, time, series], and `truth`, shaped
[run, source, target]. docs/benchmarks/series.md credits the published ones. Exits with 1 if a
target is missed.
"""

import argparse
import sys
import time
import warnings
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score, roc_auc_score
from tigramite.data_processing import DataFrame
from tigramite.independence_tests.parcorr import ParCorr
from tigramite.pcmci import PCMCI

import infoflow as fl

STEPS = {"lorenz96": 500, "predator_prey": 2000}
# The least area and F1, and the most CPU time as a multiple of PCMCI's.
TARGETS = {
    "lorenz96": (0.99, 0, 3),
    "predator_prey": (0.97, 0, 3),
    "lorenz96_f40": (0.98, 0.85, np.inf),
    "lorenz96_f10": (0.95, 0, np.inf),
    "var3": (0.99, 0, np.inf),
    "dream3": (0.68, 0, 60),
}


def read_runs(case: str, n_runs: int) -> list[tuple[np.ndarray, np.ndarray]]:
    if case in STEPS:
        tasks = (getattr(fl.datasets, case)(STEPS[case], rng=11 + run) for run in range(n_runs))
        return [(task.data, task.adjacency) for task in tasks]
    with np.load(case) as file:
        return list(zip(file["data"], file["truth"].astype(bool), strict=True))


def scores(truth: np.ndarray, values: np.ndarray, adjacency: np.ndarray) -> tuple[float, float]:
    links = ~np.eye(len(truth), dtype=bool)
    return roc_auc_score(truth[links], values[links]), f1_score(truth[links], adjacency[links])


def ours(data: np.ndarray, truth: np.ndarray, lags: int | str) -> tuple[float, ...]:
    start = time.process_time()
    graph = fl.directed_information_graph(data, lags=lags, rng=0, n_jobs=1, progress=False)
    seconds = time.process_time() - start
    return *scores(truth, graph.values, graph.adjacency), seconds


def pcmci(data: np.ndarray, truth: np.ndarray, lags: int) -> tuple[float, ...]:
    """Trials would take it too long, so there it only sets the clock, on 20 series of 500 steps."""
    is_clock = data.ndim == 3
    data = fl.datasets.lorenz96(500, rng=0).data if is_clock else data
    start = time.process_time()
    found = PCMCI(DataFrame(data.astype(float)), ParCorr()).run_pcmci(
        tau_min=1, tau_max=lags, pc_alpha=0.05, fdr_method="fdr_bh"
    )
    seconds = time.process_time() - start
    if is_clock:
        return np.nan, np.nan, seconds
    values, pvalues = np.abs(found["val_matrix"][..., 1:]), found["p_matrix"][..., 1:]
    return *scores(truth, values.max(axis=2), pvalues.min(axis=2) <= 0.05), seconds


def main(case: str, lags: int | str, n_runs: int) -> bool:
    small = fl.datasets.lorenz96(100, n_series=6, rng=0)
    ours(small.data, small.adjacency, 1)  # so that imports are not timed
    rows = []
    for data, truth in read_runs(case, n_runs):
        rows.append([*ours(data, truth, lags), *pcmci(data, truth, 2 if lags == "auto" else lags)])
        print(np.round(rows[-1], 3), flush=True)
    area, f1, seconds, *theirs = np.mean(rows, axis=0)
    print(f"infoflow: AUROC {area:.3f}, F1 {f1:.2f}, {seconds:.1f} CPU s")
    print("PCMCI with ParCorr: AUROC {:.3f}, F1 {:.2f}, {:.1f} CPU s".format(*theirs))
    print(f"Ours takes {seconds / theirs[2]:.1f} times as long")
    least_area, least_f1, most_time = TARGETS.get(Path(case).stem, (0, 0, np.inf))
    # DREAM3's target is for each of its networks.
    area = np.min(rows, axis=0)[0] if Path(case).stem == "dream3" else area
    return bool(area >= least_area and f1 >= least_f1 and seconds <= most_time * theirs[2])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", help="lorenz96, predator_prey, or a .npz file")
    parser.add_argument(
        "--lags", type=lambda text: text if text == "auto" else int(text), default=2
    )
    parser.add_argument("--runs", type=int, default=3, help="of a generator")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", fl.EstimationWarning)
    sys.exit(not main(arguments.case, arguments.lags, arguments.runs))
