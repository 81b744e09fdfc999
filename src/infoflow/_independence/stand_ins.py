"""Versions of X that keep its link with Z, and lose any further link with Y.

A neighbour's z is not quite the row's own, so swapping raw values blurs how x depends on z, and an
estimator mistakes the lost sharpness for dependence. Only residuals are swapped here.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from infoflow._independence.adjustment import Residual, adjust
from infoflow._independence.adjustment.conditions import FEW_LEVELS
from infoflow._independence.adjustment.shapes import rank_scores
from infoflow._independence.serial import is_serial
from infoflow._inputs import Sample, Variable, joint_states
from infoflow._resampling.local import LocalPermutations
from infoflow._resampling.surrogates import Strata
from infoflow._runtime import Run


@dataclass(frozen=True)
class StandIns:
    """`sample` has x and y exchanged where y's residuals are the better ones to swap."""

    sample: Sample
    residuals: list[Residual]
    scheme: Strata | LocalPermutations
    serial: bool

    @classmethod
    def of(cls, sample: Sample, run: Run) -> Self:
        adjustment = adjust(sample, run.generator("regressors"))
        x, y = adjustment.x, adjustment.y
        serial = is_serial(sample, *(_scores(side) for side in (x, y)))
        if _roughness(y) < _roughness(x):
            sample, x = sample.swapped(), y
        discrete = [
            column for column in sample.z if column.n_levels <= FEW_LEVELS or column.nominal
        ]
        strata = joint_states(discrete, sample.n_rows)
        if len(discrete) == len(sample.z) and strata.max() < sample.n_rows / 4:
            return cls(sample, [], Strata(strata), serial)
        if serial:
            return cls(sample, x, Strata(np.zeros_like(strata)), serial)
        points = _profile(x, adjustment.regression.proposer.features)
        return cls(sample, x, LocalPermutations(points, run), serial)

    @property
    def null(self) -> str:
        if self.serial:
            return "circular shift"
        if not self.sample.z:
            return "permutation"
        return "local permutation" if self.residuals else "permutation within strata"

    def draw_rows(self, rng: np.random.Generator) -> list[np.ndarray]:
        """For each column of x, the row whose value each row takes: always a permutation."""
        if self.serial and isinstance(self.scheme, Strata):
            donors = self.scheme.circular_shift(rng)
        else:
            donors = self.scheme.permutation(rng)
        return [_rebuild(it, donors) for it in self.residuals] or [donors] * len(self.sample.x)

    def draw(self, rng: np.random.Generator) -> Sample:
        pairs = zip(self.sample.x, self.draw_rows(rng), strict=True)
        x: Variable = tuple(column.take(rows) for column, rows in pairs)
        return replace(self.sample, x=x)


def _scores(side: list[Residual]) -> np.ndarray:
    scores = rank_scores(np.vstack([it.left for it in side]))
    return np.vstack([scores, np.abs(scores)])


def _roughness(side: list[Residual]) -> int:
    """Categories and atoms have no residual to swap."""
    return sum(not it.is_smooth for it in side)


def _profile(side: list[Residual], conditions: np.ndarray) -> np.ndarray:
    """Rows are near when their conditions are, and above all when they predict the same x."""
    fits = np.vstack([it.location / (it.left.std() + 1e-6) for it in side])
    emphasis = 10.0 if _roughness(side) else 1 / max(float(fits.std()), 1.0)
    return np.vstack([conditions / np.sqrt(len(conditions)), emphasis * fits]).T.copy()


def _rebuild(residual: Residual, donors: np.ndarray) -> np.ndarray:
    """Each row takes the observed value with the rank of its location plus its donor's residual."""
    if not residual.is_smooth:
        return donors
    (wanted,) = residual.location + residual.spread * residual.left[:, donors]
    rows = np.empty_like(donors)
    rows[np.argsort(wanted)] = np.argsort(residual.values[0])
    return rows
