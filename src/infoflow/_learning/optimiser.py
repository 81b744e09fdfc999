"""Adam in the eigenbasis of each layer's gradient covariance (SOAP, Vyas et al. 2024).

On small, nearly noiseless fits it needs several times fewer steps than plain Adam.
"""

import torch
from torch import Tensor

_MOMENTUM, _MEMORY = 0.9, 0.99
_REFRESH_STEPS = 25
_WIDEST_ROTATED = 128


class RotatedAdam:
    """The state of one (member, output, input) weight."""

    def __init__(self, weight: Tensor) -> None:
        self.steps = 0
        self.mean, self.square = torch.zeros_like(weight), torch.zeros_like(weight)
        # Keyed by the dimension that each rotates.
        sides = [side for side in (1, 2) if weight.shape[side] <= _WIDEST_ROTATED]
        self.covariances = {
            side: weight.new_zeros(len(weight), weight.shape[side], weight.shape[side])
            for side in sides
        }
        self.bases: dict[int, Tensor] = {}

    def direction(self, gradient: Tensor) -> Tensor:
        """A step whose entries are about 1 in size."""
        self.steps += 1
        for side, covariance in self.covariances.items():
            factor = gradient if side == 1 else gradient.mT
            covariance.baddbmm_(factor, factor.mT, beta=_MEMORY)
        if self.steps == 5 or self.steps % _REFRESH_STEPS == 0:
            self._refresh_bases()
        rotated = self._rotate(gradient)
        self.mean.lerp_(rotated, 1 - _MOMENTUM)
        self.square.lerp_(rotated.square(), 1 - _MEMORY)
        unbias = (1 - _MEMORY**self.steps) ** 0.5 / (1 - _MOMENTUM**self.steps)
        ratio = (self.mean * self.square.add(1e-14).rsqrt_()).mul_(unbias).clamp_(-2, 2)
        return self._rotate_back(ratio)

    def _rotate(self, matrix: Tensor) -> Tensor:
        for side, basis in self.bases.items():
            matrix = basis.mT @ matrix if side == 1 else matrix @ basis
        return matrix

    def _rotate_back(self, matrix: Tensor) -> Tensor:
        for side, basis in self.bases.items():
            matrix = basis @ matrix if side == 1 else matrix @ basis.mT
        return matrix

    def _refresh_bases(self) -> None:
        """One step of orthogonal iteration, with both moments carried into the new bases."""
        for side, covariance in self.covariances.items():
            identity = torch.eye(covariance.shape[1], device=covariance.device)
            old = self.bases.get(side, identity.expand_as(covariance))
            scaled = covariance / covariance.amax(dim=(1, 2), keepdim=True).clamp_min(1e-30)
            stretched = scaled @ old + 1e-6 * old
            order = (old * stretched).sum(dim=1, keepdim=True).argsort(descending=True)
            new = torch.linalg.qr(stretched.take_along_dim(order, dim=2)).Q.contiguous()
            change = old.mT @ new
            if side == 1:
                self.mean, self.square = change.mT @ self.mean, change.mT.square() @ self.square
            else:
                self.mean, self.square = self.mean @ change, self.square @ change.square()
            self.bases[side] = new
