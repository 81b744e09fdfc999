"""Encoders trained on information, judged by quadrature, a closed form or KSG. Five seeds each.

OMP_NUM_THREADS=1 python benchmarks/losses_accuracy.py [CASE ...] [--bound nwj]
"""

import argparse
import math
import time
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
import torch
from scipy.special import entr, ndtri
from torch import Tensor, nn

import infoflow as fl

BATCH, STEPS = 256, 1000
# A source N(0, 1) as equally likely points, for quadrature.
QUANTILES = torch.tensor(ndtri((np.arange(2000) + 0.5) / 2000), dtype=torch.float32)[:, None]
Figures = dict[str, float]


def minimise(loss: Callable[[], Tensor], modules: Iterable[nn.Module], rate: float = 3e-3) -> None:
    optimiser = torch.optim.Adam(nn.ModuleList(modules).parameters(), rate, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, STEPS)
    for _ in range(STEPS):
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()
        schedule.step()


def network(n_inputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(n_inputs, 32), nn.Tanh(), nn.Linear(32, 1))


def through_noise(inputs: Tensor, variance: float = 1.0) -> float:
    """I(X; X + N(0, variance)) for equally likely inputs, by quadrature."""
    centres = inputs.detach().double().numpy() / math.sqrt(variance)
    grid, step = np.linspace(centres.min() - 8, centres.max() + 8, 801, retstep=True)
    density = np.exp(-((grid - centres) ** 2) / 2).mean(axis=0) / math.sqrt(2 * math.pi)
    return entr(density).sum() * step - math.log(2 * math.pi * math.e) / 2


def peak(amplitude: float, kind: str) -> Figures:
    """Y = X + N(0, 1) with |X| at most `amplitude`."""
    encoder, bound = network(1), fl.nn.InformationBound(1, 1, bound=kind)

    def send(source: Tensor) -> Tensor:
        return amplitude * encoder(source).tanh()

    def loss() -> Tensor:
        x = send(torch.randn(BATCH, 1))
        y = x + torch.randn_like(x)
        return bound.critic_loss(x, y) - bound(x, y)

    start = through_noise(send(QUANTILES))
    # A smooth encoder is slow to split a Gaussian source into a few points.
    minimise(loss, [encoder, bound], rate=1e-2)
    return {"start": start, "I(X;Y)": through_noise(send(QUANTILES))}


def wiretap(kind: str) -> Figures:
    """Y = X + N(0, 1) and Z = Y + N(0, 3), with mean power at most 1."""
    encoder, bound = network(1), fl.nn.InformationBound(1, 1, given_dim=1, bound=kind)

    def send(source: Tensor) -> Tensor:
        x = encoder(source)
        return x / x.square().mean().sqrt().clamp(min=1)

    def loss() -> Tensor:
        x = send(torch.randn(BATCH, 1))
        y = x + torch.randn_like(x)
        z = y + math.sqrt(3) * torch.randn_like(x)
        return bound.critic_loss(x, y, given=z) - bound(x, y, given=z)

    def secret_rate() -> float:  # X, Y and Z are a chain, so I(X;Y|Z) = I(X;Y) − I(X;Z)
        return through_noise(send(QUANTILES)) - through_noise(send(QUANTILES), 4)

    start = secret_rate()
    minimise(loss, [encoder, bound])
    return {"start": start, "I(X;Y|Z)": secret_rate()}


def bottleneck(kind: str) -> Figures:
    """T = gain·X + N(0, 1), where X and Y have correlation 0.8, and I(X;T) − 5 I(T;Y) is least."""
    encoder = nn.Linear(1, 1, bias=False)
    nn.init.constant_(encoder.weight, 0.02)
    kept, useful = (fl.nn.InformationBound(1, 1, bound=kind) for _ in range(2))

    def gain() -> Tensor:  # scaled so that the optimiser's steps can cover the distance
        return 5 * encoder.weight

    def loss() -> Tensor:
        x, noise, other = torch.randn(3, BATCH, 1)
        t, y = gain() * x + noise, 0.8 * x + 0.6 * other
        return kept(x, t) - 5 * useful(t, y) + kept.critic_loss(x, t) + useful.critic_loss(t, y)

    def exact(correlation: float) -> float:
        power = gain().item() ** 2
        return -math.log1p(-(correlation**2) * power / (1 + power)) / 2

    start = exact(1)
    minimise(loss, [encoder, kept, useful])
    return {"start": start, "I(X;T)": exact(1), "I(T;Y)": exact(0.8)}


def gradient(kind: str) -> Figures:
    """dI/dρ for 20 Gaussian pairs of correlation ρ, with I = 2."""
    bound = fl.nn.InformationBound(20, 20, bound=kind)
    rho = torch.tensor(math.sqrt(-math.expm1(-0.2)), requires_grad=True)

    def draw() -> tuple[Tensor, Tensor]:
        x, noise = torch.randn(2, BATCH, 20)
        return x, rho * x + (1 - rho**2).sqrt() * noise

    minimise(lambda: bound.critic_loss(*draw()), [bound])
    values = torch.stack([bound(*draw()) for _ in range(100)])
    raising, lowering = (
        sign * torch.autograd.grad(sign * values.mean(), rho, retain_graph=True)[0].item()
        for sign in (-1, 1)
    )
    return {"value": values.mean().item(), "dI/dρ, raising": raising, "dI/dρ, lowering": lowering}


def common_cause(z: Tensor) -> Tensor:
    """m(Z), with mean 0 and variance 1."""
    return (z[:, :1] + torch.sin(2 * z[:, 1:2]) + z[:, 2:].abs() - 0.8) / 1.36


def invariance(conditional: bool, kind: str) -> Figures:
    """T predicts m(Z) from S = 3 m(Z) + N(0, 1) and from a noisy view of Z, in three columns.

    It starts as the best predictor, which leans on S. Z explains 90% of the variance of S.
    """
    encoder = network(4)
    bound = fl.nn.InformationBound(1, 1, given_dim=3 * conditional, bound=kind)

    def draw(z: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        target = common_cause(z)
        s = 3 * target + torch.randn_like(target)
        t = encoder(torch.cat([z + 0.3 * torch.randn_like(z), s / 3], dim=1))
        return t + 0.1 * torch.randn_like(t), s, target

    def loss(weight: float) -> Tensor:
        z = torch.randn(BATCH, 3)
        t, s, target = draw(z)
        error, given = (t - target).square().mean(), z if conditional else None
        if not weight:
            return error
        return error + weight * bound(t, s, given=given) + bound.critic_loss(t, s, given=given)

    @torch.no_grad()
    def at_fixed_z() -> float:  # fresh samples at one z after another need no conditional estimator
        fixed = torch.randn(25, 1, 3).expand(-1, 2000, -1)
        return float(np.mean([ksg(*draw(z)[:2]) for z in fixed]))

    minimise(partial(loss, 0), [encoder])
    start = at_fixed_z()
    minimise(partial(loss, 5), [encoder, bound])
    with torch.no_grad():
        t, _, target = draw(torch.randn(10_000, 3))
    return {"start": start, "I(T;S|Z)": at_fixed_z(), "I(T;m(Z))": ksg(t, target)}


def blind(_: str) -> Figures:
    """What the encoder of `invariance` keeps if it is never shown S."""
    encoder = network(3)

    def draw(n_rows: int) -> tuple[Tensor, Tensor]:
        z = torch.randn(n_rows, 3)
        t = encoder(z + 0.3 * torch.randn_like(z))
        return t + 0.1 * torch.randn_like(t), common_cause(z)

    for _round in range(2):
        minimise(lambda: nn.functional.mse_loss(*draw(BATCH)), [encoder])
    with torch.no_grad():
        return {"I(T;m(Z))": ksg(*draw(10_000))}


def leak(kind: str) -> Figures:
    """X and Y are a·m(Z) plus separate noise. At a = 3, Z explains 90% of each, and I is 0."""
    bound = fl.nn.InformationBound(1, 1, given_dim=3, bound=kind)
    log_a = torch.tensor(math.log(3), requires_grad=True)

    def call(method: Callable[..., Tensor]) -> Tensor:
        z = torch.randn(BATCH, 3)
        x, y = log_a.exp() * common_cause(z) + torch.randn(2, BATCH, 1)
        return method(x, y, given=z)

    minimise(partial(call, bound.critic_loss), [bound])
    value = torch.stack([call(bound) for _ in range(100)]).mean()
    value.backward()
    return {"value": value.item(), "dI/dlog a": log_a.grad.item()}


def noisy(_: str) -> Figures:
    """`noisy_information` less `information_flow`, in standard errors, on one layer's outputs."""
    labels, sigma = torch.arange(1000) % 10, 0.3
    signal = (torch.randn(10, 5)[labels] + 0.5 * torch.randn(1000, 5)).tanh()
    model, seed = nn.Sequential(fl.nn.GaussianNoise(sigma)), torch.initial_seed()
    (flow,) = fl.nn.information_flow(model, signal, labels=labels, rng=seed, n_jobs=1).records
    figures = {}
    for name, given, expected, error in (
        ("I(X;T)", None, flow.i_x, flow.i_x_stderr),
        ("I(X;T|Y)", labels, flow.i_x - flow.i_y, math.hypot(flow.i_x_stderr, flow.i_y_stderr)),
    ):
        measure = partial(fl.nn.noisy_information, sigma=sigma, given=given)
        draws = torch.stack([measure(signal) for _ in range(100)])
        gap = draws.mean().item() - expected
        figures |= {name: expected, f"{name} gap": gap}
        figures[f"{name} errors"] = gap / math.hypot(error, draws.std().item() / 10)

    def at_fixed_noise(rows: Tensor) -> Tensor:
        torch.manual_seed(seed)
        return fl.nn.noisy_information(rows, sigma=sigma, given=labels[:30])

    passes = torch.autograd.gradcheck(at_fixed_noise, signal[:30].double().requires_grad_())
    return figures | {"gradcheck": float(passes)}


def ksg(x: Tensor, y: Tensor) -> float:
    return fl.mutual_information(x, y, estimator="ksg", rng=0, n_jobs=1).value


# Each with its optimum, or its exact value.
CASES: dict[str, tuple[Callable[[str], Figures], str]] = {
    "peak1": (partial(peak, 1), "0.3368"),
    "peak2": (partial(peak, 2), "0.6529"),
    "wiretap": (wiretap, "0.2350"),
    "bottleneck": (bottleneck, "0.9808 and 0.3992"),
    "gradient": (gradient, "2 and 10.40"),
    "conditional": (partial(invariance, True), "I(T;S|Z) = 0"),
    "unconditional": (partial(invariance, False), "I(T;S) = 0"),
    "blind": (blind, "a reference for the two above"),
    "leak": (leak, "0 and 0"),
    "noisy": (noisy, "gaps within Monte Carlo error"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--bound", default="nwj")
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    for name in options.cases:
        case, aim = CASES[name]
        runs, began = [], time.process_time()
        for seed in range(options.seeds):
            torch.manual_seed(seed)
            runs.append(case(options.bound))
        print(f"{name}: aim {aim}; {(time.process_time() - began) / len(runs):.0f} CPU s a seed")
        for figure in runs[0]:
            print(f"  {figure:16}", *(f"{run[figure]:8.4f}" for run in runs), flush=True)


if __name__ == "__main__":
    main()
