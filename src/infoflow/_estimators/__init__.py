"""Estimators of I(X;Y|Z), and the rule that picks one."""

from infoflow._errors import require_choice
from infoflow._estimators.auto import choose_estimator
from infoflow._estimators.classifier import Classifier
from infoflow._estimators.degenerate import screen
from infoflow._estimators.density import Density
from infoflow._estimators.discrete import Discrete
from infoflow._estimators.gaussian import Gaussian
from infoflow._estimators.ksg import KSG
from infoflow._estimators.midiff import MIDiff
from infoflow._estimators.protocol import Estimator

__all__ = [
    "ESTIMATOR_NAMES",
    "KSG",
    "Classifier",
    "Density",
    "Discrete",
    "Estimator",
    "Gaussian",
    "MIDiff",
    "choose_estimator",
    "resolve_estimator",
    "screen",
]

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
