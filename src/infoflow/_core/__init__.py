"""The one model behind every default answer. docs/methods/model.md gives its equations."""

from infoflow._core.fits import Sources
from infoflow._core.model import Model, Question
from infoflow._core.options import ESTIMATOR_NAMES, Density, resolve_estimator

__all__ = ["ESTIMATOR_NAMES", "Density", "Model", "Question", "Sources", "resolve_estimator"]
