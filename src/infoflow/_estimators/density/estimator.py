"""The default estimator."""

from dataclasses import dataclass
from typing import Any

from infoflow._errors import require_choice, require_count
from infoflow._estimators.density.comparison import Comparison, best_comparison
from infoflow._estimators.density.direction import Direction
from infoflow._estimators.density.inference import summarise
from infoflow._estimators.density.neighbours import neighbour_estimate
from infoflow._estimators.protocol import Estimator, Finding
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

    def _estimate(self, sample: Sample, run: Run) -> Finding:
        adjustment = adjust(sample, self.n_folds, run.part("adjustment", 0, 0.3), self.regressor)
        learner = ConditionalLearner(self.n_components * self.networks)
        comparison = best_comparison(adjustment, learner, run.part("densities", 0.3, 1))
        nearby = neighbour_estimate(sample, adjustment, run.child("neighbours")) if self.networks else None
        return summarise(sample, adjustment, comparison, nearby)


def information_about_y(sample: Sample, adjustment: Adjustment, run: Run) -> Finding:
    """By regressions alone, with y as the target, for callers that have already adjusted."""
    direction = Direction.of(adjustment.x, adjustment.y, adjustment.conditions, residual=True)
    comparison = Comparison.fit(direction, ConditionalLearner(0), adjustment.folds, run)
    return summarise(sample, adjustment, comparison)
