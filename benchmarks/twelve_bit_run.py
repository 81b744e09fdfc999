"""The 12-bit run: the cost of measuring against that of training, and the quality of the bounds.

OMP_NUM_THREADS=1 python benchmarks/twelve_bit_run.py [HISTORY.json]
"""

import runpy
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import torch

import infoflow as fl

EPOCHS, CHECKPOINTS = 10_000, 84


def main() -> None:
    warnings.simplefilter("ignore", fl.EstimationWarning)
    example = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "twelve_bit.py"))
    torch.set_num_threads(1)
    torch.manual_seed(0)
    model, task = example["make_model"](), example["TASK"]

    def measure(step: int, loss: object, method: str = "auto") -> fl.InformationFlow:
        return fl.nn.information_flow(
            model,
            task.inputs,
            labels=task.labels,
            step=step,
            loss=loss,
            method=method,
            rng=step,
            n_jobs=1,
        )

    flows, measuring, start = [], 0.0, time.process_time()
    for epoch, losses in example["train"](model, EPOCHS, CHECKPOINTS):
        paused = time.process_time()
        flows.append(measure(epoch, losses))
        measuring += time.process_time() - paused
    training = time.process_time() - start - measuring

    history = fl.InformationFlow.concat(flows)
    frame = history.to_frame()
    widths = (frame.i_x_high - frame.i_x_low).groupby(frame.layer)
    rises = np.diff(frame.i_x.to_numpy().reshape(CHECKPOINTS, -1), axis=1)
    stderr = frame[["i_x_stderr", "i_y_stderr"]].to_numpy().max()
    print(f"training {training:.0f} s, measuring {measuring:.0f} s")
    print(f"ratio {measuring / training:.2f} (target 3)")
    print(f"largest standard error {stderr:.4f} (target 0.01)")
    print(f"median bracket {(frame.i_x_high - frame.i_x_low).median():.3f} (target 0.15)")
    print(f"largest rise from one layer to the next {rises.max():.4f}")
    print(widths.agg(["median", "max"]).round(3), history, sep="\n")
    print(measure(EPOCHS, None, "propagation"))
    if len(sys.argv) > 1:
        history.save(sys.argv[1])


if __name__ == "__main__":
    main()
