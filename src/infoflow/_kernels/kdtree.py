"""A k-d tree whose leaves are stored by column, so that a whole leaf is scanned with SIMD."""

from typing import NamedTuple

import numpy as np

from infoflow._kernels.jit import kernel

LEAF = 64
MAX_DEPTH = 64
# Fills the last leaf. Finite, so that kernels may assume that there is no infinity.
FAR = 1e150
FINITE_MATH = {"nnan", "ninf", "nsz"}


class Tree(NamedTuple):
    """Node i has children 2i + 1 and 2i + 2, and holds leaves first[i] to last[i] - 1."""

    order: np.ndarray  # the original row of each stored point
    leaves: np.ndarray  # (leaf, column, LEAF)
    low: np.ndarray  # (node, column): each node's bounding box
    high: np.ndarray
    first: np.ndarray
    last: np.ndarray


def build_tree(points: np.ndarray) -> Tree:
    n_rows, n_columns = points.shape
    n_leaves = -(-n_rows // LEAF)
    n_nodes = 2 ** ((n_leaves - 1).bit_length() + 1)
    stored = np.full((n_leaves * LEAF, n_columns), FAR)
    stored[:n_rows] = points
    order = np.arange(n_rows)
    low, high = np.full((n_nodes, n_columns), FAR), np.full((n_nodes, n_columns), -FAR)
    first, last = np.zeros(n_nodes, np.int64), np.zeros(n_nodes, np.int64)
    last[0] = n_leaves
    _split_nodes(stored, order, low, high, first, last)
    leaves = np.ascontiguousarray(stored.reshape(n_leaves, LEAF, n_columns).transpose(0, 2, 1))
    return Tree(order, leaves, low, high, first, last)


@kernel(FINITE_MATH)
def _split_nodes(
    points: np.ndarray,
    order: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
) -> None:
    for node in range(len(first)):
        start, stop = first[node] * LEAF, min(last[node] * LEAF, len(order))
        for row in range(start, stop):
            for column in range(points.shape[1]):
                low[node, column] = min(low[node, column], points[row, column])
                high[node, column] = max(high[node, column], points[row, column])
        if last[node] - first[node] < 2:
            continue
        widest = 0
        for column in range(points.shape[1]):
            if high[node, column] - low[node, column] > high[node, widest] - low[node, widest]:
                widest = column
        middle = (first[node] + last[node]) // 2
        _partition(points, order, widest, start, stop - 1, middle * LEAF)
        first[2 * node + 1], last[2 * node + 1] = first[node], middle
        first[2 * node + 2], last[2 * node + 2] = middle, last[node]


@kernel(FINITE_MATH)
def _partition(
    points: np.ndarray, order: np.ndarray, column: int, left: int, right: int, rank: int
) -> None:
    """Hoare's selection, which stays linear when values repeat."""
    while left < right:
        pivot = points[rank, column]
        i, j = left, right
        while i <= j:
            while points[i, column] < pivot:
                i += 1
            while points[j, column] > pivot:
                j -= 1
            if i <= j:
                order[i], order[j] = order[j], order[i]
                for other in range(points.shape[1]):
                    points[i, other], points[j, other] = points[j, other], points[i, other]
                i += 1
                j -= 1
        if j < rank:
            left = i
        if rank < i:
            right = j
