"""The rule behind `estimator="auto"`."""

from infoflow._estimators.density import Density
from infoflow._estimators.discrete import Discrete, lone_share
from infoflow._estimators.gaussian import Gaussian
from infoflow._estimators.protocol import Estimator
from infoflow._inputs import Sample

_MOST_LONE_ROWS = 0.02


def choose_estimator(sample: Sample) -> tuple[Estimator, str]:
    """An estimator, and the reason for it."""
    tied = all(column.tied_share > 0.9 for column in sample.columns)
    # Counts would take a subject's many rows for as much evidence as many subjects.
    can_hold_out = sample.n_rows >= Density()._fewest_rows(sample)
    if sample.groups is not None and can_hold_out:
        return Density(), "whole groups are held out, which only a fitted model allows"
    if tied and lone_share(sample) <= _MOST_LONE_ROWS:
        return Discrete(), "nearly every combination of values recurs, so counting is enough"
    if not can_hold_out:
        return Gaussian(), "there are too few rows to hold any out"
    return Density(), "counting is not enough, so held-out rows choose among density models"
