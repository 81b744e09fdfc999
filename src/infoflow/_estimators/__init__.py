"""The named estimators of I(X;Y|Z)."""

from infoflow._estimators.classifier import Classifier
from infoflow._estimators.discrete import Discrete
from infoflow._estimators.gaussian import Gaussian
from infoflow._estimators.ksg import KSG
from infoflow._estimators.midiff import MIDiff
from infoflow._estimators.protocol import Estimator

__all__ = ["KSG", "Classifier", "Discrete", "Estimator", "Gaussian", "MIDiff"]
