"""The one form in which every kind of column is modelled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

# Stands for infinity at the open end of a cell.
OPEN = 1e4


@dataclass(frozen=True)
class Targets:
    """Latent real values, each observed exactly or only as lying in a cell.

    An atom is a cell, so it gets a probability and not a density. A cell that is open at both
    ends says nothing, and has probability 1.
    """

    value: np.ndarray  # for a cell, a typical point in it
    low: np.ndarray  # both ends equal `value` where that is exact
    high: np.ndarray
    log_jacobian: np.ndarray  # one per row: makes densities in different scales comparable
    owner: np.ndarray  # the input column behind each target

    @classmethod
    def exact(cls, values: np.ndarray, log_jacobian: np.ndarray | float = 0.0) -> Self:
        matrix = values[None]
        return cls(matrix, matrix, matrix, np.broadcast_to(log_jacobian, len(values)), np.zeros(1))

    @classmethod
    def cells(cls, value: np.ndarray, low: np.ndarray, high: np.ndarray) -> Self:
        value, low, high = np.atleast_2d(value, low.clip(-OPEN), high.clip(max=OPEN))
        return cls(value, low, high, np.zeros(value.shape[1]), np.zeros(len(value)))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        value = low = high = np.concatenate([part.value for part in parts])
        if any(part.has_cells for part in parts):
            low = np.concatenate([part.low for part in parts])
            high = np.concatenate([part.high for part in parts])
        owner = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        return cls(value, low, high, np.sum([part.log_jacobian for part in parts], axis=0), owner)

    def __len__(self) -> int:
        return len(self.value)

    @property
    def has_cells(self) -> bool:
        return self.low is not self.value

    def censored(self) -> np.ndarray:
        """For each target, whether any of its rows is a cell."""
        return np.count_nonzero(self.low < self.high, axis=1) > 0

    def take(self, rows: np.ndarray) -> Self:
        value = low = high = self.value[:, rows]
        if self.has_cells:
            low, high = self.low[:, rows], self.high[:, rows]
        return type(self)(value, low, high, self.log_jacobian[rows], self.owner)

    def standardised(self, location: np.ndarray, scale: np.ndarray) -> Self:
        value = low = high = self.value - location
        value /= scale
        log_scale = np.broadcast_to(np.log(scale), value.shape)
        if self.has_cells:
            log_scale = np.where(self.low < self.high, 0.0, log_scale)
            low, high = (
                np.where(np.abs(end) < OPEN, ((end - location) / scale).clip(-OPEN, OPEN), end)
                for end in (self.low, self.high)
            )
        log_jacobian = self.log_jacobian - log_scale.sum(axis=0)
        return replace(self, value=value, low=low, high=high, log_jacobian=log_jacobian)
