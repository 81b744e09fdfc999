"""Product batches in which every row has the same number of donors."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from infoflow._estimators.classifier.contrast import Contrast
from infoflow._resampling.isolated import find_donors
from infoflow._runtime import Run

LogRatio = Callable[[np.ndarray], np.ndarray]
_CHUNK_ROWS = 8192
_MOST_PAIRS = 2_000_000


@dataclass(frozen=True)
class Pairs:
    rows: np.ndarray
    donors: np.ndarray  # (row, k), nearest first

    @classmethod
    def within(cls, contrast: Contrast, k: int, rows: np.ndarray, run: Run) -> Self:
        """Isolated k-NN both ways between the halves of `rows`, so that every row has donors."""
        first, second = np.array_split(rows[: max(_MOST_PAIRS // k, 4 * k)], 2)
        there = find_donors(contrast.points, first, second, k, run.child("there"))
        back = find_donors(contrast.points, second, first, k, run.child("back"))
        return cls(np.r_[first, second], np.r_[there, back].astype(np.int32))

    def take(self, places: slice, most_donors: int | None = None) -> Self:
        """Donors are thinned evenly, so that they stay as far off as before."""
        step = -(-self.donors.shape[1] // most_donors) if most_donors else 1
        return type(self)(self.rows[places], self.donors[places, step // 2 :: step])

    def score(self, contrast: Contrast, log_ratio: LogRatio) -> tuple[np.ndarray, np.ndarray]:
        """The log ratios of the joint rows and, shaped like `donors`, of the product rows."""
        joint = score_rows(contrast, log_ratio, self.rows, self.rows)
        return joint, self.score_product(contrast, log_ratio)

    def score_product(self, contrast: Contrast, log_ratio: LogRatio) -> np.ndarray:
        repeated = np.repeat(self.rows, self.donors.shape[1])
        scores = score_rows(contrast, log_ratio, repeated, self.donors.ravel())
        return scores.reshape(self.donors.shape)


def score_rows(
    contrast: Contrast, log_ratio: LogRatio, rows: np.ndarray, donors: np.ndarray
) -> np.ndarray:
    chunks = (slice(start, start + _CHUNK_ROWS) for start in range(0, len(rows), _CHUNK_ROWS))
    return np.concatenate(
        [log_ratio(contrast.inputs(rows[chunk], donors[chunk])) for chunk in chunks]
    )
