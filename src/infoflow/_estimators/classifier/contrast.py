"""The features that a classifier sees, and where neighbours are sought."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from infoflow._inputs import Sample, Variable, stack
from infoflow._models.encoding import condition_features
from infoflow._models.folds import Folds
from infoflow._models.residuals import residualise
from infoflow._runtime import Run

# A standard deviation of one condition, against one of the noise around the profile.
_CONDITION_WEIGHT = 0.25
# In more dimensions no neighbour is near, and a search only costs time.
_MOST_SEARCH_COLUMNS = 8
_AXES_ROWS = 20_000


@dataclass(frozen=True)
class Contrast:
    """A joint row is (swapped[i], kept[i], conditions[i]). A product row takes swapped[j] in its
    place, from a row j that is near row i in `points`.
    """

    swapped: np.ndarray
    kept: np.ndarray
    conditions: np.ndarray
    points: np.ndarray
    # Whether the conditions were removed by lines alone, whose error is known to be small.
    is_linear: bool = True

    @classmethod
    def of_values(cls, sample: Sample) -> Self:
        x, y, z = (_as_given(side, sample.n_rows) for side in (sample.x, sample.y, sample.z))
        return cls(x, y, z, z)

    @classmethod
    def of_residuals(cls, sample: Sample, folds: Folds, run: Run) -> Self:
        """A neighbour's raw x would betray that its z is not quite z; its residual does not."""
        z = condition_features(sample.z, sample.n_rows)
        task = partial(_reduce, conditions=z, folds=folds)
        sides = run.map(task, (sample.x, sample.y), "Conditioning")
        # Atoms have no residual, so trade the side with fewer of them.
        swapped, kept = sorted(sides, key=lambda side: side.n_tied)
        conditions = _by_row(z)
        points = _search_space(swapped.profile, conditions)
        # A tied side keeps its dependence on z, which the start can remove only through this.
        conditions = np.hstack([conditions, *(side.profile for side in sides if side.n_tied)])
        is_linear = swapped.is_linear and kept.is_linear
        return cls(swapped.residuals, kept.residuals, conditions, points, is_linear)

    def against(self, *parts: np.ndarray) -> Self:
        """The contrast for the plain information between the swapped side and `parts`."""
        nothing = self.conditions[:, :0]
        return replace(self, kept=np.hstack(parts), conditions=nothing, points=nothing)

    def inputs(self, rows: np.ndarray, donors: np.ndarray) -> np.ndarray:
        parts = ((self.swapped, donors), (self.kept, rows), (self.conditions, rows))
        return np.hstack([part.take(chosen, axis=0) for part, chosen in parts])


def _as_given(variable: Variable, n_rows: int) -> np.ndarray:
    return stack([it.indicators() * 1.0 if it.nominal else it.values for it in variable], n_rows)


class _Reduced(NamedTuple):
    residuals: np.ndarray
    profile: np.ndarray
    n_tied: int
    is_linear: bool


def _reduce(variable: Variable, run: Run, conditions: np.ndarray, folds: Folds) -> _Reduced:
    side = residualise(variable, conditions, folds, 1.0, run)
    n_tied = int(side.residual.targets.censored().sum())
    is_linear = side.quality.model in ("none", "linear")
    return _Reduced(_by_row(side.residual.features), _by_row(side.profile), n_tied, is_linear)


def _by_row(features: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(features.T, dtype=np.float32)


def _search_space(profile: np.ndarray, conditions: np.ndarray) -> np.ndarray:
    """The main axes of the conditions, stretched along what they say of the swapped side."""
    if not conditions.shape[1]:
        return conditions
    points = np.hstack([profile, np.float32(_CONDITION_WEIGHT) * conditions])
    some = points[:: 1 + len(points) // _AXES_ROWS]
    axes = np.linalg.eigh(np.cov(some.T))[1][:, ::-1]
    n_axes = min(_MOST_SEARCH_COLUMNS, conditions.shape[1] + 1)
    return points @ axes[:, :n_axes].astype(np.float32)
