"""Adam in the eigenbasis of each layer's gradient covariance (SOAP, Vyas et al. 2024).

On small, nearly noiseless fits it needs several times fewer steps than plain Adam. Each torch call
and each freed tensor hands over the GIL, which costs more than these sums do. So the layers share
flat buffers, and a step makes few calls and few tensors.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

_MOMENTUM, _MEMORY = 0.9, 0.99
_REFRESH_STEPS = 25
_WIDEST_ROTATED = 128


class BatchedSoap:
    """Updates detached (member, output, input) weights in place."""

    def __init__(self, weights: Sequence[Tensor]) -> None:
        sizes = [weight.numel() for weight in weights]
        buffers = weights[0].new_zeros(3, sum(sizes))
        self.rotated, self.mean, self.square = buffers
        self.layers = [
            _BatchedLayer(weight, *(part.view_as(weight) for part in parts))
            for weight, parts in zip(weights, buffers.split(sizes, dim=1), strict=True)
        ]
        self.steps = 0

    def step(self, gradients: Sequence[Tensor], rate: float, decay: float) -> None:
        """Shrink each weight by the share `decay`, and move its entries by about `rate`."""
        self.steps += 1
        refresh = self.steps == 5 or self.steps % _REFRESH_STEPS == 0
        for layer, gradient in zip(self.layers, gradients, strict=True):
            layer.absorb(gradient.nan_to_num_(0, 0, 0), refresh)
        self.mean.lerp_(self.rotated, 1 - _MOMENTUM)
        self.square.lerp_(self.rotated.square_(), 1 - _MEMORY)
        unbias = (1 - _MEMORY**self.steps) ** 0.5 / (1 - _MOMENTUM**self.steps)
        direction = torch.add(self.square, 1e-14, out=self.rotated).rsqrt_().mul_(self.mean)
        direction.clamp_(-2 / unbias, 2 / unbias)
        for layer in self.layers:
            layer.descend(rate * unbias, decay)


class _Axes:
    """The running covariance of one side of a gradient, and its eigenvectors."""

    def __init__(self, weight: Tensor, size: int) -> None:
        self.covariance = weight.new_zeros(len(weight), size, size)
        self.basis = torch.eye(size, device=weight.device).repeat(len(weight), 1, 1)
        self.inverse = self.basis.mT

    def refresh(self) -> Tensor:
        """One step of orthogonal iteration. Returns the change of basis."""
        old, largest = self.basis, self.covariance.amax(dim=(1, 2), keepdim=True)
        stretched = (self.covariance / largest.clamp_min(1e-30)) @ old + 1e-6 * old
        order = (old * stretched).sum(dim=1, keepdim=True).argsort(descending=True)
        self.basis = torch.linalg.qr(stretched.take_along_dim(order, dim=2)).Q.contiguous()
        self.inverse = self.basis.mT
        return old.mT @ self.basis


class _BatchedLayer:
    """One weight and its views of the flat buffers. A side that is too wide is not rotated."""

    def __init__(self, weight: Tensor, rotated: Tensor, mean: Tensor, square: Tensor) -> None:
        self.weight, self.rotated, self.mean, self.square = weight, rotated, mean, square
        self.spare = torch.empty_like(weight)
        self.left, self.right = (
            _Axes(weight, size) if size <= _WIDEST_ROTATED else None for size in weight.shape[1:]
        )

    def absorb(self, gradient: Tensor, refresh: bool) -> None:
        """Leave the gradient in `rotated`. A refresh carries both moments into the new bases."""
        transposed = gradient.mT
        if self.left:
            self.left.covariance.baddbmm_(gradient, transposed, beta=_MEMORY)
        if self.right:
            self.right.covariance.baddbmm_(transposed, gradient, beta=_MEMORY)
        if refresh and self.left:
            change = self.left.refresh().mT
            self.mean.copy_(change @ self.mean)
            self.square.copy_(change.square() @ self.square)
        if refresh and self.right:
            change = self.right.refresh()
            self.mean.copy_(self.mean @ change)
            self.square.copy_(self.square @ change.square())
        half = torch.bmm(self.left.inverse, gradient, out=self.spare) if self.left else gradient
        if self.right:
            torch.bmm(half, self.right.basis, out=self.rotated)
        else:
            self.rotated.copy_(half)

    def descend(self, rate: float, decay: float) -> None:
        """Step along the direction that `rotated` holds."""
        half = self.rotated
        if self.left:
            half = torch.bmm(self.left.basis, half, out=self.spare)
        if self.right:
            self.weight.baddbmm_(half, self.right.inverse, beta=1 - decay, alpha=-rate)
        else:
            self.weight.mul_(1 - decay).sub_(half, alpha=rate)
