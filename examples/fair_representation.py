"""A representation that is independent of a sensitive column given the label.

python examples/fair_representation.py --out fair-representation.png

T predicts Y, three or more visits to a doctor in a year. S is a physical limitation. If
I(T;S|Y) = 0, any decision made from T has the same error rates in both groups: equalised odds.

The table is the RAND Health Insurance Experiment's, as used by Cameron and Trivedi (2005). It is
in the public domain, and statsmodels ships it.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import torch
from matplotlib.figure import Figure
from sklearn.metrics import roc_auc_score
from statsmodels.datasets import randhie
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

import infoflow as fl

SIGMA, WIDTH = 0.3, 2


class Table(NamedTuple):
    inputs: Tensor
    s: Tensor
    y: Tensor

    def select(self, rows: Tensor) -> "Table":
        return Table(*(column[rows] for column in self))


def load() -> tuple[Table, Table]:
    """Rows to train on, and rows to judge by."""
    frame = randhie.load_pandas().data
    frame = frame[frame["physlm"].isin([0, 1])]  # the other values were imputed
    inputs = frame.drop(columns="mdvis")
    table = Table(
        torch.tensor(((inputs - inputs.mean()) / inputs.std()).to_numpy("float32")),
        torch.tensor(frame["physlm"].to_numpy("int64")),
        torch.tensor((frame["mdvis"] >= 3).to_numpy("int64")),
    )
    # One person's years are adjacent, so long runs keep most people on one side.
    is_fresh = torch.arange(len(frame)) // 200 % 3 == 0
    return table.select(~is_fresh), table.select(is_fresh)


def train(table: Table, weight: float, steps: int) -> tuple[nn.Module, nn.Module]:
    layers = nn.Linear(table.inputs.shape[1], 16), nn.Tanh(), nn.Linear(16, WIDTH), nn.Tanh()
    encoder, head = nn.Sequential(*layers, fl.nn.GaussianNoise(SIGMA)), nn.Linear(WIDTH, 1)
    bound = fl.nn.InformationBound(WIDTH, 2, given_dim=2)  # S and Y each have two classes
    optimiser = torch.optim.Adam(nn.ModuleList([encoder, head, bound]).parameters(), 3e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        inputs, s, y = table.select(torch.randperm(len(table.y))[:512])
        t = encoder(inputs)
        loss = binary_cross_entropy_with_logits(head(t)[:, 0], y.float())
        if weight:
            information, critic_loss = bound.value_and_loss(t, s, given=y)
            loss = loss + weight * information + critic_loss
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return encoder, head


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--weight", type=float, default=2.0)
    parser.add_argument("--out", type=Path, default=Path("fair-representation.png"))
    options = parser.parse_args()

    seen, (inputs, s, y) = load()
    figure = Figure(figsize=(9, 5.4), layout="constrained")
    panels = figure.subplots(2, 2, sharex=True, sharey="row")
    for weight, row in zip((0, options.weight), panels, strict=True):
        torch.manual_seed(0)
        encoder, head = train(seen, weight, options.steps)
        with torch.no_grad():
            t = encoder(inputs)
            risk = head(t)[:, 0].sigmoid()

        # An interval needs independent rows, and a person has up to five.
        leak = fl.mutual_information(t[::5], s[::5], given=y[::5], rng=0)
        useful = fl.mutual_information(t[::5], y[::5], rng=0)
        print(
            f"weight {weight:g}: I(T;S|Y) {leak.value:.4f}, at most {leak.interval[1]:.4f}; "
            f"I(T;Y) at least {useful.interval[0]:.4f}; AUC {roc_auc_score(y, risk):.3f}"
        )
        is_flagged = (risk > risk.median()).float()
        for label, axes in enumerate(row):
            groups = {
                "No limitation": (y == label) & (s == 0),
                "Limitation": (y == label) & (s == 1),
            }
            rates = " and ".join(f"{is_flagged[rows].mean():.0%}" for rows in groups.values())
            print(f"  Y = {label}: {rates} are above the median score, without and with S")
            for name, rows in groups.items():
                axes.hist(risk[rows], 32, range=(0, 0.8), density=True, alpha=0.55, label=name)
            visits = "3 or more" if label else "fewer than 3"
            axes.set_title(f"{'With' if weight else 'Without'} the penalty: {visits} visits")
    panels[0, 0].legend()
    figure.supxlabel("Predicted probability of 3 or more visits, on held-out rows")
    figure.supylabel("Density")
    figure.savefig(options.out, dpi=110)


if __name__ == "__main__":
    main()
