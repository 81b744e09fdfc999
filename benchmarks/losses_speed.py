"""A training step without conditions against torch-mist's NWJ, with the same critic and pairs.

OMP_NUM_THREADS=1 python benchmarks/losses_speed.py

A step is the loss, a backward pass to x, y and the critic, and Adam. To raise information,
torch-mist needs one backward pass. To lower it, it needs one for the critic and one for the data.
"""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch_mist.critic import JointCritic
from torch_mist.estimators import NWJ

import infoflow as fl

ROUNDS, STEPS = 15, 4
Step = Callable[[Tensor, Tensor], None]


def steps(width: int, k: int) -> dict[str, Step]:
    bound = fl.nn.InformationBound(width, width, k=k)
    peer = NWJ(JointCritic(fl.nn.InformationBound(width, width).critic), neg_samples=k)
    # At so low a rate the weights stay ordinary, and neither side meets denormals.
    our_optimiser, its_optimiser = (
        torch.optim.Adam(module.parameters(), 1e-6) for module in (bound, peer)
    )

    def one_call(sign: int, x: Tensor, y: Tensor) -> None:
        our_optimiser.zero_grad()
        value, loss = bound.value_and_loss(x, y)
        (loss + sign * value).backward()
        our_optimiser.step()

    def two_calls(sign: int, x: Tensor, y: Tensor) -> None:
        our_optimiser.zero_grad()
        (bound.critic_loss(x, y) + sign * bound(x, y)).backward()
        our_optimiser.step()

    def raising(x: Tensor, y: Tensor) -> None:
        its_optimiser.zero_grad()
        peer.loss(x, y).backward()
        its_optimiser.step()

    def lowering(x: Tensor, y: Tensor) -> None:
        its_optimiser.zero_grad()
        loss = peer.loss(x, y)
        loss.backward(inputs=list(peer.parameters()), retain_graph=True)
        (-loss).backward(inputs=[x, y])
        its_optimiser.step()

    ours = {
        f"{name}, {aim}": partial(step, sign)
        for name, step in (("one call", one_call), ("two calls", two_calls))
        for aim, sign in (("raising", -1), ("lowering", 1))
    }
    return ours | {"raising": raising, "lowering": lowering}


def compare(n_rows: int, width: int, k: int) -> None:
    paths = steps(width, k)
    times: dict[str, list[float]] = {name: [] for name in paths}
    for _ in range(ROUNDS):  # in turns, so that a busy spell slows all alike
        for name, step in paths.items():
            # Fresh batches, since torch-mist caches its results by their inputs.
            batches = [batch.requires_grad_() for batch in torch.randn(2 * STEPS, n_rows, width)]
            began = time.process_time()
            for x, y in zip(batches[::2], batches[1::2], strict=True):
                step(x, y)
            times[name].append((time.process_time() - began) / STEPS)
    print(f"{n_rows} rows, {width} + {width} columns, k = {k}")
    for ours in list(paths)[:-2]:
        ratio = np.median(np.divide(times[ours], times[ours.partition(", ")[2]]))
        print(f"  {ours:20} {1e3 * np.median(times[ours]):5.1f} ms, {ratio:.2f} of its", flush=True)


def main() -> None:
    torch.set_num_threads(1)
    for n_rows, width in ((256, 1), (256, 20), (1024, 20)):
        for k in (4, 1):
            compare(n_rows, width, k)


if __name__ == "__main__":
    main()
