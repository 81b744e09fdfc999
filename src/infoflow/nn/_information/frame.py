"""Coordinates in which T varies by about 1 for one input, with the inputs' widest axes first."""

import math
from dataclasses import dataclass

import numpy as np

from infoflow.nn._information.channel import Channel, clouds, mirrored, row_chunks, upstream_noise

WIDEST_ROTATED = 1024
_MOST_VALUES_PER_INPUT = 2**22


@dataclass(frozen=True)
class Frame:
    """`axes` is a matrix to multiply by, or the order in which to take the scaled columns."""

    origin: np.ndarray
    scales: np.ndarray
    axes: np.ndarray

    def place(self, points: np.ndarray) -> np.ndarray:
        return self.turn(points - self.origin)

    def turn(self, offsets: np.ndarray) -> np.ndarray:
        scaled = offsets * self.scales
        return scaled @ self.axes if self.axes.ndim == 2 else np.take(scaled, self.axes, axis=-1)

    @property
    def cost(self) -> float:
        return 4 * len(self.axes) + self.axes.size / 16


def fit_frame(
    channel: Channel, n_passes: float, rotate: bool, generator: np.random.Generator
) -> tuple[Frame, np.ndarray]:
    """The frame and each input's mean in it, from about `n_passes` in all."""
    n_pairs = frame_pairs(channel, n_passes)
    means, scatter = _moments(channel, n_pairs, rotate, generator)
    origin = np.median(means[:: 1 + len(means) // 512], axis=0)
    means -= origin
    scales = 1 / np.sqrt(1 + (np.diag(scatter) if rotate else scatter))
    if rotate:
        # Correlations from few passes are mostly chance.
        trust = 1 / (1 + channel.width / (n_pairs * channel.n_inputs))
        correlations = trust * scatter * np.outer(scales, scales)
        np.fill_diagonal(correlations, 1)
        axes = _principal_axes(means * scales, correlations)
    else:
        axes = np.argsort(-means.std(axis=0) * scales, kind="stable")
    frame = Frame(origin, scales, axes)
    return frame, frame.turn(means)


def frame_pairs(channel: Channel, n_passes: float) -> int:
    """The mirrored pairs of passes that each input gets."""
    most = _MOST_VALUES_PER_INPUT // (channel.width + channel.n_upstream)
    return max(2, min(math.ceil(n_passes / 2 / channel.n_inputs), most))


def _moments(
    channel: Channel, n_pairs: int, in_full: bool, generator: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Each input's mean signal, and the pooled covariance about it, or just its diagonal."""
    n_inputs, width = channel.n_inputs, channel.width
    scatter = np.zeros((width, width) if in_full else width)
    if channel.is_fixed:
        return channel.signals(np.arange(n_inputs), np.empty((n_inputs, 0))), scatter
    means, clean, error = np.empty((n_inputs, width)), np.empty((n_inputs, width)), 0.0
    for rows in row_chunks(channel, 2 * n_pairs):
        noise = mirrored(upstream_noise(channel, generator, len(rows), n_pairs))
        clean[rows] = channel.signals(rows, np.zeros_like(noise[:, 0]))
        signals = clouds(channel, rows, noise)
        means[rows] = signals.mean(axis=1)
        offsets = signals - means[rows, None]
        error += np.square(offsets[:, :n_pairs] + offsets[:, n_pairs:]).sum() / 4
        offsets = offsets.reshape(-1, width)
        scatter += offsets.T @ offsets if in_full else np.einsum("ni,ni->i", offsets, offsets)
    means = _shrunk(means, clean, error / (n_pairs * (n_pairs - 1)))
    return means, scatter / (2 * n_pairs * n_inputs)


def _shrunk(means: np.ndarray, clean: np.ndarray, squared_error: float) -> np.ndarray:
    """Means of few passes, drawn towards the noise-free signals (James and Stein 1961)."""
    effects = means - clean
    effects -= effects.mean(axis=0)
    total = np.square(effects).sum()
    return means - effects * (squared_error / total if squared_error < total else 1)


def _principal_axes(means: np.ndarray, within: np.ndarray) -> np.ndarray:
    variances, directions = np.linalg.eigh(within)
    whitening = directions / np.sqrt(variances.clip(min=1e-12))
    offsets = (means - means.mean(axis=0)) @ whitening
    return whitening @ np.linalg.eigh(offsets.T @ offsets)[1][:, ::-1]
