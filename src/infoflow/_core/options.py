"""The options of the default model, and the names of all estimators."""

from dataclasses import dataclass
from typing import Any

from infoflow._core.model import Model
from infoflow._core.value import FEWEST_HELD_OUT_ROWS
from infoflow._errors import require_choice, require_count
from infoflow._estimators import KSG, Classifier, Discrete, Estimator, Gaussian, MIDiff
from infoflow._estimators.protocol import RawEstimate
from infoflow._inputs import Sample
from infoflow._models.regressor import require_regressor
from infoflow._runtime import Run


@dataclass(frozen=True, kw_only=True)
class Density(Estimator):
    """The default model: how much better one side is predicted once the other is known.

    Both sides first lose the location and the scale that the conditions give them. Effort then
    rises until a check finds nothing left: from the pair of residuals, to a regression of one side
    on the other, to cross-fitted mixture density networks. Wide variables are reduced to codes.

    Args:
        n_folds: Each cross-fitted model learns from all folds but the one that it scores.
        n_components: Normal components in a network's mixture, for each column.
        networks: Whether networks may correct the regressions. Without them the estimate is
            quicker, and may miss dependence that changes no location or scale.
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
    _honours_weights = True

    n_folds: int = Model.n_folds
    n_components: int = Model.n_components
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
        return max(FEWEST_HELD_OUT_ROWS, 2 * self.n_folds)

    def _estimate(self, sample: Sample, run: Run) -> RawEstimate:
        model = Model(self.n_folds, self.n_components * self.networks, self.regressor)
        return model.ask(sample, run).estimate


_DEFAULTS: dict[str, Estimator] = {
    default._name: default
    for default in (Density(), Classifier(), MIDiff(), KSG(), Gaussian(), Discrete())
}
ESTIMATOR_NAMES = ("auto", *_DEFAULTS)


def resolve_estimator(estimator: str | Estimator) -> Estimator | None:
    """None stands for "auto"."""
    if isinstance(estimator, Estimator):
        return estimator
    require_choice("estimator", estimator, ESTIMATOR_NAMES)
    return _DEFAULTS.get(estimator)
