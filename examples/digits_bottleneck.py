"""Trace accuracy against I(X;T) for a noisy bottleneck, on scikit-learn's 1,797 digits.

python examples/digits_bottleneck.py --out digits-bottleneck.png

The images were collected by E. Alpaydin (1998), and are from the UCI Machine Learning Repository.
"""

import argparse
import math
from pathlib import Path

import torch
from matplotlib.figure import Figure
from sklearn.datasets import load_digits
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

import infoflow as fl

SIGMA, WIDTH, N_TRAINING = 0.3, 8, 1200
# In nats. An image fixes its label, so a fixed weight would keep either H(Y) or nothing.
BUDGETS = {"I(X;T)": [0.5, 1.0, 1.5, 2.0, 2.5, 3.5, 5.0], "I(X;T|Y)": [0.02, 0.3, 1.0, 2.5]}


def train(images: Tensor, labels: Tensor, penalty: str, budget: float, steps: int) -> nn.Module:
    encoder = nn.Sequential(nn.Linear(64, 128), nn.ReLU(), nn.Linear(128, WIDTH))
    head = nn.Sequential(fl.nn.GaussianNoise(SIGMA), nn.Linear(WIDTH, 10))
    model = nn.Sequential(encoder, head)
    optimiser = torch.optim.Adam(model.parameters(), lr=5e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        rows = torch.randperm(len(images))[:256]
        signal, y = encoder(images[rows]), labels[rows]
        given = y if penalty == "I(X;T|Y)" else None
        excess = fl.nn.noisy_information(signal, sigma=SIGMA, given=given) - budget
        optimiser.zero_grad()
        (cross_entropy(head(signal), y) + 2 * excess.relu()).backward()
        optimiser.step()
        schedule.step()
    return model


@torch.no_grad()
def measure(model: nn.Module, images: Tensor, labels: Tensor) -> tuple[float, float, float]:
    """I(X;T), the accuracy, and the low end of an interval for I(T;Y)."""
    encoder, head = model.children()
    signal = encoder(images)
    kept = fl.nn.noisy_information(signal, sigma=SIGMA, n_draws=20).item()
    correct = head(signal.expand(20, -1, -1)).argmax(dim=2) == labels
    t = signal + SIGMA * torch.randn_like(signal)
    useful = fl.mutual_information(t, labels, discrete="y", rng=0)
    return kept, correct.float().mean().item(), useful.interval[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=800)
    parser.add_argument("--out", type=Path, default=Path("digits-bottleneck.png"))
    options = parser.parse_args()

    torch.manual_seed(0)
    digits = load_digits()
    images, labels = torch.tensor(digits.data / 16).float(), torch.tensor(digits.target)
    seen, fresh = torch.randperm(len(images)).tensor_split([N_TRAINING])

    figure = Figure(figsize=(9, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2, sharex=True)
    print("penalty   budget  I(X;T)  accuracy  I(T;Y) at least")
    for name, budgets in BUDGETS.items():
        points = []
        for budget in budgets:
            torch.manual_seed(1)
            model = train(images[seen], labels[seen], name, budget, options.steps)
            points.append(measure(model, images[fresh], labels[fresh]))
            print(f"{name:9} {budget:6}" + "{:8.2f}{:10.3f}{:8.2f}".format(*points[-1]), flush=True)
        kept, accuracy, useful = zip(*points, strict=True)
        left.plot(kept, accuracy, "o-", label=f"A budget for {name}")
        right.plot(kept, useful, "o-")
    for axes, label in ((left, "Accuracy"), (right, "I(T;Y) at least, nats")):
        axes.axvline(math.log(10), color="grey", linestyle=":", label="H(Y)")
        axes.set(xlabel="I(X;T) on held-out images, nats", ylabel=label)
    left.legend()
    figure.savefig(options.out, dpi=110)


if __name__ == "__main__":
    main()
