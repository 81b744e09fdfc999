"""The two networks of a bound: its classifier, and its regression on Z."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn.functional import linear

Layers = Sequence[tuple[Tensor, Tensor]]


class _Perceptron(nn.Module):
    """ReLU layers, and weights for a direct path from the first layer to the output."""

    def __init__(self, sizes: Sequence[int]) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(sizes))
        self.direct = nn.Parameter(torch.zeros(sizes[-1], sizes[1]))

    def weights_and_biases(self) -> Layers:
        layers = cast("Sequence[nn.Linear]", self.layers)
        return [(layer.weight, layer.bias) for layer in layers]


def _propagate(rows: Tensor, layers: Layers) -> tuple[Tensor, list[Tensor], Tensor]:
    """The first layer before its ReLU, each hidden layer after it, and the last layer."""
    projected = linear(rows, *layers[0])
    hidden = [projected.relu()]
    for layer in layers[1:-1]:
        hidden.append(linear(hidden[-1], *layer).relu_())
    return projected, hidden, linear(hidden[-1], *layers[-1])


class LocationScaleNetwork(_Perceptron):
    """Its direct path is linear, so that a linear mean is fitted exactly."""

    def forward(self, rows: Tensor, frozen: bool) -> Tensor:
        """With `frozen`, the gradient reaches the rows and leaves the weights alone."""
        layers = self.weights_and_biases()
        direct = self.direct.detach() if frozen else self.direct
        if frozen:
            layers = [(weight.detach(), bias.detach()) for weight, bias in layers]
        projected, _, outputs = _propagate(rows.to(direct.dtype), layers)
        return (outputs + linear(projected, direct)).to(rows.dtype)


class Critic(_Perceptron):
    """Its direct path is a quadratic form, as a Gaussian log density ratio is.

    The form starts at 0: a random one gives a first gradient so large that Adam is slow to forget.
    """

    def forward(self, rows: Tensor) -> Tensor:
        """(row, 1) scores, by autograd."""
        projected, _, scores = _propagate(rows.to(self.direct.dtype), self.weights_and_biases())
        return (scores + linear(projected * projected, self.direct)).to(rows.dtype)

    def frozen(self, rows: Tensor) -> Tensor:
        """The same scores, with a gradient that reaches the rows alone."""
        return _Scores.apply(rows, 0, self)[0]

    def frozen_and_live(self, rows: Tensor, n_live: int) -> tuple[Tensor, Tensor]:
        """Those, and from the same pass the first `n_live` with a gradient for the weights."""
        flat = [tensor for layer in self.weights_and_biases() for tensor in layer]
        return _Scores.apply(rows, n_live, self, *flat, self.direct)


class _Scores(torch.autograd.Function):
    """Backpropagation by hand, since autograd would need a backward pass for each gradient.

    A score depends on its own row alone. So its slope in every layer can be found at once, and
    any later gradient is those slopes times one number per row.
    """

    @staticmethod
    def forward(
        ctx: Any, rows: Tensor, n_live: int, critic: Critic, *parameters: Tensor
    ) -> tuple[Tensor, Tensor]:
        layers, direct = critic.weights_and_biases(), critic.direct
        inputs = rows.to(direct.dtype)
        projected, hidden, scores = _propagate(inputs, layers)
        # Copied, because the slopes are about to take the place of the activations.
        kept = [tensor[:n_live].clone() for tensor in (inputs, *hidden)] if n_live else []
        slopes = hidden[-1].sign_().mul_(layers[-1][0])
        for below, (weight, _) in zip(hidden[-2::-1], layers[-2:0:-1], strict=True):
            slopes = below.sign_().mul_(slopes @ weight)
        slopes.addcmul_(projected, direct, value=2)
        squares = projected.mul_(projected)
        # Under torch 2.11's compiler, an output that is also an intermediate loses its gradient.
        scores = scores.addmm_(squares, direct.T).to(rows.dtype, copy=True)
        if n_live:
            kept += [tensor[:n_live] for tensor in (*hidden, squares)]
        ctx.save_for_backward((slopes @ layers[0][0]).to(rows.dtype), *kept)
        ctx.n_parameters = len(parameters)
        ctx.set_materialize_grads(False)
        return scores, scores[:n_live].clone()

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, frozen: Tensor | None, live: Tensor | None) -> tuple[Tensor | None, ...]:
        row_slopes, *kept = ctx.saved_tensors
        for_rows = None if frozen is None else frozen * row_slopes
        if live is None or not kept:
            return for_rows, None, None, *[None] * ctx.n_parameters
        live, n_layers = live.to(kept[0].dtype), len(kept) // 2
        errors = [live * slopes for slopes in kept[n_layers:-1]] + [live]
        for_weights = []
        for error, inputs in zip(errors, kept[:n_layers], strict=True):
            for_weights += [error.T @ inputs, error.sum(dim=0)]
        return for_rows, None, None, *for_weights, live.T @ kept[-1]
