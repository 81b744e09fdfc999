"""Cross-fitted models of a target with and without the source, and the choice of the target."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from infoflow._estimators.density.direction import Direction, Fit
from infoflow._models.adjustment import Adjusted, Adjustment
from infoflow._models.conditional import ConditionalLearner
from infoflow._models.cross_fitting import Fold, Problem, choose, cross_fit
from infoflow._runtime import Run

# Held-out rows on which the target and its scale are chosen. The other folds fit the choice alone.
_PILOT_ROWS, _SCALE_FOLDS = 1000, 2
# A side with more columns than this, and than four times the other's, is never the target: it
# would cost far more to model, and be modelled less well.
_NARROW = 8
_REGRESSIONS = ConditionalLearner(0)
_LABEL = "Fitting densities"


@dataclass(frozen=True)
class Comparison:
    """`marginal_gain` is the part of the models' difference that the source is not needed for."""

    direction: Direction
    learners: Sequence[ConditionalLearner]
    without: Fit
    informed: Fit
    marginal_gain: float

    @classmethod
    def fit(
        cls, direction: Direction, learner: ConditionalLearner, folds: Sequence[Fold], run: Run
    ) -> Self:
        """Where `learner` takes curves, lines with a network are tried too, and the better kept."""
        problems = direction.problems([learner, learner])
        fits = cross_fit(problems, folds, run, _LABEL)
        learners = []
        for place, (problem, fit) in enumerate(zip(problems, fits, strict=True)):
            learners.append(learner if any(m.has_network for m in fit.models) else _REGRESSIONS)
            if learner.n_components and any(m.has_curves for m in fit.models):
                rival = replace(learner, curves=False)
                (tried,) = cross_fit([replace(problem, learner=rival)], folds, run, _LABEL)
                if choose([fit.held_out, tried.held_out]):
                    learners[place], fits[place] = rival, tried
        return cls._of(direction, learners, fits, run)

    def extended(self, folds: Sequence[Fold], run: Run) -> Self:
        """With further folds, which the chosen learners fit."""
        without, informed = cross_fit(self.direction.problems(self.learners), folds, run, _LABEL)
        fits = self.without + without, self.informed + informed
        return self._of(self.direction, self.learners, fits, run)

    @classmethod
    def _of(
        cls,
        direction: Direction,
        learners: Sequence[ConditionalLearner],
        fits: Sequence[Fit],
        run: Run,
    ) -> Self:
        without, informed = fits
        marginal_gain = direction.marginal_gain(without, informed, run.generator("donors"))
        return cls(direction, learners, without, informed, marginal_gain)

    @property
    def gains(self) -> np.ndarray:
        """For each held-out row, in the order of `informed.rows`."""
        return self.informed.held_out - self.without.held_out - self.marginal_gain

    @property
    def has_network(self) -> bool:
        return any(model.has_network for model in self.without.models + self.informed.models)

    @property
    def is_linear(self) -> bool:
        return all(model.is_linear for model in self.informed.models)


def best_comparison(adjustment: Adjustment, learner: ConditionalLearner, run: Run) -> Comparison:
    """Either side as the target gives a lower bound, so the larger is the better."""
    folds, x, y = adjustment.folds, adjustment.x, adjustment.y
    n_pilots = math.ceil(_PILOT_ROWS * len(folds) / adjustment.conditions.n_rows)
    pilots, rest = folds[:n_pilots], folds[n_pilots:]
    widest = max(_NARROW, 4 * min(width(x), width(y)))
    directions = [
        _on_better_scale(source, target, adjustment, pilots[:_SCALE_FOLDS], run.part("scale", 0, 0))
        for source, target in ((x, y), (y, x))
        if width(target) <= widest
    ]
    tried = [
        Comparison.fit(direction, learner, pilots, run.part("fit", place / 4, (place + 1) / 4))
        for place, direction in enumerate(directions)
    ]
    best = tried[choose([comparison.gains for comparison in tried])]
    return best.extended(rest, run.part("fit", 0.5, 1)) if rest else best


def width(side: Sequence[Adjusted]) -> int:
    return sum(len(part.values) for part in side)


def _on_better_scale(
    source: Sequence[Adjusted],
    target: Sequence[Adjusted],
    adjustment: Adjustment,
    folds: Sequence[Fold],
    run: Run,
) -> Direction:
    """Residuals, or else values as given: a warp that suits Z alone may bend a line in X and Z."""
    options = [Direction.of(source, target, adjustment.conditions, residual=True)]
    if not any(np.ptp(part.log_slopes) for part in target):
        return options[0]
    options.append(Direction.of(source, target, adjustment.conditions, residual=False))
    problems = [Problem(_REGRESSIONS, option.informed, option.response) for option in options]
    fits = cross_fit(problems, folds, run, "Choosing a scale")
    pairs = zip(fits, options, strict=True)
    return options[choose([fit.held_out + option.log_slopes[fit.rows] for fit, option in pairs])]
