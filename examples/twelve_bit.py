"""Information flow in the 12-10-7-5-4-3-2 tanh network of Goldfeld et al. (2019).

    python examples/twelve_bit.py --epochs 10000 --out twelve_bit

Add --orthonormal to keep the weights near orthonormal.
"""

import argparse
import itertools
from collections.abc import Iterator
from pathlib import Path

import matplotlib.pyplot as plt
import torch
from torch import nn
from torch.nn.functional import cross_entropy

import infoflow as fl

TASK = fl.datasets.twelve_bit()
INPUTS, LABELS = torch.tensor(TASK.inputs), torch.tensor(TASK.labels)


def make_model() -> nn.Module:
    widths = itertools.pairwise([12, 10, 7, 5, 4, 3])
    hidden = {
        f"hidden{number}": nn.Sequential(nn.Linear(*shape), nn.Tanh())
        for number, shape in enumerate(widths, start=1)
    }
    model = nn.Sequential()
    for name, layer in (hidden | {"output": nn.Linear(3, 2)}).items():
        model.add_module(name, layer)
    fl.nn.add_noise(model, hidden, sigma=0.005)
    return model


def train(
    model: nn.Module, n_epochs: int, n_checkpoints: int, orthonormal: bool = False
) -> Iterator[tuple[int, dict[str, float]]]:
    """Pauses at log-spaced epochs, with the losses there."""
    training, test = torch.randperm(4096).split(3277)
    optimiser = torch.optim.Adam(model.parameters(), lr=4e-4)
    checkpoints = set(fl.nn.log_steps(n_epochs, n_checkpoints))
    for epoch in range(n_epochs + 1):
        for batch in training[torch.randperm(len(training))].split(256) if epoch else ():
            optimiser.zero_grad()
            cross_entropy(model(INPUTS[batch]), LABELS[batch]).backward()
            optimiser.step()
            if orthonormal:
                fl.nn.orthonormality_step(model)
        if epoch in checkpoints:
            losses = cross_entropy(model(INPUTS), LABELS, reduction="none").detach()
            yield (
                epoch,
                {"training loss": losses[training].mean(), "test loss": losses[test].mean()},
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=10_000)
    parser.add_argument("--checkpoints", type=int, default=30)
    parser.add_argument("--orthonormal", action="store_true")
    parser.add_argument("--out", type=Path, default=Path("twelve_bit"))
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)

    torch.manual_seed(0)
    model = make_model()
    history = fl.InformationFlow.concat(
        fl.nn.information_flow(model, INPUTS, labels=LABELS, step=epoch, loss=losses, rng=0)
        for epoch, losses in train(model, options.epochs, options.checkpoints, options.orthonormal)
    )
    print(history)
    history.save(options.out / "history.json")
    for kind in ("plane", "epochs", "binned", "clusters", "distances"):
        fl.plot(history, kind=kind).figure.savefig(options.out / f"{kind}.png", dpi=150)
        plt.close()


if __name__ == "__main__":
    main()
