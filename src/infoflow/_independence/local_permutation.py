"""The KSG estimate against its values under local permutation."""

from functools import partial

import numpy as np
from scipy.special import digamma

from infoflow._estimators import KSG
from infoflow._estimators.protocol import RawTestResult
from infoflow._independence.surrogates import Surrogates
from infoflow._inputs import Sample
from infoflow._resampling.strata import chunk_sizes
from infoflow._runtime import Run

_DEFAULT_RESAMPLES = 199
_MOST_VERSIONS, _MOST_CELLS = 256, 2e7
_MOST_TASKS, _FEWEST_ROWS_PER_TASK = 32, 250


def neighbour_test(sample: Sample, ksg: KSG, n_resamples: int | None, run: Run) -> RawTestResult:
    surrogates = Surrogates.of(sample, run.child("null"))
    sample = surrogates.sample
    (x, y, z), _ = ksg._coordinates(sample, np.arange(sample.n_rows), run)
    widths = [(column.n_levels - 1).bit_length() if column.nominal else 1 for column in sample.x]
    axes, rng = np.split(x, np.cumsum(widths)[:-1], axis=1), run.generator("resamples")

    def version(index: int) -> np.ndarray:
        if index == 0:
            return x
        return np.hstack(
            [axis[rows] for axis, rows in zip(axes, surrogates.draw_rows(rng), strict=True)]
        )

    total = 1 + (n_resamples or _DEFAULT_RESAMPLES)
    values: list[float] = []
    for size in chunk_sizes(total, int(np.clip(_MOST_CELLS // x.size, 8, _MOST_VERSIONS))):
        versions = np.stack([version(len(values) + index) for index in range(size)], axis=2)
        values.extend(_estimates(versions, y, z, ksg.k, run))
    return RawTestResult.resampled(values[0], np.array(values[1:]), surrogates.null)


def _estimates(versions: np.ndarray, y: np.ndarray, z: np.ndarray, k: int, run: Run) -> np.ndarray:
    """Tasks divide the rows and not the versions, so that no neighbour is sought twice."""
    n_rows = len(versions)
    n_tasks = int(np.clip(n_rows // _FEWEST_ROWS_PER_TASK, 1, _MOST_TASKS))
    blocks = np.array_split(np.arange(n_rows), n_tasks)
    sums = run.map(partial(_sum_rows, versions, y, z, k), blocks, "Permuting")
    return digamma(k) + np.sum(sums, axis=0) / n_rows


def _sum_rows(
    versions: np.ndarray, y: np.ndarray, z: np.ndarray, k: int, rows: np.ndarray, run: Run
) -> np.ndarray:
    from infoflow._kernels.swapped_ksg import swapped_counts

    table, total = digamma(np.arange(len(versions) + 1).clip(1)), np.zeros(versions.shape[2])
    blocks = np.array_split(rows, -(-len(rows) // _FEWEST_ROWS_PER_TASK))
    for index, block in enumerate(blocks):
        run.report(index / len(blocks))
        counts = swapped_counts(versions, y, z, block, k, run.device)
        with_x, with_y, alone = table[counts].sum(axis=1)
        total += alone - with_x - with_y
    return total
