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


@dataclass(frozen=True)
class Pairs:
    rows: np.ndarray
    donors: np.ndarray  # (row, k), nearest first

    @classmethod
    def between(
        cls, contrast: Contrast, rows: np.ndarray, pool: np.ndarray, k: int, run: Run
    ) -> Self:
        return cls(rows, find_donors(contrast.points, rows, pool, k, run))

    @classmethod
    def within(cls, contrast: Contrast, rows: np.ndarray, k: int, most: int, run: Run) -> Self:
        """Isolated k-NN both ways between the halves of `rows`, for at most `most` of them."""
        first, second = np.array_split(rows, 2)
        there = cls.between(contrast, first[: most // 2], second, k, run.child("there"))
        back = cls.between(contrast, second[: most // 2], first, k, run.child("back"))
        return cls(np.r_[there.rows, back.rows], np.r_[there.donors, back.donors])

    def at_most(self, n_rows: int, n_donors: int) -> Self:
        step = -(-self.donors.shape[1] // n_donors)
        return type(self)(self.rows[:n_rows], self.donors[:n_rows, ::step])

    def score(self, contrast: Contrast, log_ratio: LogRatio) -> tuple[np.ndarray, np.ndarray]:
        """The log ratios of the joint rows and, shaped like `donors`, of the product rows."""
        return score_rows(contrast, log_ratio, self.rows, self.rows), self.score_product(
            contrast, log_ratio
        )

    def score_product(self, contrast: Contrast, log_ratio: LogRatio) -> np.ndarray:
        repeated = np.repeat(self.rows, self.donors.shape[1])
        scores = score_rows(contrast, log_ratio, repeated, self.donors.ravel())
        return scores.reshape(self.donors.shape)


def score_rows(
    contrast: Contrast, log_ratio: LogRatio, rows: np.ndarray, donors: np.ndarray
) -> np.ndarray:
    chunks = (slice(start, start + _CHUNK_ROWS) for start in range(0, len(rows), _CHUNK_ROWS))
    return np.concatenate([log_ratio(contrast.inputs(rows[it], donors[it])) for it in chunks])
