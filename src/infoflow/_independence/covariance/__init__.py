"""The default test: the generalised covariance measure, over several sets of features."""

from infoflow._independence.covariance.measure import covariance_test

__all__ = ["covariance_test"]
