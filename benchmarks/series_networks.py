"""Graphs of autoregressive networks, against their true links and rates.

    python benchmarks/series_networks.py linear
    python benchmarks/series_networks.py nonlinear --runs 5
    python benchmarks/series_networks.py nonlinear --series 30

`--peer` also runs PCMCI with CMIknn on the first network, and stops it once it has used 10.5 times
our CPU time. Exits with 1 if a target is missed.
"""

import argparse
import signal
import sys
import time

import numpy as np

import infoflow as fl

ALPHA, LAGS, SPEED_UP = 0.05, 2, 10


class OutOfTime(BaseException):
    pass


def timed_graph(network: fl.datasets.GraphTask) -> tuple[fl.InformationGraph, float]:
    start = time.process_time()
    graph = fl.directed_information_graph(network.data, lags=LAGS, alpha=ALPHA, rng=0, n_jobs=1)
    return graph, time.process_time() - start


def linear(seeds: range, n_series: int) -> bool:
    errors = []
    for seed in seeds:
        network = fl.datasets.autoregressive_network(10_000, n_series=n_series, rng=seed)
        graph, seconds = timed_graph(network)
        errors.append(np.abs(graph.values - network.rates).max())
        print(
            f"seed {seed}: largest rate {network.rates.max():.3f}, largest error {errors[-1]:.4f} "
            f"nats (target 0.02), {seconds:.0f} CPU s",
            flush=True,
        )
        errors.append(error_of_strongest_alone(network))
        print(f"  directed_information on the strongest link: error {errors[-1]:.4f} nats")
    return max(errors) <= 0.02


def error_of_strongest_alone(network: fl.datasets.GraphTask) -> float:
    link, data = np.unravel_index(network.rates.argmax(), network.rates.shape), network.data
    found = fl.directed_information(
        *data.T[list(link)], given=np.delete(data, link, axis=1), lags=LAGS, rng=0, n_jobs=1
    )
    return abs(found.value - network.rates[link])


def nonlinear(seeds: range, n_series: int, n_rows: int, with_peer: bool) -> bool:
    scores, false_shares, right_lags, is_quick = [], [], [], True
    for seed in seeds:
        network = fl.datasets.autoregressive_network(
            n_rows, n_series=n_series, n_links=3 * n_series // 2, nonlinear=True, rng=seed
        )
        graph, seconds = timed_graph(network)
        n_true, n_found = network.adjacency.sum(), graph.adjacency.sum()
        n_right = np.sum(graph.adjacency & network.adjacency)
        scores.append(2 * n_right / (n_true + n_found))
        false_shares.append(1 - n_right / n_found if n_found else 0.0)
        lags = 1 + np.abs(network.coefficients).argmax(axis=0)
        right_lags += list((graph.lags == lags)[network.adjacency])
        absent = graph.pvalues[~network.adjacency & ~np.eye(n_series, dtype=bool)]
        print(
            f"seed {seed}: {n_right} of {n_true} links and {n_found - n_right} false, p ≤ {ALPHA} "
            f"on {np.sum(absent <= ALPHA)} of {len(absent)} absent links, {seconds:.0f} CPU s",
            flush=True,
        )
        if with_peer and seed == seeds[0]:
            is_quick = race(network.data, seconds)
    print(f"Mean F1 {np.mean(scores):.3f} (target 0.95)")
    print(f"The right lag on {np.mean(right_lags):.1%} of true links (target 95%)")
    print(f"Mean share of false links {np.mean(false_shares):.3f} (target {ALPHA})")
    is_right = min(np.mean(scores), np.mean(right_lags)) >= 0.95
    return bool(is_right and np.mean(false_shares) <= ALPHA and is_quick)


def race(data: np.ndarray, ours: float) -> bool:
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.cmiknn import CMIknn
    from tigramite.pcmci import PCMCI

    def stop(*_: object) -> None:
        # The timer counts ticks, which run ahead of the CPU clock on a busy machine.
        if time.process_time() - start > 1.05 * SPEED_UP * ours:
            raise OutOfTime

    run_test, n_begun = CMIknn.run_test, 0

    def counted(*args: object, **options: object) -> object:
        nonlocal n_begun
        n_begun += 1
        return run_test(*args, **options)

    CMIknn.run_test = counted
    # Its own choice of a block length fails under this NumPy, and would only cost it more time.
    test = CMIknn(workers=1, seed=0, sig_blocklength=1)
    signal.signal(signal.SIGPROF, stop)
    start, ending = time.process_time(), "finished"
    signal.setitimer(signal.ITIMER_PROF, 1, 1)
    try:
        PCMCI(DataFrame(data), test).run_pcmci(tau_min=1, tau_max=LAGS, pc_alpha=ALPHA)
    except OutOfTime:
        ending = "was stopped, so the ratio is a lower bound,"
    signal.setitimer(signal.ITIMER_PROF, 0)
    theirs = time.process_time() - start
    print(
        f"PCMCI {ending} after {theirs:.0f} CPU s, in its test number {n_begun}: "
        f"{theirs / ours:.1f} times ours (target {SPEED_UP})",
        flush=True,
    )
    return theirs >= SPEED_UP * ours


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=["linear", "nonlinear"])
    parser.add_argument("--series", type=int, help="5 for linear and 10 for nonlinear by default")
    parser.add_argument("--rows", type=int, default=2000, help="of a nonlinear network")
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--peer", action="store_true")
    arguments = parser.parse_args()
    seeds = range(1, 1 + arguments.runs)
    if arguments.case == "linear":
        sys.exit(not linear(seeds, arguments.series or 5))
    sys.exit(not nonlinear(seeds, arguments.series or 10, arguments.rows, arguments.peer))
