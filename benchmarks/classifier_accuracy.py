"""The default `Classifier` on three cases with known values. Exits with 1 if a bound is off."""

import argparse
import sys

import numpy as np

import infoflow as fl
from infoflow.datasets import Task, gaussian_chain


def sign_flip(n_rows: int, seed: int) -> Task:
    """One condition sets the sign of a correlation of 0.8, and another shifts both sides."""
    rng = np.random.default_rng(seed)
    z, (u, noise) = rng.normal(size=(n_rows, 5)), rng.normal(size=(2, n_rows))
    v = np.sign(z[:, 0]) * (0.8 * u + 0.6 * noise)
    return Task(u + z[:, 1], v + z[:, 1], z, -np.log(0.6))


CASES = {
    "chain": (lambda seed: gaussian_chain(80_000, dim=5, rng=seed), 0.3),
    "chain null": (lambda seed: gaussian_chain(80_000, dim=3, quantity="x;z|y", rng=seed), 0.02),
    "sign flip": (lambda seed: sign_flip(40_000, seed), 0.1),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--n-jobs", type=int, default=-1)
    arguments, missed = parser.parse_args(), False
    for name, (draw, tolerance) in CASES.items():
        for seed in range(arguments.seeds):
            task = draw(seed)
            found = fl.mutual_information(
                task.x,
                task.y,
                given=task.z,
                estimator="classifier",
                rng=seed,
                n_jobs=arguments.n_jobs,
            )
            error = max(abs(value - task.truth) for value in found.alternatives.values())
            missed |= error > tolerance
            bounds = "  ".join(f"{key} {value:z.4f}" for key, value in found.alternatives.items())
            print(
                f"{name:10}  seed {seed}  truth {task.truth:.4f}  {bounds}  "
                f"worst error {error:.4f} (at most {tolerance})",
                flush=True,
            )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
