"""`information_flow` against known values: the error, and where the bounds lie about the truth.

OMP_NUM_THREADS=1 python benchmarks/network_accuracy.py
"""

import runpy
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

import infoflow as fl

TRUTHS = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "network_truths.py"))
Case = tuple[nn.Module, np.ndarray, list[float]]  # the truths are those of the last layers


def one_neuron() -> Iterator[Case]:
    task = fl.datasets.one_neuron()
    for weight, bias in ((1, 0.0), (1, -2.0), (2, -4.0), (5, -10.0)):
        model = nn.Sequential(
            TRUTHS["dense"]([[weight]], bias), nn.Tanh(), fl.nn.GaussianNoise(0.05)
        )
        yield model, task.inputs, [task.information(weight, bias, 0.05)]


def cube_corners() -> Iterator[Case]:
    for d, sigma in ((1, 1.0), (5, 0.5), (10, 0.1), (10, 1.0), (15, 0.5), (15, 1.0)):
        corners, one_bit = TRUTHS["cube_case"](d, sigma)
        yield fl.nn.GaussianNoise(sigma), corners, [d * one_bit]


def linear() -> Iterator[Case]:
    shapes = ((8, [2] * 4, 0.2), (256, [6] * 4, 0.2), (1024, [10, 10, 7, 5], 0.15))
    for n, widths, spread in (*shapes, (256, [32] * 3, 0.05), (256, [8, 200, 8], 0.03)):
        for gain in (1, 10):
            yield TRUTHS["linear_case"](n, widths, gain, spread, n_draws=2**18)


def wide_linear() -> Iterator[Case]:
    for width, spread in ((128, 0.05), (512, 0.02), (1500, 0.01)):
        model, inputs, truths = TRUTHS["linear_case"](128, [8, width, width], 3, spread, 2**16)
        yield model, inputs, truths[1:]


def bent() -> Iterator[Case]:
    for n, activation in ((4, nn.Tanh()), (64, nn.ReLU()), (512, nn.Tanh())):
        model, inputs, _, (i_x, _) = TRUTHS["bent_case"](n, 10.0, activation)
        yield model, inputs, [i_x]


def score(case: Case, method: Any) -> list[tuple[float, float, float]]:
    model, inputs, truths = case
    records = fl.nn.information_flow(model, inputs, method=method, rng=0, n_jobs=1).records
    pairs = zip(records[-len(truths) :], truths, strict=True)
    return [(it.i_x - truth, it.i_x_low - truth, it.i_x_high - truth) for it, truth in pairs]


def main() -> None:
    warnings.simplefilter("ignore", fl.EstimationWarning)
    for family in (one_neuron, cube_corners, linear, bent, wide_linear):
        errors, lows, highs = np.array([row for case in family() for row in score(case, "auto")]).T
        inside = np.sum((lows <= 1e-9) & (highs >= -1e-9))
        print(
            f"{family.__name__:12} largest error {np.abs(errors).max():.4f} (target 0.02); truth "
            f"inside {inside} of {len(errors)}; widest bracket {np.max(highs - lows):.3f}"
        )
        print("  errors:", errors.round(3).tolist(), flush=True)


if __name__ == "__main__":
    main()
