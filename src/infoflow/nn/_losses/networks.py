"""The two networks of a bound: its classifier, and its regression on Z."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn.functional import linear


class _Perceptron(nn.Module):
    """ReLU layers, and weights for a direct path from the first layer to the output."""

    def __init__(self, sizes: Sequence[int]) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(sizes))
        self.direct = nn.Parameter(torch.zeros(sizes[-1], sizes[1]))

    def _parameters_by_layer(self) -> list[tuple[Tensor, Tensor]]:
        return [(layer.weight, layer.bias) for layer in self.layers.children()]


def _propagate(
    rows: Tensor, layers: list[tuple[Tensor, Tensor]]
) -> tuple[Tensor, list[Tensor], Tensor]:
    """The first layer before its ReLU, each hidden layer after it, and the last layer."""
    projected = linear(rows, *layers[0])
    hidden = [projected.relu()]
    for layer in layers[1:-1]:
        hidden.append(linear(hidden[-1], *layer).relu_())
    return projected, hidden, linear(hidden[-1], *layers[-1])


class Regression(_Perceptron):
    """Its direct path is linear, so that a linear mean is fitted exactly."""

    def forward(self, rows: Tensor, frozen: bool) -> Tensor:
        """With `frozen`, the gradient reaches the rows and leaves the weights alone."""
        layers, direct = self._parameters_by_layer(), self.direct
        if frozen:
            layers, direct = [(w.detach(), b.detach()) for w, b in layers], direct.detach()
        projected, _, outputs = _propagate(rows.to(direct.dtype), layers)
        return (outputs + linear(projected, direct)).to(rows.dtype)


class Critic(_Perceptron):
    """Its direct path is a quadratic form, as a Gaussian log density ratio is.

    The form starts at 0: a random one gives a first gradient so large that Adam is slow to forget.
    """

    def forward(self, rows: Tensor, frozen: bool = False) -> Tensor:
        """A score per row. With `frozen`, the gradient leaves the weights alone."""
        inputs = rows.to(self.direct.dtype)
        scores = _FrozenCritic.apply(inputs, self) if frozen else self._evaluate(inputs)[0]
        return scores.to(rows.dtype)

    def _evaluate(self, rows: Tensor) -> tuple[Tensor, Tensor, list[Tensor]]:
        projected, hidden, scores = _propagate(rows, self._parameters_by_layer())
        return scores + linear(projected * projected, self.direct), projected, hidden

    def _scores_and_slopes(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Each score, and its gradient in its own row. Activations are overwritten on the way."""
        scores, projected, hidden = self._evaluate(rows)
        first, *rest = (weight for weight, _ in self._parameters_by_layer())
        slopes = rest.pop()
        for weight in reversed(rest):
            slopes = hidden.pop().sign_().mul_(slopes) @ weight
        slopes = hidden.pop().sign_().mul_(slopes).addcmul_(projected, self.direct, value=2)
        return scores, slopes @ first


class _FrozenCritic(torch.autograd.Function):
    """Keeps one gradient per row in place of every activation, in two thirds of autograd's time."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, critic: Critic) -> Tensor:
        scores, slopes = critic._scores_and_slopes(rows)
        ctx.save_for_backward(slopes.to(rows.dtype))
        return scores.to(rows.dtype)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        (slopes,) = ctx.saved_tensors
        return gradient * slopes, None
