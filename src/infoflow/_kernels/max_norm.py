"""The two searches of the KSG estimator, in the maximum norm."""

from collections.abc import Callable, Sequence

import numpy as np

from infoflow._kernels.jit import kernel
from infoflow._kernels.kdtree import FAR, FINITE_MATH, LEAF, MAX_DEPTH, Tree, build_tree
from infoflow._runtime import Run

_ROWS_PER_TASK = 512


def kth_distances(points: np.ndarray, k: int, run: Run) -> np.ndarray:
    """The distance from each row to its k-th nearest other row."""
    tree = build_tree(points)
    return _for_each_row(tree, lambda rows: _kth_distances(tree, points[rows], k), run)


def count_within(points: np.ndarray, radii: np.ndarray, run: Run) -> np.ndarray:
    """How many rows lie strictly inside each row's radius, the row itself included."""
    if points.shape[1] == 0:
        return np.full(len(points), len(points))
    tree = build_tree(points)
    return _for_each_row(tree, lambda rows: _count_within(tree, points[rows], radii[rows]), run)


def neighbour_counts(
    points: np.ndarray, subspaces: Sequence[np.ndarray], k: int, run: Run
) -> tuple[np.ndarray, np.ndarray]:
    """`kth_distances` in `points`, and `count_within` those in each set of its columns.

    The trees are built side by side, so that no core waits between the searches.
    """
    if run.device != "cpu":
        from infoflow._kernels.on_device import tiled_max_norm

        return tiled_max_norm.neighbour_counts(points, subspaces, k, run)
    spaces = [np.arange(points.shape[1]), *(columns for columns in subspaces if len(columns))]
    joint, *trees = run.threads_only().map(
        lambda columns, _: build_tree(points.take(columns, axis=1)), spaces, "Indexing"
    )

    def search(rows: np.ndarray) -> np.ndarray:
        queries = points[rows]
        radii = _kth_distances(joint, queries, k)
        counts = (
            _count_within(tree, queries.take(columns, axis=1), radii)
            for tree, columns in zip(trees, spaces[1:], strict=True)
        )
        return np.column_stack([radii, *counts])

    found = _for_each_row(joint, search, run).T
    counts = np.full((len(subspaces), len(points)), len(points))
    counts[[len(columns) > 0 for columns in subspaces]] = found[1:]
    return found[0], counts


def _for_each_row(tree: Tree, search: Callable[[np.ndarray], np.ndarray], run: Run) -> np.ndarray:
    # In the tree's order, one query finds the leaves of the one before it still in cache.
    blocks = np.array_split(tree.order, -(-len(tree.order) // _ROWS_PER_TASK))
    found = np.concatenate(
        run.threads_only().map(lambda rows, _: search(rows), blocks, "Searching")
    )
    by_row = np.empty_like(found)
    by_row[tree.order] = found
    return by_row


@kernel(FINITE_MATH, inline=True)
def _gap_to_box(
    low: np.ndarray, high: np.ndarray, node: int, queries: np.ndarray, query: int
) -> float:
    gap = 0.0
    for column in range(queries.shape[1]):
        value = queries[query, column]
        gap = max(gap, max(low[node, column] - value, value - high[node, column]))
    return gap


@kernel(FINITE_MATH, inline=True)
def _scan_leaf(
    leaves: np.ndarray, leaf: int, queries: np.ndarray, query: int, distances: np.ndarray
) -> None:
    value = queries[query, 0]
    for slot in range(LEAF):
        distances[slot] = abs(leaves[leaf, 0, slot] - value)
    for column in range(1, queries.shape[1]):
        value = queries[query, column]
        for slot in range(LEAF):
            distances[slot] = max(distances[slot], abs(leaves[leaf, column, slot] - value))


@kernel(FINITE_MATH, inline=True)
def _count_below(distances: np.ndarray, radius: float) -> int:
    count = 0
    for slot in range(LEAF):
        count += distances[slot] < radius
    return count


@kernel(FINITE_MATH)
def _kth_distances(tree: Tree, queries: np.ndarray, k: int) -> np.ndarray:
    _, leaves, low, high, first, last = tree
    found, nearest, distances = np.empty(len(queries)), np.empty(k + 1), np.empty(LEAF)
    nodes, gaps = np.empty(MAX_DEPTH, np.int64), np.empty(MAX_DEPTH)
    for query in range(len(queries)):
        nearest[:] = FAR / 2
        nodes[0], gaps[0], pending = 0, 0.0, 1
        while pending:
            pending -= 1
            node = nodes[pending]
            if gaps[pending] >= nearest[k]:
                continue
            if last[node] - first[node] > 1:
                near, far = 2 * node + 1, 2 * node + 2
                near_gap = _gap_to_box(low, high, near, queries, query)
                far_gap = _gap_to_box(low, high, far, queries, query)
                if far_gap < near_gap:
                    near, far, near_gap, far_gap = far, near, far_gap, near_gap
                nodes[pending], gaps[pending] = far, far_gap
                nodes[pending + 1], gaps[pending + 1] = near, near_gap
                pending += 2
                continue
            _scan_leaf(leaves, first[node], queries, query, distances)
            if _count_below(distances, nearest[k]) == 0:
                continue
            for slot in range(LEAF):
                if distances[slot] < nearest[k]:
                    place = k
                    while place > 0 and nearest[place - 1] > distances[slot]:
                        nearest[place] = nearest[place - 1]
                        place -= 1
                    nearest[place] = distances[slot]
        found[query] = nearest[k]
    return found


@kernel(FINITE_MATH)
def _count_within(tree: Tree, queries: np.ndarray, radii: np.ndarray) -> np.ndarray:
    order, leaves, low, high, first, last = tree
    counts, distances = np.empty(len(queries), np.int64), np.empty(LEAF)
    nodes = np.empty(MAX_DEPTH, np.int64)
    for query in range(len(queries)):
        radius, count = radii[query], 0
        nodes[0], pending = 0, 1
        while pending:
            pending -= 1
            node = nodes[pending]
            gap, reach = 0.0, 0.0
            for column in range(queries.shape[1]):
                below = low[node, column] - queries[query, column]
                above = queries[query, column] - high[node, column]
                gap = max(gap, max(below, above))
                reach = max(reach, -min(below, above))
            if gap >= radius:
                continue
            if reach < radius:
                count += min(last[node] * LEAF, len(order)) - first[node] * LEAF
            elif last[node] - first[node] > 1:
                nodes[pending], nodes[pending + 1] = 2 * node + 2, 2 * node + 1
                pending += 2
            else:
                _scan_leaf(leaves, first[node], queries, query, distances)
                count += _count_below(distances, radius)
        counts[query] = count
    return counts
