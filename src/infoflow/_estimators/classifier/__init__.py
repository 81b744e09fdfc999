"""The classifier estimator of Molavipour, Bassi and Skoglund (arXiv 2006.07225)."""

from infoflow._estimators.classifier.isolated_classifier import Classifier

__all__ = ["Classifier"]
