"""A second estimate, from nearest neighbours, which see detail too fine for any smooth model."""

import numpy as np

from infoflow._estimators.ksg import KSG
from infoflow._estimators.protocol import RawEstimate
from infoflow._inputs import Column, Sample
from infoflow._models.adjustment import Adjustment
from infoflow._runtime import Run

# With more columns or fewer rows, neighbours are too far apart to see what the models cannot.
_MOST_COLUMNS, _FEWEST_ROWS = 4, 1000
_MOST_CONDITIONS, _MOST_ROWS = 2, 20_000
# How far above the truth KSG reads, at the most, on the development tasks.
_BIAS = 0.04


def neighbour_estimate(sample: Sample, adjustment: Adjustment, run: Run) -> RawEstimate | None:
    """KSG on the residuals. None where it would see nothing, or could mistake what it sees."""
    parts = [*adjustment.x, *adjustment.y]
    if len(parts) > _MOST_COLUMNS or sample.n_rows < _FEWEST_ROWS or sample.serial:
        return None
    # A discrete column keeps its dependence on the conditions, which neighbours hold only roughly.
    if not all(part.is_continuous for part in parts):
        return None
    conditions = adjustment.conditions.values
    if len(conditions) > _MOST_CONDITIONS:
        conditions = _main_axes(np.vstack([part.location for part in parts]))
    rows = np.sort(run.generator().permutation(sample.n_rows)[:_MOST_ROWS])
    left, right = (
        np.vstack([part.residuals for part in side]) for side in (adjustment.x, adjustment.y)
    )
    x, y, z = (
        tuple(Column(role, values[rows]) for values in matrix if np.ptp(values[rows]) > 0)
        for role, matrix in zip("xyz", (left, right, conditions), strict=True)
    )
    if not (x and y):
        return None
    found = KSG()._estimate(Sample(x, y, z, len(rows)), run)
    value, stderr = found.value, found.stderr or 0.0
    return RawEstimate(
        value=value,
        stderr=stderr,
        # Neighbours blur the very detail that they find, by an amount that nothing here shows.
        interval=(value - 3 * stderr - _BIAS, 2 * abs(value) + 3 * stderr),
        pointwise=found.pointwise if len(rows) == sample.n_rows else None,
        warnings=(
            "The dependence has finer detail than the density models follow, so this is a "
            "nearest-neighbour value. It is probably low, and would rise with more rows.",
        ),
    )


def _main_axes(locations: np.ndarray) -> np.ndarray:
    centred = locations - locations.mean(axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(centred @ centred.T / centred.shape[1])
    return (axes.T[variances > 0.01] @ centred)[-_MOST_CONDITIONS:]
