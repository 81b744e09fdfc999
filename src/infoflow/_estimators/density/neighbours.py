"""A second opinion from nearest neighbours, which see detail too fine for any smooth model."""

import numpy as np

from infoflow._estimators.ksg import KSG
from infoflow._estimators.protocol import Finding
from infoflow._inputs import Column, Sample
from infoflow._models.residuals import Side
from infoflow._runtime import Run

_MOST_COLUMNS = 6
_MOST_CONDITIONS = 2
_FEWEST_ROWS, _MOST_ROWS = 100, 50_000


def ask_neighbours(
    x: Side, y: Side, conditions: np.ndarray, sample: Sample, run: Run
) -> Finding | None:
    """KSG on the residuals. None where it would see nothing, or could mistake what it sees."""
    blocks = (x.residual, y.residual)
    if sum(len(block.targets) for block in blocks) > _MOST_COLUMNS:
        return None
    if sample.serial or sample.n_rows < _FEWEST_ROWS:
        return None
    # An atom keeps its dependence on the conditions, which the neighbours hold only roughly.
    if len(conditions) and all(block.targets.has_cells for block in blocks):
        return None
    if len(conditions) > _MOST_CONDITIONS:
        conditions = _main_axes(np.concatenate([x.profile, y.profile]))
    rows = np.sort(run.generator().permutation(sample.n_rows)[:_MOST_ROWS])
    u, v, z = (
        tuple(Column(role, values[rows]) for values in matrix if np.ptp(values[rows]) > 0)
        for role, matrix in zip("xyz", (*(b.features for b in blocks), conditions), strict=True)
    )
    return KSG()._estimate(Sample(u, v, z, len(rows)), run) if u and v else None


def _main_axes(profile: np.ndarray) -> np.ndarray:
    centred = profile - profile.mean(axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(centred @ centred.T / centred.shape[1])
    return (axes.T[variances > 0.01] @ centred)[-_MOST_CONDITIONS:]
