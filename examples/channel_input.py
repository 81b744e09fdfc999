"""Learn what to send through three Gaussian channels, and report a rate that is not overstated.

python examples/channel_input.py --out channel-input.png
"""

import argparse
import math
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import torch
from matplotlib.figure import Figure
from torch import Tensor, nn

import infoflow as fl

N_MESSAGES = 256


class Channel(NamedTuple):
    name: str
    capacity: float  # in nats, with unit noise: by Blahut-Arimoto, or in closed form
    constrain: Callable[[Tensor], Tensor]
    is_tapped: bool = False

    def use(self, encoder: Tensor, n_rows: int) -> tuple[Tensor, Tensor, Tensor | None]:
        """What is sent, what is received, and what an eavesdropper hears through more noise."""
        x = self.constrain(encoder)[torch.randint(N_MESSAGES, (n_rows,))]
        y = x + torch.randn_like(x)
        return x, y, y + math.sqrt(3) * torch.randn_like(y) if self.is_tapped else None


def limit_power(x: Tensor) -> Tensor:
    return x / x.square().mean().sqrt().clamp(min=1)


# A sine reaches its peak, where a tanh would only approach it.
CHANNELS = [
    Channel("Peak amplitude 1", 0.3368, torch.sin),
    Channel("Peak amplitude 3", 0.8814, lambda x: 3 * x.sin()),
    Channel("Wiretap at mean power 1", math.log(2 / 1.25) / 2, limit_power, is_tapped=True),
]


def train(channel: Channel, encoder: Tensor, steps: int) -> None:
    bound = fl.nn.InformationBound(1, 1, given_dim=int(channel.is_tapped))
    optimiser = torch.optim.Adam(
        [{"params": [encoder], "lr": 0.05}, {"params": bound.parameters(), "lr": 5e-3}]
    )
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        x, y, z = channel.use(encoder, 256)
        information, critic_loss = bound.value_and_loss(x, y, given=z)
        optimiser.zero_grad()
        (critic_loss - information).backward()
        optimiser.step()
        schedule.step()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1500)
    parser.add_argument("--samples", type=int, default=20_000)
    parser.add_argument("--out", type=Path, default=Path("channel-input.png"))
    options = parser.parse_args()

    torch.manual_seed(0)
    figure = Figure(figsize=(10.5, 3.3), layout="constrained")
    for channel, axes in zip(CHANNELS, figure.subplots(1, len(CHANNELS)), strict=True):
        encoder = nn.Parameter(0.2 * torch.randn(N_MESSAGES, 1))  # a point for each message
        before = channel.use(encoder, options.samples)[0].detach()
        train(channel, encoder, options.steps)

        # The encoder was trained to please the critic, so judge it by other means and other rows.
        with torch.no_grad():
            x, y, z = channel.use(encoder, options.samples)
        estimate = fl.mutual_information(x, y, given=z, rng=0)
        rate = f"rate at least {estimate.interval[0]:.3f} of {channel.capacity:.3f} nats"
        print(f"{channel.name}: {rate} (estimate {estimate.value:.3f})")

        for label, sent, alpha in (("before", before, 0.4), ("learnt", x, 0.8)):
            axes.hist(sent[:, 0], 61, range=(-3.05, 3.05), density=True, alpha=alpha, label=label)
        axes.set(title=f"{channel.name}\n{rate}", xlabel="Input X", ylabel="Density")
        axes.legend()
    figure.savefig(options.out, dpi=110)


if __name__ == "__main__":
    main()
