"""Adam in the eigenbasis of each layer's gradient covariance (SOAP, Vyas et al. 2024)."""

import numpy as np

_MOMENTUM, _MEMORY = 0.9, 0.99
_REFRESH_STEPS = 25
# Beyond this size, a side's eigenvectors would cost more than the steps that they save.
_WIDEST_ROTATED = 128


class Soap:
    """Updates (output, input) weights in place."""

    def __init__(self, weights: list[np.ndarray]) -> None:
        self.layers = list(map(_Layer, weights))
        self.n_steps = 0

    def step(self, gradients: list[np.ndarray], rate: float, decay: float) -> None:
        """Shrink each weight by the share `decay`, and move its entries by about `rate`."""
        self.n_steps += 1
        refresh = self.n_steps == 5 or self.n_steps % _REFRESH_STEPS == 0
        unbias = (1 - _MEMORY**self.n_steps) ** 0.5 / (1 - _MOMENTUM**self.n_steps)
        for layer, gradient in zip(self.layers, gradients, strict=True):
            direction = layer.direction(gradient, refresh, 2 / unbias)
            layer.weight *= 1 - decay
            layer.weight -= rate * unbias * direction


class _Layer:
    def __init__(self, weight: np.ndarray) -> None:
        self.weight = weight
        self.mean, self.square = np.zeros((2, *weight.shape), dtype=weight.dtype)
        self.left, self.right = (_Eigenbasis(size, weight.dtype) for size in weight.shape)

    def direction(self, gradient: np.ndarray, refresh: bool, limit: float) -> np.ndarray:
        self.left.absorb(gradient)
        self.right.absorb(gradient.T)
        if refresh:
            self.mean, self.square = self.left.refresh(self.mean, self.square)
            self.mean, self.square = (
                moment.T for moment in self.right.refresh(self.mean.T, self.square.T)
            )
        rotated = self.right.into(self.left.into(gradient).T).T
        self.mean += (1 - _MOMENTUM) * (rotated - self.mean)
        self.square += (1 - _MEMORY) * (rotated * rotated - self.square)
        step = np.minimum(np.maximum(self.mean / np.sqrt(self.square + 1e-14), -limit), limit)
        return self.left.out_of(self.right.out_of(step.T).T)


class _Eigenbasis:
    """Of the running covariance of one side of a gradient. A side that is too wide has none."""

    def __init__(self, size: int, dtype: np.dtype) -> None:
        self.is_used = size <= _WIDEST_ROTATED
        self.axes = np.eye(size * self.is_used, dtype=dtype)
        self.covariance, self.recent = np.zeros_like(self.axes), list[np.ndarray]()

    def absorb(self, gradient: np.ndarray) -> None:
        if self.is_used:
            self.recent.append(gradient)

    def into(self, matrix: np.ndarray) -> np.ndarray:
        return self.axes.T @ matrix if self.is_used else matrix

    def out_of(self, matrix: np.ndarray) -> np.ndarray:
        return self.axes @ matrix if self.is_used else matrix

    def refresh(self, mean: np.ndarray, square: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """One step of orthogonal iteration. Returns both of Adam's moments in the new basis."""
        if not self.is_used:
            return mean, square
        recent, old = np.concatenate(self.recent, axis=1), self.axes
        self.covariance = _MEMORY ** len(self.recent) * self.covariance + recent @ recent.T
        self.recent = []
        stretched = self.covariance @ old / (self.covariance.max() + 1e-30) + 1e-6 * old
        self.axes = np.linalg.qr(stretched[:, np.argsort(-(old * stretched).sum(axis=0))]).Q
        change = self.axes.T @ old
        return change @ mean, np.square(change) @ square
