"""The default estimator."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from infoflow._errors import require_choice, require_count
from infoflow._estimators.density.comparison import Comparison, best_comparison
from infoflow._estimators.density.direction import Direction
from infoflow._estimators.density.inference import (
    best_estimate,
    from_bound,
    nothing_left,
    summarise,
)
from infoflow._estimators.density.lower_bounds import counting_bound
from infoflow._estimators.density.neighbours import neighbour_estimate
from infoflow._estimators.density.wide import WideSample, is_wide
from infoflow._estimators.protocol import Estimator, RawEstimate
from infoflow._inputs import Sample
from infoflow._models.adjustment import Adjustment, adjust
from infoflow._models.conditional import ConditionalLearner
from infoflow._models.regressor import require_regressor
from infoflow._runtime import Run


@dataclass(frozen=True, kw_only=True)
class Density(Estimator):
    """Models one side with and without the other, and scores each row by models that never saw it.

    Both sides first lose the location and the scale that the conditions give them. Each model is
    a stepwise regression, with a mixture density network on top where validation rows prefer one.
    The value is the cross-fitted gain in log likelihood, corrected for the models' excess risk.
    Wide variables are first reduced to compact codes, and a cheaper lower bound that does clearly
    better takes the value's place.

    Args:
        n_folds: Each model learns from all folds but the one that it scores.
        n_components: Normal components in a network's mixture, for each column.
        networks: Whether networks may correct the regressions. Without them the estimate is
            quicker, and sees only dependence that changes a location or a scale.
        regressor: A scikit-learn regressor for each column's mean given the conditions. Its
            cross-fitted predictions join the conditions, so a poor one does no harm.

    References:
        Chernozhukov et al. (2018), Double/debiased machine learning for treatment and structural
        parameters. Bishop (1994), Mixture density networks.

    Example:
        >>> import infoflow as fl
        >>> task, estimator = fl.datasets.synthetic(2000, rng=0), Density(networks=False)
        >>> found = fl.mutual_information(task.x, task.y, estimator=estimator, rng=0)
        >>> abs(found.value - task.truth) < 0.05
        True
    """

    _name = "density"

    n_folds: int = 5
    n_components: int = 5
    networks: bool = True
    regressor: Any = None

    def __post_init__(self) -> None:
        require_count("n_folds", self.n_folds, 2)
        require_count("n_components", self.n_components)
        require_choice("networks", self.networks, (True, False))
        require_regressor(self.regressor)

    def _settings(self) -> dict[str, Any]:
        settings = dict(vars(self))
        regressor = settings.pop("regressor")
        return settings if regressor is None else settings | {"regressor": repr(regressor)}

    def _fewest_rows(self, sample: Sample) -> int:
        return max(30, 2 * self.n_folds)

    def _estimate(self, sample: Sample, run: Run) -> RawEstimate:
        wide, found = WideSample.of(sample, run) if is_wide(sample) else None, {}
        if wide is None or wide.suits_full_models(run):
            found = self._narrow_estimates(sample, run)
        if wide is not None and not (found and _is_enough(found["densities"], sample)):
            found |= wide.estimates(self.n_folds, self._from_densities, run.child("wide"))
        return best_estimate(found, sample)

    def _narrow_estimates(self, sample: Sample, run: Run) -> dict[str, RawEstimate]:
        adjustment = adjust(sample, self.n_folds, run.part("adjustment", 0, 0.3), self.regressor)
        found = {"densities": self._compare(sample, adjustment, run)}
        if self.networks and (
            nearby := neighbour_estimate(sample, adjustment, run.child("neighbours"))
        ):
            found["neighbours"] = nearby
        if not sample.serial and all(column.tied_share > 0.9 for column in sample.columns):
            found["counts"] = from_bound(
                max(map(counting_bound, (sample, sample.swapped())), key=np.mean), sample
            )
        return found

    def _from_densities(self, sample: Sample, run: Run) -> RawEstimate:
        return self._compare(
            sample, adjust(sample, self.n_folds, run.child("adjustment"), self.regressor), run
        )

    def _compare(self, sample: Sample, adjustment: Adjustment, run: Run) -> RawEstimate:
        kept, learner = (
            adjustment.without_exact(),
            ConditionalLearner(self.n_components * self.networks),
        )
        if not (kept.x and kept.y):
            return nothing_left(sample, adjustment)
        comparison = best_comparison(kept, learner, run.part("densities", 0.3, 1))
        return summarise(sample, kept, comparison, run)


def _is_enough(estimate: RawEstimate, sample: Sample) -> bool:
    """Whether full models were well determined, and either linear or safer than codes.

    Curved codes bend the effect of the conditions on both sides, which can then pass for a link.
    """
    diagnostics = estimate.diagnostics
    is_determined = diagnostics.get("excess_risk", math.inf) < 0.02 + 0.2 * estimate.value
    return bool(is_determined and (diagnostics["is_linear"] or sample.z))


def information_about_y(sample: Sample, adjustment: Adjustment, run: Run) -> RawEstimate:
    """By regressions alone, with y as the target, for callers that have already adjusted."""
    kept = adjustment.without_exact()
    if not (kept.x and kept.y):
        return nothing_left(sample, adjustment)
    direction = Direction.of(kept.x, kept.y, kept.conditions, residual=True)
    comparison = Comparison.fit(direction, ConditionalLearner(0), kept.folds, run)
    return best_estimate({"densities": summarise(sample, kept, comparison, run)}, sample)
