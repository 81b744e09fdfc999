"""Versions of X that keep its link with Z, and lose any further link with Y.

A neighbour's z is not quite the row's own, so swapping raw values blurs how x depends on z, and an
estimator mistakes the lost sharpness for dependence. Only residuals are swapped here.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtri

from infoflow._inputs import Sample, Variable, joint_states
from infoflow._inputs.rows import needs_shifts
from infoflow._inputs.scaling import uniform_ranks
from infoflow._models.adjustment import Adjusted, Adjustment
from infoflow._resampling.local import LocalPermutations
from infoflow._resampling.strata import Strata
from infoflow._runtime import Run


@dataclass(frozen=True)
class Surrogates:
    """`sample` has x and y exchanged where y's residuals are the better ones to swap."""

    sample: Sample
    residuals: list[Adjusted]
    scheme: Strata | LocalPermutations
    serial: bool

    @classmethod
    def of(cls, sample: Sample, run: Run) -> Self:
        adjustment = Adjustment.of(sample, run.generator("adjustment"))
        x, y = adjustment.x, adjustment.y
        serial = needs_shifts(sample.design, *(_scores(side) for side in (x, y)))
        if _roughness(y) < _roughness(x):
            sample, x = sample.swapped(), y
        discrete = [column for column in sample.z if column.is_discrete]
        strata = joint_states(discrete, sample.n_rows)
        if len(discrete) == len(sample.z) and strata.max() < sample.n_rows / 4:
            return cls(sample, [], Strata(strata), serial)
        if serial:
            return cls(sample, x, Strata(np.zeros_like(strata)), serial)
        points = _profile(x, adjustment.conditions.values)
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
        return [_rebuild(part, donors) for part in self.residuals] or [donors] * len(self.sample.x)

    def draw(self, rng: np.random.Generator) -> Sample:
        pairs = zip(self.sample.x, self.draw_rows(rng), strict=True)
        x: Variable = tuple(column.take(rows) for column, rows in pairs)
        return replace(self.sample, x=x)


def _scores(side: list[Adjusted]) -> np.ndarray:
    scores = ndtri(uniform_ranks(np.vstack([part.residuals for part in side])))
    return np.vstack([scores, np.abs(scores)])


def _roughness(side: list[Adjusted]) -> int:
    """Categories and atoms have no residual to swap."""
    return sum(not part.is_continuous for part in side)


def _profile(side: list[Adjusted], conditions: np.ndarray) -> np.ndarray:
    """Rows are near when their conditions are, and above all when they predict the same x."""
    fits = np.vstack([part.location / (part.scale.mean() + 1e-6) for part in side])
    emphasis = 10.0 if _roughness(side) else 1 / max(float(fits.std()), 1.0)
    return np.vstack([conditions / np.sqrt(len(conditions) or 1), emphasis * fits]).T.copy()


def _rebuild(residual: Adjusted, donors: np.ndarray) -> np.ndarray:
    """Each row takes the observed value with the rank of its location plus its donor's residual."""
    if not residual.is_continuous:
        return donors
    (wanted,) = residual.location + residual.scale * residual.residuals[:, donors]
    rows = np.empty_like(donors)
    rows[np.argsort(wanted)] = np.argsort(residual.values[0])
    return rows
