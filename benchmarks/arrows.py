"""`discover` beside FLOP, causal-learn's PC and PCMCI+, and beside the empty and the full graph.

F1 counts ordered pairs, and a link with no arrow as both. Columns are shuffled and standardised.

    python benchmarks/arrows.py --arrays light_tunnel.npz random_curves.npz
    python benchmarks/arrows.py --sachs sachs.csv sachs_truth.csv
    python benchmarks/arrows.py --tables 20 --networks 10

An .npz file holds `data` and `truth[source, target]`, with or without a first axis of runs. The
peers need `pip install flopsearch causal-learn tigramite`. "pc-infoflow" is PC with this package's
test; it is slow, so it runs only if `--methods` names it.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from arrow_tasks import awkward_table, network

import infoflow as fl

LAGS = 2


def numbers(frame):
    """For the peers, which take no categories."""
    return frame.apply(lambda c: c if c.dtype.kind in "if" else pd.factorize(c)[0]).to_numpy(float)


def ours(frame, lags):
    return fl.discover(frame, lags=lags, rng=0, n_jobs=1, progress=False).adjacency


def flop(frame, lags):
    import flopsearch

    return flopsearch.flop(numbers(frame), 2.0, restarts=50) > 0  # an open link is 2 in both


def pc(frame, lags, **test):
    from causallearn.search.ConstraintBased.PC import pc

    marks = pc(numbers(frame), 0.05, show_progress=False, **test).G.graph
    return (marks == -1) | ((marks == 1) & (marks.T == 1))


def pc_infoflow(frame, lags):
    from infoflow.integrations.causallearn import TEST

    return pc(frame, lags, indep_test=TEST, rng=0)


def pcmci_plus(frame, lags):
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.parcorr import ParCorr
    from tigramite.pcmci import PCMCI

    search = PCMCI(DataFrame(numbers(frame)), ParCorr(), verbosity=0)
    marks = search.run_pcmciplus(tau_max=lags, pc_alpha=0.01)["graph"]
    return np.isin(marks, ["-->", "o-o", "x-x"]).any(axis=2)


METHODS = {
    "discover": ours,
    "flop": flop,
    "pc": pc,
    "pc-infoflow": pc_infoflow,
    "pcmci+": pcmci_plus,
    "empty": lambda frame, lags: np.zeros((frame.shape[1],) * 2, dtype=bool),
    "full": lambda frame, lags: np.ones((frame.shape[1],) * 2, dtype=bool),
}


def shuffled(frame, truth, seed=0):
    order = np.random.default_rng(seed).permutation(frame.shape[1])
    frame = frame.iloc[:, order].apply(
        lambda c: (c - c.mean()) / c.std() if c.dtype.kind in "if" else c
    )
    return frame, np.asarray(truth, dtype=bool)[np.ix_(order, order)]


def cases(options):
    for path in options.arrays:
        stored = np.load(path)
        data, truth = (
            stored[key].reshape(-1, *stored[key].shape[-2:]) for key in ("data", "truth")
        )
        for own, known in zip(data, truth, strict=True):
            yield path.stem, 0, *shuffled(pd.DataFrame(own.astype(float)), known)
    if options.sachs:
        frame, links = map(pd.read_csv, options.sachs)
        frame = frame[frame.pop("condition") == "cd3_cd28"]
        truth = pd.crosstab(links.source, links.target).reindex(
            frame.columns, columns=frame.columns
        )
        yield "sachs", 0, *shuffled(frame, truth.fillna(0))
    for seed in range(options.seed, options.seed + options.tables):
        data, truth = awkward_table(seed)
        yield "awkward tables", 0, *shuffled(pd.DataFrame(data), truth)
    for curved in (False, True):
        for seed in range(options.seed, options.seed + options.networks):
            data, truth = network(seed, curved, lags=LAGS)
            name = "curved networks" if curved else "linear networks"
            yield name, LAGS, *shuffled(pd.DataFrame(data), truth)


def figures(found, truth):
    found = found & ~np.eye(len(found), dtype=bool)
    links, true_links, arrows = found | found.T, truth | truth.T, found & ~found.T
    return {
        "F1": 2 * np.sum(found & truth) / (found.sum() + truth.sum()),
        "true links": np.sum(links & true_links) / 2,
        "false links": np.sum(links & ~true_links) / 2,
        "right arrows": np.sum(arrows & truth),
        "wrong arrows": np.sum(arrows & truth.T & ~truth),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--arrays", type=Path, nargs="+", default=[])
    parser.add_argument("--sachs", type=Path, nargs=2, metavar=("DATA", "TRUTH"))
    parser.add_argument("--tables", type=int, default=0)
    parser.add_argument("--networks", type=int, default=0)
    parser.add_argument("--seed", type=int, default=100, help="of the first table or network")
    usual = [name for name in METHODS if name != "pc-infoflow"]
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=usual)
    options, rows = parser.parse_args(), []
    warnings.simplefilter("ignore")
    for name in options.methods:  # so that no time goes on imports
        METHODS[name](pd.DataFrame(network(0, True, 300)[0]), int(name == "pcmci+"))
    for case, lags, frame, truth in cases(options):
        unsuited = ("flop", "pc", "pc-infoflow") if lags else ("pcmci+",)
        for name in (name for name in options.methods if name not in unsuited):
            start = time.process_time()
            found = METHODS[name](frame, lags)
            seconds = time.process_time() - start
            rows.append({"case": case, "method": name, **figures(found, truth), "CPU s": seconds})
            if (case, name) == ("sachs", "discover"):
                names = frame.columns
                print(
                    "Sachs:",
                    [f"{names[i]} -> {names[j]}" for i, j in np.argwhere(found & ~found.T)],
                )
    print(pd.DataFrame(rows).groupby(["case", "method"], sort=False).mean().round(2).to_string())


if __name__ == "__main__":
    main()
