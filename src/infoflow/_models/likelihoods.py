"""The last step of a model: a base law that a network's outputs may reshape, row by row."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr

from infoflow._models.variables import take_rows

# Every law keeps this much Cauchy or uniform mass, so that no one surprising row can ruin a mean.
_TAIL_WEIGHT = 1e-4
_NORMAL_PEAK = 1 / math.sqrt(math.tau)
# Mixtures for wide variables have fewer components, which bounds the size of the last layer.
_MOST_COMPONENTS_IN_ALL = 40


@dataclass(frozen=True)
class NormalMixture:
    """Standard normal columns, or each a mixture given those before it (Bishop 1994).

    Attributes:
        values: Shaped (column, row).
        ends: For one censored column, the interval in which each row's value lies.
        log_slopes: For each row, the log Jacobian of the map from the variable's own units.
    """

    values: np.ndarray
    ends: np.ndarray | None
    log_slopes: np.ndarray

    @property
    def preceding(self) -> np.ndarray:
        """The columns that later ones are predicted from."""
        return self.values[:-1]

    def output_columns(self, n_components: int) -> np.ndarray:
        """The column that each of a network's outputs is about."""
        n_components = min(n_components, max(2, _MOST_COMPONENTS_IN_ALL // len(self.values)))
        return np.tile(np.arange(len(self.values)), 3 * n_components)

    def take(self, rows: np.ndarray | slice) -> Self:
        ends = None if self.ends is None else take_rows(self.ends, rows)
        return type(self)(take_rows(self.values, rows), ends, self.log_slopes[rows])

    def log_prob(self, outputs: np.ndarray | None = None) -> np.ndarray:
        if outputs is None:
            densities = normal_terms(self.values, self.ends)[0]
        else:
            weights, _, (densities, _, _) = self._components(outputs)
            densities = (weights * densities).sum(axis=0)
        return np.log(self._with_tail(densities)).sum(axis=0) + self.log_slopes

    def gradient(self, outputs: np.ndarray) -> np.ndarray:
        """Of each row's log probability, in the network's outputs."""
        weights, precisions, (densities, by_shift, by_scale) = self._components(outputs)
        mixed = (weights * densities).sum(axis=0)
        weights = weights / self._with_tail(mixed).astype(outputs.dtype) * (1 - _TAIL_WEIGHT)
        parts = (densities - mixed, by_shift * precisions, -by_scale)
        return (np.array(parts) * weights).reshape(outputs.shape)

    def _components(
        self, outputs: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, tuple[np.ndarray, np.ndarray, np.ndarray]]:
        logits, means, log_precisions = outputs.reshape(3, -1, *self.values.shape)
        # Identical components would get identical gradients, so they start apart.
        offsets = (np.arange(len(means), dtype=np.float32) - (len(means) - 1) / 2) / len(means)
        means = means + 1.5 * offsets[:, None, None]
        weights = np.exp(logits.clip(-15, 15))
        weights /= weights.sum(axis=0)
        precisions = np.exp(log_precisions.clip(-5, 7))
        standard = (self.values.astype(outputs.dtype) - means) * precisions
        ends = None if self.ends is None else (self.ends[:, None, None] - means) * precisions
        return weights, precisions, normal_terms(standard, ends, precisions)

    def _with_tail(self, densities: np.ndarray) -> np.ndarray:
        tail = 1 / (np.pi * (1 + np.square(self.values)))
        if self.ends is not None:
            masses = np.diff(np.arctan(self.ends), axis=0) / np.pi
            tail = np.where(self.ends[0] < self.ends[1], masses, tail)
        return (1 - _TAIL_WEIGHT) * densities + _TAIL_WEIGHT * tail + 1e-30


def normal_terms(
    values: np.ndarray, ends: np.ndarray | None, precisions: np.ndarray | float = 1.0
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A normal's density, or its mass between `ends`, and their derivatives.

    `values` and `ends` are standardised. The derivatives are in the mean, in units of the scale,
    and in the log of the scale.
    """
    squares = np.minimum(np.square(values), 80)
    densities = _NORMAL_PEAK * precisions * np.exp(squares / -2)
    exact = (densities, densities * values, densities * (squares - 1))
    if ends is None:
        return exact
    low, high = ends.clip(-12, 12)
    side = np.where(low + high > 0, -1, 1)  # the lower tail is where ndtr keeps its digits
    at_low, at_high = _NORMAL_PEAK * np.exp(np.square([low, high]) / -2)
    masses = side * (ndtr(side * high) - ndtr(side * low))
    censored = (masses, at_low - at_high, low * at_low - high * at_high)
    mass, by_shift, by_scale = (
        np.where(ends[0] < ends[1], *pair) for pair in zip(censored, exact, strict=True)
    )
    return mass, by_shift, by_scale


@dataclass(frozen=True)
class Softmax:
    """Categories, whose `logits` are shaped (level, row). A network's outputs add to them."""

    logits: np.ndarray
    codes: np.ndarray

    @property
    def preceding(self) -> np.ndarray:
        return self.logits[:0]

    def output_columns(self, n_components: int) -> np.ndarray:
        return np.zeros(len(self.logits), dtype=int)

    def take(self, rows: np.ndarray | slice) -> Self:
        return type(self)(take_rows(self.logits, rows), self.codes[rows])

    def probabilities(self, outputs: np.ndarray | None = None) -> np.ndarray:
        logits = self.logits if outputs is None else self.logits + outputs
        odds = np.exp(np.maximum(logits - logits.max(axis=0), -50))
        return odds / odds.sum(axis=0)

    def log_prob(self, outputs: np.ndarray | None = None) -> np.ndarray:
        own = self.probabilities(outputs)[self.codes, np.arange(len(self.codes))]
        return np.log((1 - _TAIL_WEIGHT) * own + _TAIL_WEIGHT / len(self.logits))

    def gradient(self, outputs: np.ndarray | None = None) -> np.ndarray:
        return (self.codes == np.arange(len(self.logits))[:, None]) - self.probabilities(outputs)


Likelihood = NormalMixture | Softmax
