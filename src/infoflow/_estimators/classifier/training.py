"""Minibatch training that stops when held-out rows stop improving."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from infoflow._estimators.classifier.batched_soap import BatchedSoap
from infoflow._estimators.classifier.perceptrons import Networks
from infoflow._runtime import Run

_WARM_UP_STEPS = 10
_RATE_CUTS = 2
_WEIGHT_DECAY = 0.05
_INPUT_PENALTY = 0.1


@dataclass(frozen=True)
class Schedule:
    max_steps: int
    check_every: int
    learning_rate: float
    # Checks to wait for a first gain, and for a further one before the rate is cut.
    first_patience: int = 6
    patience: int = 3
    # Gains below this, in the units of the score, count as none.
    tolerance: float = 0.001
    # Scales the penalties on the weights.
    penalty: float = 1.0


@dataclass(frozen=True)
class Trained:
    """`networks` is None where held-out rows did not clearly prefer them to no correction."""

    networks: Networks | None
    steps: int
    # What the last third of the steps gained: a hint of what more training would.
    late_gain: float


def train(
    networks: Networks,
    batch_loss: Callable[[Networks], Tensor],
    held_out_gain: Callable[[Networks], np.ndarray],
    schedule: Schedule,
    run: Run,
) -> Trained:
    """`held_out_gain` gives each held-out row's score, less its score with no correction."""
    weights = [weight.requires_grad_().detach() for weight in networks.weights]
    optimiser, n_inputs = BatchedSoap(weights), weights[0].shape[2] - 1
    input_weights = weights[0][..., :-1], weights[-1][..., -1 - n_inputs : -1]
    average, best = networks.copy(), None
    best_gain, marker, stale, cuts, history = 0.0, 0.0, 0, 0, []
    for step in range(1, schedule.max_steps + 1):
        run.report(step / schedule.max_steps)
        cooling = min(0.3**cuts, 3.3 * (1.01 - step / schedule.max_steps))
        rate = schedule.learning_rate * min(step / _WARM_UP_STEPS, cooling)
        with torch.enable_grad():  # the caller may be inside torch.no_grad()
            gradients = torch.autograd.grad(batch_loss(networks), networks.weights)
        optimiser.step(gradients, rate, rate * schedule.penalty * _WEIGHT_DECAY)
        for weight in input_weights:
            _shrink_inputs(weight, rate * schedule.penalty * _INPUT_PENALTY)
        for mean, weight in zip(average.weights, weights, strict=True):
            mean.lerp_(weight, max(1 / (1 + step / 8), 1 / 60))
        if step % schedule.check_every and step < schedule.max_steps:
            continue

        with torch.no_grad():
            gains = held_out_gain(average)
        gain = float(gains.mean())
        if gain > best_gain and gain > 2 * gains.std() / np.sqrt(gains.size):
            best, best_gain = average.copy(), gain
        history.append(best_gain)
        marker, stale = (gain, 0) if gain > marker + schedule.tolerance else (marker, stale + 1)
        if marker == 0 and stale >= schedule.first_patience:
            break
        if marker > 0 and stale >= schedule.patience:
            if cuts == _RATE_CUTS or (cuts and gain < best_gain):
                break
            cuts, stale = cuts + 1, 1
    return Trained(best, step, best_gain - history[2 * (len(history) - 1) // 3])


def _shrink_inputs(weight: Tensor, penalty: float) -> None:
    """A group penalty: inputs that the gradient does not keep asking for fade to zero."""
    threshold = penalty * weight.shape[1] ** 0.5
    norms = weight.square().sum(dim=1, keepdim=True).sqrt_().clamp_min_(max(threshold, 1e-30))
    weight.addcdiv_(weight, norms, value=-threshold)
