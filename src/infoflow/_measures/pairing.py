"""The rows' own scores in a few sums, which is all that a paired comparison needs of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from infoflow._inputs import Design
from infoflow._results.pairing import pairing_field

# Student's t then widens an interval by 4%, and a matrix of many columns stays small.
_MOST_BLOCKS = 32


@dataclass(frozen=True)
class Units:
    """What two results must share to be paired: their groups, or else their rows.

    Attributes:
        numbers: The unit of each row that has a score, from 0 up to `count`.
    """

    name: str
    count: int
    numbers: np.ndarray
    weights: np.ndarray | None = None

    @classmethod
    def of(cls, design: Design) -> Self:
        if design.groups is None:
            return cls("rows", design.n_rows, np.arange(design.n_rows), design.weights)
        return cls("groups", design.n_groups, design.groups, design.weights)

    def sums(self, scores: np.ndarray | None, stderr: float | None) -> list[float]:
        """Over blocks of neighbouring units, centred, and as a vector of the length `stderr`.

        The distance between two such vectors is the standard error of a difference. There are
        none where the scores do not vary.
        """
        if scores is None or not stderr or len(scores) != len(self.numbers):
            return []
        if not (np.isfinite(scores).all() and np.ptp(scores) > 1e-12 and np.isfinite(stderr)):
            return []
        n_blocks, weights = min(self.count, _MOST_BLOCKS), self.weights
        centred = scores - np.average(scores, weights=weights)
        blocks = self.numbers * n_blocks // self.count
        sums = np.bincount(blocks, centred if weights is None else centred * weights, n_blocks)
        length = np.linalg.norm(sums)
        return [float(f"{own:.4g}") for own in sums * stderr / length] if length > 1e-9 else []

    def field(self, sums: Mapping[tuple[Any, ...], Sequence[float]]) -> dict[str, Any]:
        """For a result, from the `sums` of its parts."""
        return pairing_field(self.name, self.count, sums)
