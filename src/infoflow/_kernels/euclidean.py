"""Exact k nearest neighbours in Euclidean distance, with ties broken at random.

Equal points are searched once, as a group, so a discrete column costs no more than a continuous
one. Each query gives every point a random lot, drawn only when needed, and keeps the k smallest
(distance, lot) pairs in a heap with the worst on top.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from infoflow._kernels.jit import kernel
from infoflow._kernels.kdtree import FINITE_MATH, LEAF, MAX_DEPTH, Tree, build_tree
from infoflow._runtime import Run

# Beyond this a tree visits most leaves, and a matrix product is quicker.
_MOST_TREE_COLUMNS = 12
_QUERIES_PER_TASK = 2048
_PRODUCT_BLOCK = (256, 2048)
_UNFILLED = 1e290
_DISTANCE, _LOT, _GROUP = range(3)


class _Groups(NamedTuple):
    points: np.ndarray
    sizes: np.ndarray
    starts: np.ndarray
    rows: np.ndarray  # the members of group g are rows[starts[g]:][:sizes[g]]


def nearest_rows(points: np.ndarray, queries: np.ndarray, k: int, run: Run) -> np.ndarray:
    """For each query, its k nearest rows of `points`, nearest first."""
    # A power of two changes no digit, and keeps squares within range.
    exponent = np.frexp(max(np.abs(points).max(), np.abs(queries).max()))[1]
    points, queries = np.ldexp(points, -exponent), np.ldexp(queries, -exponent)
    if run.device != "cpu":
        from infoflow._kernels.on_device import tiled_euclidean

        return tiled_euclidean.nearest_rows(points, queries, k, run)
    return _nearest_compiled(points, queries, k, run)


def _nearest_compiled(points: np.ndarray, queries: np.ndarray, k: int, run: Run) -> np.ndarray:
    groups = _group_equal(points)
    if points.shape[1] <= _MOST_TREE_COLUMNS:
        search = partial(_search_tree, build_tree(groups.points), groups.sizes)
        order = build_tree(queries).order  # neighbouring queries share leaves in cache
    else:
        search = _ProductSearch(groups)  # type: ignore[assignment]
        order = np.arange(len(queries))

    def answer(block: np.ndarray, task: Run) -> np.ndarray:
        rng = task.generator()
        heaps = np.full((len(block), k, 3), _UNFILLED)
        search(queries[block], heaps, rng)
        ranks = np.lexsort((heaps[..., _LOT], heaps[..., _DISTANCE]))
        chosen = np.take_along_axis(heaps[..., _GROUP], ranks, axis=1).astype(np.int64)
        return _draw_members(chosen, groups, rng)

    blocks = np.array_split(order, -(-len(order) // _QUERIES_PER_TASK))
    found = np.empty((len(queries), k), dtype=np.int64)
    found[order] = np.concatenate(run.threads_only().map(answer, blocks, "Finding neighbours"))
    return found


def _group_equal(points: np.ndarray) -> _Groups:
    points = np.ascontiguousarray(points + 0.0)  # -0.0 becomes 0.0
    rows = np.argsort(points.view(f"V{points.itemsize * points.shape[1]}").ravel(), kind="stable")
    ordered = points[rows]
    starts = np.flatnonzero(np.r_[True, (ordered[1:] != ordered[:-1]).any(axis=1)])
    return _Groups(ordered[starts], np.diff(starts, append=len(rows)), starts, rows)


class _ProductSearch:
    """A float32 matrix product gives a floor on each distance; survivors are measured exactly."""

    def __init__(self, groups: _Groups) -> None:
        self.groups = groups
        self.centre = groups.points.mean(axis=0)
        centred = groups.points - self.centre
        # Twice the worst rounding error of the product, as a share of the two squared norms.
        self.shrink = 1 - 2 * (centred.shape[1] + 8) * float(np.finfo(np.float32).eps)
        self.factors = np.c_[-2 * centred, self._norms(centred), np.ones(len(centred))].astype("f4")

    def _norms(self, centred: np.ndarray) -> np.ndarray:
        return self.shrink * np.square(centred).sum(axis=1) - 1e-30  # allows for underflow

    def __call__(self, queries: np.ndarray, heaps: np.ndarray, rng: np.random.Generator) -> None:
        centred = queries - self.centre
        factors = np.c_[centred, np.ones(len(centred)), self._norms(centred)].astype("f4")
        height, width = _PRODUCT_BLOCK
        for top in range(0, len(queries), height):
            rows = slice(top, top + height)
            for offset in range(0, len(self.factors), width):
                floors = factors[rows] @ self.factors[offset : offset + width].T
                _sift(floors, offset, self.groups, queries[rows], heaps[rows], rng)


@kernel(FINITE_MATH)
def _sift(
    floors: np.ndarray,
    offset: int,
    groups: _Groups,
    queries: np.ndarray,
    heaps: np.ndarray,
    rng: np.random.Generator,
) -> None:
    points, sizes = groups.points, groups.sizes
    for query in range(len(queries)):
        for start in range(0, floors.shape[1], LEAF):
            stretch = floors[query, start : start + LEAF]
            limit, hits = np.float32(min(heaps[query, 0, _DISTANCE] * 1.000001, 1e30)), 0
            for slot in range(len(stretch)):
                hits += stretch[slot] <= limit
            if hits == 0:
                continue
            for slot in range(len(stretch)):
                if stretch[slot] <= heaps[query, 0, _DISTANCE]:
                    group, distance = offset + start + slot, 0.0
                    for column in range(points.shape[1]):
                        distance += (points[group, column] - queries[query, column]) ** 2
                    if distance <= heaps[query, 0, _DISTANCE]:
                        _offer(heaps[query], distance, group, sizes[group], rng)


@kernel(FINITE_MATH)
def _search_tree(
    tree: Tree, sizes: np.ndarray, queries: np.ndarray, heaps: np.ndarray, rng: np.random.Generator
) -> None:
    order, leaves, low, high, first, last = tree
    distances, nodes, gaps = np.empty(LEAF), np.empty(MAX_DEPTH, np.int64), np.empty(MAX_DEPTH)
    for query in range(len(queries)):
        heap = heaps[query]
        nodes[0], gaps[0], pending = 0, 0.0, 1
        while pending:
            pending -= 1
            node = nodes[pending]
            if gaps[pending] > heap[0, _DISTANCE]:
                continue
            if last[node] - first[node] > 1:
                for side in range(2):
                    child, gap = 2 * node + 1 + side, 0.0
                    for column in range(queries.shape[1]):
                        value = queries[query, column]
                        gap += (
                            max(0.0, low[child, column] - value, value - high[child, column]) ** 2
                        )
                    nodes[pending + side], gaps[pending + side] = child, gap
                if gaps[pending] < gaps[pending + 1]:  # the nearer child goes on top
                    nodes[pending], nodes[pending + 1] = nodes[pending + 1], nodes[pending]
                    gaps[pending], gaps[pending + 1] = gaps[pending + 1], gaps[pending]
                pending += 2
                continue
            leaf = first[node]
            distances[:] = 0.0
            for column in range(queries.shape[1]):
                value = queries[query, column]
                for slot in range(LEAF):
                    distances[slot] += (leaves[leaf, column, slot] - value) ** 2
            for slot in range(LEAF):
                if distances[slot] <= heap[0, _DISTANCE]:
                    group = order[leaf * LEAF + slot]
                    _offer(heap, distances[slot], group, sizes[group], rng)


@kernel(FINITE_MATH)
def _offer(
    heap: np.ndarray, distance: float, group: int, size: int, rng: np.random.Generator
) -> None:
    lot = 0.0
    for taken in range(size):
        lot -= np.log1p(-rng.random()) / (size - taken)  # the next smallest of `size` exponentials
        if not _is_worse(heap, 0, distance, lot):
            return
        place = 0
        while 2 * place + 1 < len(heap):
            left = 2 * place + 1
            right = min(left + 1, len(heap) - 1)
            right_is_worse = _is_worse(heap, right, heap[left, _DISTANCE], heap[left, _LOT])
            child = right if right_is_worse else left
            if not _is_worse(heap, child, distance, lot):
                break
            for field in range(3):
                heap[place, field] = heap[child, field]
            place = child
        heap[place, _DISTANCE], heap[place, _LOT], heap[place, _GROUP] = distance, lot, group


@kernel(FINITE_MATH)
def _is_worse(heap: np.ndarray, place: int, distance: float, lot: float) -> bool:
    if heap[place, _DISTANCE] == distance:
        return heap[place, _LOT] > lot
    return heap[place, _DISTANCE] > distance


@kernel()
def _draw_members(chosen: np.ndarray, groups: _Groups, rng: np.random.Generator) -> np.ndarray:
    """Replace each group by a random member; no member is drawn twice for one query."""
    drawn = np.empty_like(chosen)
    taken = {-1}
    for query in range(len(chosen)):
        taken.clear()
        for place in range(chosen.shape[1]):
            group, row = chosen[query, place], -1
            while row < 0 or row in taken:
                row = groups.rows[groups.starts[group] + int(rng.random() * groups.sizes[group])]
            taken.add(row)
            drawn[query, place] = row
    return drawn
