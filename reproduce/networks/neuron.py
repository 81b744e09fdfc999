"""One tanh neuron, whose information is known by quadrature."""

import math
from functools import partial

import numpy as np
import torch
from matplotlib.figure import Figure
from torch import nn

import infoflow as fl
from reproduce.drawing import panels
from reproduce.job import Job, Outcome, Row
from reproduce.networks.measuring import METHOD_NAMES
from reproduce.store import Numbers

_TASK = fl.datasets.one_neuron()
# The talk gives none of these.
_SIGMA, _LEARNING_RATE, _START = 0.05, 0.01, {"weight": 0.1, "bias": 0.0, "epoch": 0}


def neuron(job: Job) -> Outcome:
    """I(X;T) of a single neuron over training, beside its true value."""
    rows: list[Row] = []
    state: Numbers = _START
    for epoch in fl.nn.log_steps(job.sized(quick=10_000, paper=1_000_000), 40):
        settings = {"sigma": _SIGMA, "learning_rate": _LEARNING_RATE, "from": dict(state)}
        compute = partial(_train_and_measure, job, state, epoch)
        rows.append(job.store.keep(f"neuron-epoch{epoch}", settings, compute))
        state = {name: rows[-1][name] for name in _START}
    errors = {
        f"largest error, {name}": max(abs(row[name] - row["truth"]) for row in rows)
        for name in METHOD_NAMES.values()
    }
    return Outcome({"neuron": _draw(rows)}, rows, errors)


def _train_and_measure(job: Job, start: Numbers, epoch: int) -> Row:
    seed = job.seed_for("neuron", epoch)
    weight, bias = _descend(start["weight"], start["bias"], epoch - start["epoch"], seed)
    model = nn.Sequential(nn.Linear(1, 1), nn.Tanh(), fl.nn.GaussianNoise(_SIGMA))
    model.load_state_dict({"0.weight": torch.tensor([[weight]]), "0.bias": torch.tensor([bias])})
    measure = partial(fl.nn.information_flow, model, _TASK.inputs, rng=seed, n_jobs=1)
    return {
        "epoch": epoch,
        "weight": weight,
        "bias": bias,
        "truth": _TASK.information(weight, bias, _SIGMA),
    } | {name: measure(method=method).records[0].i_x for method, name in METHOD_NAMES.items()}


def _descend(weight: float, bias: float, n_epochs: int, seed: int) -> tuple[float, float]:
    """Gradient descent on the squared loss, in plain floats: autograd is far slower here."""
    examples = list(zip(_TASK.inputs[:, 0].tolist(), (2 * _TASK.labels - 1).tolist(), strict=True))
    step = 2 * _LEARNING_RATE / len(examples)
    for noises in np.random.default_rng(seed).normal(0, _SIGMA, (n_epochs, len(examples))):
        by_weight = by_bias = 0.0
        for (x, target), noise in zip(examples, noises.tolist(), strict=True):
            output = math.tanh(weight * x + bias)
            slope = (output + noise - target) * (1 - output**2)
            by_weight, by_bias = by_weight + slope * x, by_bias + slope
        weight, bias = weight - step * by_weight, bias - step * by_bias
    return weight, bias


def _draw(rows: list[Row]) -> Figure:
    figure, (ax,) = panels(width=7)
    epochs = [row["epoch"] for row in rows]
    for name, style in (("truth", "k-"), ("default", "C3o"), ("as published", "C0x")):
        ax.plot(epochs, [row[name] for row in rows], style, markersize=5, label=name)
    levels = {f"ln {count}": math.log(count) for count in (2, 3, 4)} | {"H(Y)": _TASK.label_entropy}
    for name, level in levels.items():
        ax.axhline(level, color="0.6", linestyle=":")
        ax.annotate(name, (1.01, level), xycoords=("axes fraction", "data"), va="center")
    ax.set_xscale("symlog", linthresh=1, linscale=0.3)
    ax.set(xlabel="Epoch", ylabel="I(X;T) (nats)", title="One neuron", xlim=(0, epochs[-1]))
    ax.set_ylim(0, 1.5)
    ax.legend(loc="lower left")
    return figure
