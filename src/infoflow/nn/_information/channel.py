"""All that the estimators know of a layer: T = signal(input, upstream noise) + N(0, I)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

_COSTLY = 5e7  # the work of one pass of all inputs, in about nanoseconds
_VALUES_PER_CHUNK = 2**20


class Channel(Protocol):
    @property
    def n_inputs(self) -> int: ...

    @property
    def width(self) -> int: ...

    @property
    def n_upstream(self) -> int:
        """How many standard normals one pass uses on its way to this layer."""

    @property
    def cost(self) -> float:
        """The work of one pass, in about nanoseconds."""

    @property
    def is_fixed(self) -> bool:
        """Whether the signal is a function of the input alone."""

    def signals(self, rows: np.ndarray, noise: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True)
class StoredChannel:
    """One pass of each input, replayed."""

    stored: np.ndarray
    is_fixed: bool
    n_upstream = 0
    cost = 0.0

    @property
    def n_inputs(self) -> int:
        return len(self.stored)

    @property
    def width(self) -> int:
        return self.stored.shape[1]

    def signals(self, rows: np.ndarray, noise: np.ndarray) -> np.ndarray:
        return self.stored[rows]


def is_costly(channel: Channel) -> bool:
    return channel.n_inputs * channel.cost > _COSTLY and not channel.is_fixed


def upstream_noise(channel: Channel, generator: np.random.Generator, *shape: int) -> np.ndarray:
    return generator.standard_normal((*shape, channel.n_upstream), dtype=np.float32)


def mirrored(noise: np.ndarray) -> np.ndarray:
    """Each pass and its opposite, whose mean is exact wherever the network is linear."""
    return np.concatenate([noise, -noise], axis=-2)


def row_chunks(channel: Channel, n_passes: int) -> Iterator[np.ndarray]:
    """The inputs, few enough at a time that `n_passes` of each are a small array."""
    size = max(1, _VALUES_PER_CHUNK // (n_passes * (channel.width + channel.n_upstream)))
    for start in range(0, channel.n_inputs, size):
        yield np.arange(start, min(start + size, channel.n_inputs))


def clouds(channel: Channel, rows: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """(rows, passes, width) signals, from noise that is (rows, passes, upstream)."""
    n_passes = noise.shape[1]
    flat = noise.reshape(len(rows) * n_passes, channel.n_upstream)
    return channel.signals(rows.repeat(n_passes), flat).reshape(len(rows), n_passes, -1)


def all_clouds(channel: Channel, n_passes: int, generator: np.random.Generator) -> np.ndarray:
    """Independent passes of every input."""
    signals = np.empty((channel.n_inputs, n_passes, channel.width))
    for rows in row_chunks(channel, n_passes):
        signals[rows] = clouds(
            channel, rows, upstream_noise(channel, generator, len(rows), n_passes)
        )
    return signals
