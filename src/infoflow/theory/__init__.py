"""The published guarantees as functions of the sample size, and the size that each asks for."""

from infoflow.theory._bound import Bound, samples_needed
from infoflow.theory._classifier import ClassifierBounds
from infoflow.theory._resampling import neighbour_schedule, resampling_failure
from infoflow.theory._smoothing import (
    entropy_risk,
    information_risk,
    monte_carlo_mse,
    worst_case_bias,
)

__all__ = [
    "Bound",
    "ClassifierBounds",
    "entropy_risk",
    "information_risk",
    "monte_carlo_mse",
    "neighbour_schedule",
    "resampling_failure",
    "samples_needed",
    "worst_case_bias",
]
