"""Tests of the hypothesis that X and Y are independent given Z."""

from infoflow._independence.decision import decide_sample, independence_test

__all__ = ["decide_sample", "independence_test"]
