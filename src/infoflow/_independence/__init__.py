"""Tests of the hypothesis that X and Y are independent given Z."""

from infoflow._independence.choice import is_countable
from infoflow._independence.covariance import covariance_test
from infoflow._independence.decision import decide_sample, independence_test

__all__ = ["covariance_test", "decide_sample", "independence_test", "is_countable"]
