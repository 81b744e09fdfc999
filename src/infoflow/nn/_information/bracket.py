"""A value between two bounds, and what brackets say about each other."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

MARGIN = 4.0  # standard errors by which a Monte Carlo bound is moved outwards


@dataclass(frozen=True)
class Bracket:
    value: float
    stderr: float
    low: float
    high: float

    @classmethod
    def from_below(cls, mean: float, stderr: float, ceiling: float) -> Self:
        """From a Monte Carlo estimate of a lower bound."""
        return cls(mean, stderr, mean - MARGIN * stderr, np.inf).under(ceiling)

    def under(self, ceiling: float) -> Self:
        high = max(min(self.high, ceiling), 0.0)
        low, value = np.clip([self.low, self.value], 0, high).tolist()
        return replace(self, value=value, low=low, high=high)

    def over(self, other: Self) -> Self:
        """Given that this amount is at least the other."""
        best = other if other.value > self.value else self
        return replace(best, low=max(self.low, other.low), high=np.inf).under(self.high)


class Information(NamedTuple):
    x: Bracket
    y: Bracket
    shuffled: float  # the value of `y` for permuted labels
    route: str

    def over(self, other: "Information") -> "Information":
        """Given that this layer holds at least what the other does."""
        shuffled = max(self.shuffled, other.shuffled)
        return Information(self.x.over(other.x), self.y.over(other.y), shuffled, self.route)


def along_chains(
    layers: dict[str, Information], chains: list[tuple[str, str]]
) -> dict[str, Information]:
    """Apply the data-processing inequality to each pair (earlier, later), in forward order."""
    layers = dict(layers)
    for first, second in reversed(chains):
        earlier, later = layers[first], layers[second]
        layers[first] = earlier.over(later)
    for first, second in chains:
        earlier, later = layers[first], layers[second]
        layers[second] = later._replace(x=_after(later.x, earlier.x), y=_after(later.y, earlier.y))
    return layers


def _after(later: Bracket, earlier: Bracket) -> Bracket:
    value = min(later.value, earlier.value)
    return replace(later, value=value, low=min(later.low, value)).under(earlier.high)
