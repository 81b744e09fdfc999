"""Information flow in a small convolutional network, on scikit-learn's 1,797 digits.

python examples/digits_cnn.py --epochs 100 --out digits
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import torch
from sklearn.datasets import load_digits
from torch import nn
from torch.nn.functional import cross_entropy
from torch.utils.data import DataLoader, TensorDataset

import infoflow as fl


class DigitNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Sequential(nn.Conv2d(1, 8, 3, padding=1), nn.Tanh(), nn.AvgPool2d(2))
        self.conv2 = nn.Sequential(nn.Conv2d(8, 8, 3, padding=1), nn.Tanh(), nn.AvgPool2d(2))
        self.dense = nn.Sequential(nn.Flatten(), nn.Linear(32, 8), nn.Tanh())
        self.output = nn.Linear(8, 10)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.output(self.dense(self.conv2(self.conv1(images))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=100)
    parser.add_argument("--checkpoints", type=int, default=8)
    parser.add_argument("--out", type=Path, default=Path("digits"))
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)

    torch.manual_seed(0)
    digits = load_digits()
    images = torch.tensor(digits.images[:, None] / 16, dtype=torch.float32)
    labels = torch.tensor(digits.target)
    loader = DataLoader(TensorDataset(images, labels), batch_size=64, shuffle=True)
    model = DigitNet()
    optimiser = torch.optim.Adam(model.parameters(), lr=3e-3)

    fl.nn.add_noise(model, ["conv1", "conv2", "dense"], sigma=0.1)
    flows = []
    for epoch in range(options.epochs + 1):
        for batch, targets in loader if epoch else ():
            optimiser.zero_grad()
            cross_entropy(model(batch), targets).backward()
            optimiser.step()
        if epoch in fl.nn.log_steps(options.epochs, options.checkpoints):
            loss = cross_entropy(model(images), labels)
            flows.append(fl.nn.information_flow(model, loader, step=epoch, loss=loss, rng=0))

    history = fl.InformationFlow.concat(flows)
    print(history)
    history.save(options.out / "history.json")
    for kind in ("plane", "epochs", "clusters", "distances"):
        fl.plot(history, kind=kind).figure.savefig(options.out / f"{kind}.png", dpi=150)
        plt.close()


if __name__ == "__main__":
    main()
