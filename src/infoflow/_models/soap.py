"""Adam in the eigenbasis of each layer's gradient covariance (SOAP, Vyas et al. 2024).

On small, nearly noiseless fits it needs several times fewer steps than plain Adam.
"""

import importlib
import math
from types import ModuleType
from typing import Any

import numpy as np

# A NumPy array or a torch tensor. Code that takes one uses only what the two libraries share.
Array = Any

# Adam's rates of decay, for the mean and the mean square of the gradient.
_MOMENTUM, _MEMORY = 0.9, 0.99
# The eigenvectors change slowly, so they are found once early on, and then only now and then.
_FIRST_REFRESH, _REFRESH_STEPS = 5, 25
# Beyond this size, a side's eigenvectors would cost more than the steps that they save.
_WIDEST_ROTATED = 128


def library_of(array: Array) -> ModuleType:
    return np if isinstance(array, np.ndarray) else importlib.import_module("torch")


class Soap:
    """Updates weights in place. Each is (output, input), after any axis of separate networks."""

    def __init__(self, weights: list[Array]) -> None:
        self.weights, self.xp, self.n_steps = weights, library_of(weights[0]), 0
        self.bases = [(_Eigenbasis(weight), _Eigenbasis(weight.mT)) for weight in weights]
        # All layers' moments lie in one vector, since a call costs more than its arithmetic.
        self.mean, self.square = (self.xp.zeros_like(self._flatten(weights)) for _ in range(2))

    def step(self, gradients: list[Array], rate: float, decay: float) -> None:
        """Shrink each weight by the share `decay`, and move its entries by about `rate`."""
        self.n_steps += 1
        for (left, right), gradient in zip(self.bases, gradients, strict=True):
            left.record(gradient)
            right.record(gradient.mT)
        if self.n_steps == _FIRST_REFRESH or self.n_steps % _REFRESH_STEPS == 0:
            moments = self._by_layer(self.mean), self._by_layer(self.square)
            for (left, right), mean, square in zip(self.bases, *moments, strict=True):
                left.refresh(mean, square)
                right.refresh(mean.mT, square.mT)

        rotated = self._flatten(
            [
                left.into(right.into(gradient.mT).mT)
                for (left, right), gradient in zip(self.bases, gradients, strict=True)
            ]
        )
        self.mean += (1 - _MOMENTUM) * (rotated - self.mean)
        self.square += (1 - _MEMORY) * (rotated * rotated - self.square)
        unbias = (1 - _MEMORY**self.n_steps) ** 0.5 / (1 - _MOMENTUM**self.n_steps)
        moves = rate * (unbias * self.mean / self.xp.sqrt(self.square + 1e-14)).clip(-2, 2)
        for (left, right), weight, move in zip(
            self.bases, self.weights, self._by_layer(moves), strict=True
        ):
            weight *= 1 - decay
            weight -= left.out_of(right.out_of(move.mT).mT)

    def _flatten(self, layers: list[Array]) -> Array:
        return self.xp.concatenate([layer.ravel() for layer in layers])

    def _by_layer(self, vector: Array) -> list[Array]:
        """Views of the vector, shaped like the weights."""
        views, end = [], 0
        for weight in self.weights:
            start, end = end, end + math.prod(weight.shape)
            views.append(vector[start:end].reshape(weight.shape))
        return views


class _Eigenbasis:
    """Of the running covariance among a gradient's rows. Too many rows are left unrotated."""

    def __init__(self, weight: Array) -> None:
        self.xp, self.is_used = library_of(weight), weight.shape[-2] <= _WIDEST_ROTATED
        size = weight.shape[-2] if self.is_used else 0
        self.axes = self.identity = self.xp.eye(size, dtype=weight.dtype, device=weight.device)
        self.covariance, self.recent = 0 * self.identity, list[Array]()

    def record(self, gradient: Array) -> None:
        if self.is_used:
            self.recent.append(gradient)

    def into(self, matrix: Array) -> Array:
        return self.axes.mT @ matrix if self.is_used else matrix

    def out_of(self, matrix: Array) -> Array:
        return self.axes @ matrix if self.is_used else matrix

    def refresh(self, mean: Array, square: Array) -> None:
        """One step of orthogonal iteration. Adam's moments are carried into the new basis."""
        if not self.is_used:
            return
        xp, old = self.xp, self.axes
        recent = xp.concatenate(self.recent, axis=-1)
        self.covariance = _MEMORY ** len(self.recent) * self.covariance + recent @ recent.mT
        self.recent = []
        largest = xp.amax(self.covariance, axis=(-2, -1), keepdims=True)
        stretched = self.covariance @ old / (largest + 1e-30) + 1e-6 * old
        by_variance = self.identity[(-(old * stretched).sum(axis=-2)).argsort()]  # a permutation
        self.axes = xp.linalg.qr(stretched @ by_variance.mT).Q
        change = self.axes.mT @ old
        mean[...], square[...] = change @ mean, (change * change) @ square
