"""Information by counting."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import digamma

from infoflow._estimators.degenerate import refuse_id
from infoflow._estimators.protocol import Estimator, RawEstimate, normal_interval
from infoflow._inputs import Design, Sample, joint_states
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
    _honours_weights = True

    def _fewest_rows(self, sample: Sample) -> int:
        return 2

    def _estimate(self, sample: Sample, run: Run) -> RawEstimate:
        for column in sample.columns:
            refuse_id(column)
        found = count_information(sample)
        lone, n_states = (found.diagnostics[key] for key in ("lone_share", "n_states"))
        if lone <= MOST_LONE_ROWS:
            return found
        sparse = (
            f"Too few rows per state: {sample.n_rows:,} rows fall in {n_states:,} states, "
            f"and {lone:.0%} are alone in theirs. The value may be far off, most often too high. "
            "Merge categories, or drop columns."
        )
        return replace(found, interval=None, warnings=(sparse,))


def count_information(sample: Sample) -> RawEstimate:
    x, y, z, design = sample.x, sample.y, sample.z, sample.design
    signs, logs, corrections, sizes = np.array([1, -1, -1, 1]), [], [], []
    for part in (x + y + z, x + z, y + z, z):
        states = joint_states(part, sample.n_rows)
        counts, masses = np.bincount(states), np.bincount(states, design.weights)
        # The bias of a log count goes with the variance of the count, which the design sets.
        bias = (np.log(counts) - _corrected_log(counts)) * dispersions(states, design)
        logs.append(np.log(masses)[states])
        corrections.append(bias[states])
        sizes.append(counts)
    plug_in, bias = signs @ logs, signs @ corrections
    pointwise = plug_in - bias
    value, dof = float(design.mean(pointwise)), max(int(signs @ list(map(len, sizes))), 1)
    # Near independence the error is a chi-square, which the spread of the rows misses.
    chance = design.weighting_effect * math.sqrt(dof / 2) / sample.n_rows
    stderr = math.hypot(design.standard_error(plug_in), chance)
    lone = float(np.sum(sizes[0] == 1) / sample.n_rows)
    return RawEstimate(
        value=value,
        stderr=stderr,
        interval=normal_interval(value, stderr),
        pointwise=pointwise,
        alternatives={"plug_in": float(design.mean(plug_in))},
        diagnostics={"n_states": len(sizes[0]), "lone_share": lone, "dof": dof},
    )


def dispersions(states: np.ndarray, design: Design) -> np.ndarray | float:
    """Each state's squared coefficient of variation, as a multiple of a Poisson count's."""
    if design.is_unweighted_rows:
        return 1.0
    units = np.arange(design.n_rows) if design.groups is None else design.groups
    cells, members = np.unique(units * (states.max() + 1) + states, return_inverse=True)
    parts, owners = np.bincount(members, design.weights), cells % (states.max() + 1)
    masses, totals = np.bincount(owners, parts), np.bincount(units, design.weights)
    # Squared departures of each unit's part from its share, those of absent states included.
    shares = masses / design.n_rows
    squares = np.bincount(
        owners, parts * (parts - 2 * shares[owners] * totals[cells // len(masses)])
    )
    squares += shares**2 * (totals @ totals)
    return squares * np.bincount(states) / (masses**2 * (1 - shares).clip(1e-12))


def lone_share(sample: Sample) -> float:
    """The share of rows that are alone in their combination of values."""
    counts = np.bincount(joint_states(sample.columns, sample.n_rows))
    return float(np.sum(counts == 1) / sample.n_rows)


def _corrected_log(counts: np.ndarray) -> np.ndarray:
    """n times this is nearly unbiased for λ ln λ when n is Poisson(λ) and λ is above about 1."""
    return digamma(counts) + (1 - 2 * (counts % 2)) / (counts * (counts + 1.0))
