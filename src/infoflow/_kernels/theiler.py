"""KSG's searches for a series, in which rows close in time are not neighbours (Theiler 1986)."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.spatial import KDTree

from infoflow._kernels.max_norm import count_within, kth_distances
from infoflow._runtime import Run

_MOST_WINDOW = 100
_ROWS_PER_WINDOW = 20
_MEMORY_ROWS = 50_000
_CHUNK_ROWS = 4096


def choose_window(points: np.ndarray, k: int) -> int:
    """The lags until every column's autocorrelation has fallen below 1/e; 0 for white noise."""
    most = min(_MOST_WINDOW, (len(points) - k) // _ROWS_PER_WINDOW)
    centred = points[:_MEMORY_ROWS] - points[:_MEMORY_ROWS].mean(axis=0)
    threshold = np.sum(centred**2, axis=0) / np.e
    for lag in range(1, most + 1):
        if (np.abs(np.sum(centred[lag:] * centred[:-lag], axis=0)) <= threshold).all():
            return lag - 1
    return most


def distant_neighbour_counts(
    points: np.ndarray, subspaces: Sequence[np.ndarray], k: int, window: int, run: Run
) -> tuple[np.ndarray, np.ndarray]:
    """Like `neighbour_counts`, but each row ignores the others within `window` steps of it."""
    radii = kth_distances(points, k, run)
    crowded = np.flatnonzero(_count_recent(points, np.nextafter(radii, np.inf), window))
    radii[crowded] = _kth_beyond(points, crowded, k, window, run)
    spaces = (points.take(columns, axis=1) for columns in subspaces)
    counts = [
        count_within(space, radii, run) - _count_recent(space, radii, window) for space in spaces
    ]
    return radii, np.array(counts)


def _count_recent(points: np.ndarray, radii: np.ndarray, window: int) -> np.ndarray:
    """How many other rows of its window lie strictly inside each row's radius."""
    counts = np.zeros(len(points), dtype=np.int64)
    for lag, distances in _distances_by_lag(points, window):
        counts[lag:] += distances < radii[lag:]
        counts[:-lag] += distances < radii[:-lag]
    return counts


def _distances_by_lag(points: np.ndarray, window: int) -> Iterator[tuple[int, np.ndarray]]:
    for lag in range(1, window + 1):
        yield lag, np.abs(points[lag:] - points[:-lag]).max(axis=1, initial=0)


def _kth_beyond(points: np.ndarray, rows: np.ndarray, k: int, window: int, run: Run) -> np.ndarray:
    tree, radii = KDTree(points), np.empty(len(rows))
    for start in range(0, len(rows), _CHUNK_ROWS):
        run.report(start / len(rows))
        chunk = rows[start : start + _CHUNK_ROWS]
        distances, found = tree.query(points[chunk], k + 2 * window + 1, p=np.inf)
        distances[np.abs(found - chunk[:, None]) <= window] = np.inf
        radii[start : start + _CHUNK_ROWS] = np.partition(distances, k - 1, axis=1)[:, k - 1]
    return radii
