"""A few hundred directions of a very wide layer, chosen to keep what tells the inputs apart.

The best linear read-out lies along Σ⁻¹M, for noise covariance Σ and means M. The span of M, ΣM,
Σ²M, ... comes close to that without Σ ever being formed. What is found in a projection bounds the
whole layer from below only.
"""

from dataclasses import dataclass

import numpy as np

from infoflow.nn._information.channel import Channel, clouds, mirrored, upstream_noise

_SIGNAL_AXES, _MOST_AXES, _MOST_POWERS = 96, 384, 12
_MOST_INPUTS, _MOST_VALUES, _AFFORDABLE = 512, 2**26, 2e9
_VALUES_PER_CHUNK = 2**21


@dataclass(frozen=True)
class ProjectedChannel:
    """The axes are orthonormal, so the layer's own noise stays N(0, I)."""

    whole: Channel
    axes: np.ndarray
    is_fixed = False

    @property
    def n_inputs(self) -> int:
        return self.whole.n_inputs

    @property
    def width(self) -> int:
        return self.axes.shape[1]

    @property
    def n_upstream(self) -> int:
        return self.whole.n_upstream

    @property
    def cost(self) -> float:
        return self.whole.cost + self.axes.size / 16

    def signals(self, rows: np.ndarray, noise: np.ndarray) -> np.ndarray:
        size = 1 + _VALUES_PER_CHUNK // self.whole.width
        parts = (slice(start, start + size) for start in range(0, len(rows), size))
        return np.concatenate(
            [self.whole.signals(rows[part], noise[part]) @ self.axes for part in parts]
        )


def project(channel: Channel, generator: np.random.Generator) -> ProjectedChannel:
    means, offsets = _sample(channel, generator)
    _, strengths, directions = np.linalg.svd(means - means.mean(axis=0), full_matrices=False)
    n_axes = np.clip(np.sum(strengths > 1e-3 * strengths[0]), 1, _SIGNAL_AXES)
    axes = directions[:n_axes].T
    for _ in range(min(_MOST_POWERS, _MOST_AXES // n_axes) - 1):
        power = offsets.T @ (offsets @ axes[:, -n_axes:].astype(np.float32))
        axes = np.linalg.qr(np.hstack([axes, power]))[0]
    return ProjectedChannel(channel, axes)


def widest_projection(channel: Channel) -> ProjectedChannel:
    """Of the right shape and cost, for planning."""
    return ProjectedChannel(channel, np.broadcast_to(0.0, (channel.width, _MOST_AXES)))


def _sample(channel: Channel, generator: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Some inputs' means, and one pass of each mirrored pair about its mean."""
    rows = generator.permutation(channel.n_inputs)[:_MOST_INPUTS]
    n_passes = min(_MOST_VALUES / channel.width, _AFFORDABLE / channel.cost)
    n_pairs = max(1, int(n_passes / len(rows)))
    means = np.empty((len(rows), channel.width))
    offsets = np.empty((len(rows), n_pairs, channel.width), dtype=np.float32)
    for place, row in enumerate(rows[:, None]):
        signals = clouds(channel, row, mirrored(upstream_noise(channel, generator, 1, n_pairs)))[0]
        means[place] = signals.mean(axis=0)
        offsets[place] = signals[:n_pairs] - means[place]
    return means, offsets.reshape(-1, channel.width)
