"""Information by counting."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import digamma

from infoflow._estimators.degenerate import refuse_id
from infoflow._estimators.protocol import Estimator, RawEstimate, normal_interval, standard_error
from infoflow._inputs import Sample, joint_states
from infoflow._runtime import Run

# Good and Turing: the share of rows alone in their state is the mass of the states never seen.
MOST_LONE_ROWS = 0.05


@dataclass(frozen=True, kw_only=True)
class Discrete(Estimator):
    """Counts the states that occur, with Grassberger's (1988) correction for small counts.

    Every distinct value of a column is a category.

    References:
        Grassberger (1988), Finite sample corrections to entropy and dimension estimates.

    Example:
        >>> import infoflow as fl
        >>> coin = ["heads", "tails"] * 500
        >>> round(fl.mutual_information(coin, coin, estimator=Discrete()).to("bits").value, 2)
        1.0
    """

    _name = "discrete"

    def _fewest_rows(self, sample: Sample) -> int:
        return 2

    def _estimate(self, sample: Sample, run: Run) -> RawEstimate:
        for column in sample.columns:
            refuse_id(column)
        n_rows = sample.n_rows
        x, y, z = sample.x, sample.y, sample.z
        # For each row, how many rows share its state of (x, y, z), (x, z), (y, z) and z.
        company = [_company(joint_states(part, n_rows)) for part in (x + y + z, x + z, y + z, z)]
        signs = np.array([1, -1, -1, 1])
        pointwise = signs @ np.array([_corrected_log(count) for count in company])
        plug_in = signs @ np.log(company)

        value = float(pointwise.mean())
        # Near independence the error is a chi-square, which the spread of the rows misses.
        dof = max(float(signs @ [np.sum(1 / count) for count in company]), 1.0)
        spread = standard_error(plug_in, sample.serial)
        stderr = math.sqrt(spread**2 + dof / (2 * n_rows**2))
        lone = float(np.mean(company[0] == 1))
        n_states = round(np.sum(1 / company[0]))
        sparse = (
            f"There are too few rows per state: {n_rows:,} rows fall in {n_states:,} states, and "
            f"{lone:.0%} are alone in theirs. The value may be far off, most often too high. "
            "Merge categories, or drop columns."
        )
        return RawEstimate(
            value=value,
            stderr=stderr,
            interval=None if lone > MOST_LONE_ROWS else normal_interval(value, stderr),
            pointwise=pointwise,
            alternatives={"plug_in": float(plug_in.mean())},
            warnings=(sparse,) if lone > MOST_LONE_ROWS else (),
            diagnostics={"n_states": n_states, "lone_share": lone},
        )


def lone_share(sample: Sample) -> float:
    return float(np.mean(_company(joint_states(sample.columns, sample.n_rows)) == 1))


def _company(states: np.ndarray) -> np.ndarray:
    return np.bincount(states)[states]


def _corrected_log(counts: np.ndarray) -> np.ndarray:
    """n times this is nearly unbiased for λ ln λ when n is Poisson(λ) and λ is above about 1."""
    return digamma(counts) + (1 - 2 * (counts % 2)) / (counts * (counts + 1.0))
