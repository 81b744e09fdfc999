"""Nearest neighbours for two sorted columns, where a search is a scan and needs no tree."""

import math

import numpy as np

from infoflow._kernels.jit import kernel


@kernel()
def planar_counts(x: np.ndarray, y: np.ndarray, x_ranks: np.ndarray, k: int) -> np.ndarray:
    """KSG's counts along x and along y, for the points (x[x_ranks[i]], y[i]).

    `x` and `y` both rise. A count is of the points strictly nearer than the k-th nearest in the
    maximum norm, the point itself included.
    """
    n_rows = len(x)
    # Strips of neighbouring x, each sorted by y, about as wide as a search reaches.
    width = int(1.5 * math.sqrt(k * n_rows))
    n_strips = -(-n_rows // width)
    filled, strip_x, strip_y = np.arange(n_strips) * width, np.empty(n_rows), np.empty(n_rows)
    for row in range(n_rows):
        strip = x_ranks[row] // width
        strip_x[filled[strip]], strip_y[filled[strip]] = x[x_ranks[row]], y[row]
        filled[strip] += 1

    # As y rises, `passed` follows it in every strip, so no search has to find its start.
    passed, nearest = np.arange(n_strips) * width, np.empty(k + 1)
    counts = np.empty((2, n_rows), dtype=np.int64)
    for row in range(n_rows):
        own_x, own_y, home = x[x_ranks[row]], y[row], x_ranks[row] // width
        nearest[:] = np.inf
        for step in (1, -1):
            strip = home if step > 0 else home - 1
            while 0 <= strip < n_strips:
                first, stop = strip * width, filled[strip]
                if max(x[first] - own_x, own_x - x[stop - 1]) >= nearest[k]:
                    break
                below, above = passed[strip] - 1, passed[strip]
                while True:
                    down = own_y - strip_y[below] if below >= first else np.inf
                    up = strip_y[above] - own_y if above < stop else np.inf
                    if min(down, up) >= nearest[k]:
                        break
                    if down < np.inf:
                        _insert(nearest, max(down, abs(strip_x[below] - own_x)))
                    if up < np.inf:
                        _insert(nearest, max(up, abs(strip_x[above] - own_x)))
                    below, above = below - 1, above + 1
                strip += step
        passed[home] += 1
        counts[0, row] = _count_within(x, own_x, nearest[k])
        counts[1, row] = _count_within(y, own_y, nearest[k])
    return counts


@kernel(inline=True)
def _insert(rising: np.ndarray, value: float) -> None:
    """Keeps the smallest, without a branch."""
    for place in range(len(rising)):
        rising[place], value = min(rising[place], value), max(rising[place], value)


@kernel(inline=True)
def _count_within(rising: np.ndarray, centre: float, radius: float) -> int:
    """Two bisections without a branch. They compare differences, as the search for radii does."""
    low, high, size = 0, 0, len(rising)
    while size > 1:
        half = size // 2
        low += half * (centre - rising[low + half - 1] >= radius)
        high += half * (rising[high + half] - centre < radius)
        size -= half
    return max(high - low + 1, 1)


@kernel()
def rows_passed(ranks: np.ndarray, n_rows: int, k: int) -> np.ndarray:
    """For each of one class's rising ranks, the rows met until the k-th other of that class.

    The search steps down and up in turn, so no two rows are equally near.
    """
    passed = np.empty(len(ranks), dtype=np.int64)
    for place in range(len(ranks)):
        own, below, above = ranks[place], place - 1, place + 1
        for _ in range(k):
            down = own - ranks[below] if below >= 0 else n_rows
            up = ranks[above] - own if above < len(ranks) else n_rows
            if down <= up:
                passed[place], below = down + min(down - 1, n_rows - 1 - own), below - 1
            else:
                passed[place], above = up + min(up, own), above + 1
    return passed
