"""The evidence of dependence in tables of counts, and how much of it chance would give."""

import math

import numpy as np

from infoflow._kernels.jit import kernel

# From this expected count on, a series in its inverse is right to a part in a thousand.
_DENSE = 20.0


@kernel()
def g_statistic(
    x: np.ndarray, y: np.ndarray, n_x: int, n_y: int, order: np.ndarray, stops: np.ndarray
) -> tuple[float, float, int]:
    """G, its mean under independence, and its degrees of freedom, summed over strata.

    `order` lists the rows stratum by stratum, and `stops` says where each stratum ends. The mean
    sums each cell's own, as Vinh et al. (2010) do.
    """
    statistic, mean, dof, start = 0.0, 0.0, 0, 0
    counts = np.empty((n_x, n_y), dtype=np.int64)
    for stop in stops:
        counts[:] = 0
        for row in order[start:stop]:
            counts[x[row], y[row]] += 1
        rows, columns, n_rows, start = counts.sum(axis=1), counts.sum(axis=0), stop - start, stop
        dof += int((np.count_nonzero(rows) - 1) * (np.count_nonzero(columns) - 1))
        for i in range(n_x):
            for j in range(n_y):
                if counts[i, j]:
                    ratio = counts[i, j] * n_rows / (rows[i] * columns[j])
                    statistic += 2 * counts[i, j] * math.log(ratio)
                if rows[i] and columns[j]:
                    mean += _mean_deviance(rows[i], columns[j], n_rows)
    return statistic, mean, dof


@kernel(inline=True)
def _mean_deviance(row: int, column: int, n_rows: int) -> float:
    """E[2 N ln(N / E N)] for the hypergeometric count of a cell with these margins."""
    expected = row * column / n_rows
    if expected > _DENSE:
        dispersion = (1 - row / n_rows) * (1 - column / n_rows) * n_rows / (n_rows - 1)
        return dispersion * (1 + 1 / (6 * expected))
    # Masses up to a constant, by their recurrence from the least count that can occur.
    first = max(row + column - n_rows, 0)
    last = min(row, column, int(expected + 5 * math.sqrt(expected)) + 5)
    mass, all_masses, total = 1.0, 0.0, 0.0
    for count in range(first, last + 1):
        all_masses += mass
        total += mass * count * math.log(count / expected) if count else 0.0
        mass *= (
            (row - count) * (column - count) / ((count + 1) * (n_rows - row - column + count + 1))
        )
    return 2 * total / all_masses
