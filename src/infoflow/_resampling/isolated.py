"""Isolated k-NN resampling: definition 1 and equation 10 of Molavipour et al."""

from typing import Any

import numpy as np

from infoflow._errors import InputError, require_count
from infoflow._inputs import read_points
from infoflow._runtime import Run, Seed


def isolated_knn(
    z: Any, *, k: int, m: int | None = None, rng: Seed = None, n_jobs: int = -1
) -> tuple[np.ndarray, np.ndarray]:
    """Row indices that turn a sample of p(x, y, z) into one of about p(x|z) p(y, z).

    `m` rows are isolated at random. Each is paired with its `k` nearest rows among the rest, by
    exact Euclidean distance in `z` as given; equal distances are broken at random.

    Args:
        z: The conditions, one row per sample. Categories are all equally far apart.
        k: Neighbours per isolated row.
        m: Rows to isolate. The default, n // k but at most half of the rows, makes the product
            batch as large as the data.
        rng: A seed or a NumPy Generator.
        n_jobs: Threads; -1 uses every core. The result does not depend on it.

    Returns:
        Two arrays `(i, j)` of m·k indices: the product batch is `x[j], y[i], z[i]`.

    References:
        Molavipour, Bassi and Skoglund (2020), Neural estimators for conditional mutual information
        using nearest neighbors sampling, arXiv 2006.07225.

    Example:
        >>> i, j = isolated_knn([0.0, 0.1, 5.0, 5.1], k=1, m=1, rng=0)
        >>> abs(int(i[0] - j[0]))
        1
    """
    points = read_points(z, "z")
    require_count("k", k)
    if m is None:
        m = max(1, min(len(points) // max(k, 2), len(points) - k))
    require_count("m", m)
    if m + k > len(points):
        raise InputError(
            f"too few rows: isolating m={m} and finding k={k} neighbours among the rest "
            f"takes {m + k}, and z has {len(points)}"
        )
    return isolate_and_pair(points, k, m, Run.start(rng, n_jobs, "cpu", None, False))


def isolate_and_pair(points: np.ndarray, k: int, m: int, run: Run) -> tuple[np.ndarray, np.ndarray]:
    """With no columns, every row is equally near, and the pairs sample p(x) p(y)."""
    isolated, rest = np.split(run.generator("isolate").permutation(len(points)), [m])
    return np.repeat(isolated, k), find_donors(points, isolated, rest, k, run).ravel()


def find_donors(
    points: np.ndarray, isolated: np.ndarray, pool: np.ndarray, k: int, run: Run
) -> np.ndarray:
    """For each isolated row, its k nearest rows of `pool`, nearest first."""
    from infoflow._kernels.euclidean import nearest_rows

    if points.shape[1] == 0:
        points = np.zeros((len(points), 1))
    candidates, queries = (points[rows].astype(float) for rows in (pool, isolated))
    return pool[nearest_rows(candidates, queries, k, run)]
