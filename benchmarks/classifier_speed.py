"""CPU time of the default `Classifier` against the published schedule in plain PyTorch.

Both get one thread and the chain with 80,000 rows in 5 dimensions. The published schedule's 20
trials are alike, so a few are timed and scaled up. Exits with 1 under a ratio of 50.
"""

import argparse
import sys
import time

import numpy as np
import torch
from scipy.spatial import KDTree

import infoflow as fl
from infoflow.datasets import Task, gaussian_chain

N_TRIALS, K, TAU, EPOCHS = 20, 2, 1e-4, 300
TARGET = 50


def joint_and_product(chain: Task, rows: np.ndarray) -> torch.Tensor:
    x, y, z, m = chain.x[rows], chain.y[rows], chain.z[rows], len(rows) // K
    i, j = np.repeat(np.arange(m), K), m + KDTree(z[m:]).query(z[:m], K)[1].ravel()
    return torch.tensor(np.r_[np.c_[x, y, z], np.c_[x[j], y[i], z[i]]], dtype=torch.float32)


def plain_trial(chain: Task, rng: np.random.Generator) -> dict[str, float]:
    halves = np.split(rng.permutation(len(chain.x)), 2)
    training, test = (joint_and_product(chain, rows) for rows in halves)
    labels = (torch.arange(len(training)) < len(training) // 2).float()[:, None]
    network = torch.nn.Sequential(
        *(torch.nn.Linear(training.shape[1], 64), torch.nn.ReLU()),
        *(torch.nn.Linear(64, 64), torch.nn.ReLU()),
        *(torch.nn.Linear(64, 1), torch.nn.Sigmoid()),
    )
    optimiser = torch.optim.Adam(network.parameters(), lr=2e-3)
    for _ in range(EPOCHS):
        optimiser.zero_grad()
        torch.nn.BCELoss()(network(training).clamp(TAU, 1 - TAU), labels).backward()
        optimiser.step()
    outputs = network(test).detach().double().clamp(TAU, 1 - TAU).numpy()
    joint, product = np.split(outputs / (1 - outputs), 2)
    ldr = np.log(joint).mean()
    return {"dv": ldr - np.log(product.mean()), "nwj": 1 + ldr - product.mean(), "ldr": ldr}


def timed(chain: Task, estimator: fl.Classifier) -> tuple[float, dict[str, float]]:
    start = time.process_time()
    found = fl.mutual_information(
        chain.x, chain.y, given=chain.z, estimator=estimator, rng=0, n_jobs=1
    )
    return time.process_time() - start, dict(found.alternatives)


def show(label: str, seconds: float, bounds: dict[str, float]) -> None:
    figures = "  ".join(f"{name} {value:.3f}" for name, value in bounds.items())
    print(f"{label:32} {seconds:6.1f} CPU s  {figures}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2, help="published trials to time")
    parser.add_argument("--as-published", action="store_true", help="also run infoflow's form")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    # Imports and compilation are left out of both sides.
    torch.optim.Adam([torch.zeros(1, requires_grad=True)])
    timed(gaussian_chain(1000, rng=0), fl.Classifier(n_trials=1, epochs=1))

    chain, rng = gaussian_chain(80_000, dim=5, rng=0), np.random.default_rng(0)
    ours, bounds = timed(chain, fl.Classifier())
    show("Classifier()", ours, bounds)
    seconds = []
    for trial in range(arguments.trials):
        start = time.process_time()
        bounds = plain_trial(chain, rng)
        seconds.append(time.process_time() - start)
        show(f"plain PyTorch, trial {trial + 1}", seconds[-1], bounds)
    if arguments.as_published:
        options = fl.Classifier.as_published(n_trials=arguments.trials)
        show(f"as_published(n_trials={arguments.trials})", *timed(chain, options))
    theirs = N_TRIALS * np.mean(seconds)
    print(f"scaled to {N_TRIALS} trials: {theirs:.0f} CPU s, {theirs / ours:.0f} times the default")
    return int(theirs / ours < TARGET)


if __name__ == "__main__":
    sys.exit(main())
