"""The information in a table of counts, and how much of it chance would give."""

import math

import numpy as np

from infoflow._kernels.jit import kernel

# From this expected count on, a series in its inverse is right to a part in a thousand.
_DENSE = 20.0


@kernel()
def cross_tabulate(
    x: np.ndarray, x_bins: np.ndarray, y: np.ndarray, y_bins: np.ndarray
) -> np.ndarray:
    """`x` and `y` hold each row's level, and `x_bins` and `y_bins` each level's bin."""
    counts = np.zeros((x_bins.max() + 1, y_bins.max() + 1), dtype=np.int64)
    for row in range(len(x)):
        counts[x_bins[x[row]], y_bins[y[row]]] += 1
    return counts


@kernel()
def table_moments(counts: np.ndarray) -> tuple[float, float, float, float]:
    """The G statistic, its mean under independence, its bias, and the mean square log ratio.

    The mean sums each cell's own, as Vinh et al. (2010) do. Under dependence that would overstate
    the bias, so there a cell that clearly departs from independence is taken at its own count,
    and the others share what is left.
    """
    rows, columns = counts.sum(axis=1), counts.sum(axis=0)
    n_rows, clear = rows.sum(), 2 * math.log(counts.size) + 4
    statistic = null_mean = squares = 0.0
    ordinary_seen = ordinary_expected = 0.0
    departs = np.zeros(counts.shape, dtype=np.bool_)
    for i in range(len(rows)):
        for j in range(len(columns)):
            count, expected = counts[i, j], rows[i] * columns[j] / n_rows
            log_ratio = math.log(count / expected) if count else 0.0
            statistic += 2 * count * log_ratio
            squares += count * log_ratio**2
            null_mean += _mean_deviance(rows[i], columns[j], n_rows, 1.0)
            departs[i, j] = 2 * (count * log_ratio - count + expected) > clear
            if not departs[i, j]:
                ordinary_seen += count
                ordinary_expected += expected
    if not departs.any():
        return statistic, null_mean, null_mean, squares / n_rows

    bias, thinning = 0.0, min(ordinary_seen / (ordinary_expected + 1e-300), 1.0)
    for i in range(len(rows)):
        for j in range(len(columns)):
            if not departs[i, j]:
                bias += _mean_deviance(rows[i], columns[j], n_rows, thinning)
            elif counts[i, j]:
                bias += (1 - counts[i, j] / rows[i]) * (1 - counts[i, j] / columns[j])
    return statistic, null_mean, bias, squares / n_rows


@kernel(inline=True)
def _mean_deviance(row: int, column: int, n_rows: int, thinning: float) -> float:
    """E[2 N ln(N / E N)] for a cell with these margins, with N taken as binomial."""
    trials, chance = min(row, column), thinning * max(row, column) / n_rows
    expected, finite_share = trials * chance, 1 - trials / n_rows
    if expected <= 0 or chance >= 1:
        return 0.0
    if expected > _DENSE:
        return finite_share * (1 - chance) * (1 + (1 + chance) / (6 * expected))
    mass, odds, total = (1 - chance) ** trials, chance / (1 - chance), 0.0
    for count in range(1, min(trials, int(expected + 5 * math.sqrt(expected)) + 5) + 1):
        mass *= odds * (trials - count + 1) / count
        total += mass * count * math.log(count)
    return finite_share * 2 * (total - expected * math.log(expected))
