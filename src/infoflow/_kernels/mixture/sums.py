"""The compiled loop: 64 queries at a time, one in each lane, against one component after another.

A component's "distance" from a query is −log₂ of its term, less the query's anchor. So the terms
that matter are near 1, and no pass is needed to find the largest. `layout.py` builds the arrays.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from infoflow._kernels.jit import kernel
from infoflow._kernels.mixture.lanes import (
    add,
    any_below,
    half_to_the,
    load,
    maximum,
    minimum,
    multiply_add,
    spread,
    store,
    subtract,
    where_equal,
)

LEAF = 32  # components to a box
_LEAVES_PER_SWEEP = 128  # few enough to stay in the cache while every block of queries passes
_COLUMNS_PER_CHECK = 16
_SHAPED_PER_CHECK = 4
_OPERATIONS_PER_TERM = 8
_NEGLIGIBLE = 100.0  # a distance

# A block of queries has these rows, and then one for each coordinate.
ANCHOR, START, CLASS, GROUP, COORDINATES = range(5)
# The rows of a block's results.
ALL, OWN_CLASS, OWN_GROUP, NEAREST, N_RESULTS = range(5)

# The helpers borrow their arrays; counting references would cost more than their arithmetic.
helper = register_jitable(_nrt=False, forceinline=True)


@helper
def table_field(table: Any, row: int, place: int, like: Any) -> Any:
    return spread(table[np.uintp(row), np.uintp(place)], like)


@helper
def _box_distances(boxes: Any, leaf: int, blocks: Any, first: int) -> Any:
    """No component of the leaf is nearer than this."""
    anchors = load(blocks, first + ANCHOR)
    squares = zero = spread(0.0, anchors)
    for column in range(boxes.shape[1] // 2 - 1):
        values = load(blocks, first + COORDINATES + column)
        below = subtract(table_field(boxes, leaf, 2 * column + 2, zero), values)
        above = subtract(values, table_field(boxes, leaf, 2 * column + 3, zero))
        gaps = maximum(maximum(below, above), zero)
        squares = multiply_add(gaps, gaps, squares)
    least = subtract(table_field(boxes, leaf, 0, zero), anchors)
    return multiply_add(squares, table_field(boxes, leaf, 1, zero), least)


@helper
def _by_differences(table: Any, row: int, blocks: Any, first: int, n_shaped: int, far: Any) -> Any:
    """The distances, and the fields read. Stops early once every lane is `far`."""
    distances = add(load(blocks, first + START), table_field(table, row, 0, far))
    place = 1
    for axis in range(n_shaped):
        offsets = table_field(table, row, place, far)
        for column in range(axis + 1):
            weight = table_field(table, row, place + 1 + column, far)
            offsets = multiply_add(load(blocks, first + COORDINATES + column), weight, offsets)
        place += axis + 2
        distances = multiply_add(offsets, offsets, distances)
        if (axis + 1) % _SHAPED_PER_CHECK == 0 and not any_below(distances, far):
            return distances, place

    start, n_columns = n_shaped, blocks.shape[1] - COORDINATES
    while start < n_columns:
        stop = min(start + _COLUMNS_PER_CHECK, n_columns)
        for column in range(start, stop):
            values = load(blocks, first + COORDINATES + column)
            offsets = subtract(values, table_field(table, row, place, far))
            distances = multiply_add(offsets, offsets, distances)
            place += 1
        start = stop if stop == n_columns or any_below(distances, far) else n_columns
    return distances, place


@helper
def _by_products(table: Any, row: int, blocks: Any, first: int) -> Any:
    """‖q‖² + ‖c‖² − 2q·c for two components at once, which then share each load."""
    starts = load(blocks, first + START)
    one = add(starts, table_field(table, row, 0, starts))
    two = add(starts, table_field(table, row + 1, 0, starts))
    for place in range(1, table.shape[1]):
        values = load(blocks, first + COORDINATES + place - 1)
        one = multiply_add(values, table_field(table, row, place, starts), one)
        two = multiply_add(values, table_field(table, row + 1, place, starts), two)
    return one, two


@helper
def _tally(tallies: Any, distances: Any, tags: Any, row: int, blocks: Any, first: int) -> Any:
    everything, own_class, own_group, nearest = tallies
    terms = half_to_the(minimum(distances, spread(_NEGLIGIBLE, distances)))
    if len(tags):
        classes, groups = load(blocks, first + CLASS), load(blocks, first + GROUP)
        own_class = add(own_class, where_equal(classes, table_field(tags, row, 0, terms), terms))
        own_group = add(own_group, where_equal(groups, table_field(tags, row, 1, terms), terms))
    return add(everything, terms), own_class, own_group, minimum(nearest, distances)


@helper
def _add_tallies(total: Any, part: Any) -> Any:
    return add(total[0], part[0]), add(total[1], part[1]), add(total[2], part[2]), part[NEAREST]


@kernel()
def add_terms(
    table: np.ndarray,
    boxes: np.ndarray,
    tags: np.ndarray,
    n_shaped: int,
    use_products: bool,
    reach: float,
    blocks: np.ndarray,
    results: np.ndarray,
) -> int:
    """Add to `results` each query's terms, over all components, its class and its group.

    Components at a distance beyond `reach` may be skipped. Sums are nonsense where the least
    distance, which is also recorded, is below −100. Returns a count of vector operations.
    """
    work = 0
    for sweep in range(0, len(boxes), _LEAVES_PER_SWEEP):
        for block in range(len(blocks)):
            first, out = block * blocks.shape[1], block * results.shape[1]
            nearest = load(results, out + NEAREST)
            far, zero = spread(reach, nearest), spread(0.0, nearest)
            swept = zero, zero, zero, nearest  # sums of sums lose less to rounding
            for leaf in range(sweep, min(sweep + _LEAVES_PER_SWEEP, len(boxes))):
                work += boxes.shape[1]
                if not any_below(_box_distances(boxes, leaf, blocks, first), far):
                    continue
                tallies = zero, zero, zero, swept[NEAREST]
                if use_products:
                    for row in range(leaf * LEAF, (leaf + 1) * LEAF, 2):
                        one, two = _by_products(table, row, blocks, first)
                        tallies = _tally(tallies, one, tags, row, blocks, first)
                        tallies = _tally(tallies, two, tags, row + 1, blocks, first)
                    work += LEAF * (table.shape[1] + _OPERATIONS_PER_TERM)
                else:
                    for row in range(leaf * LEAF, (leaf + 1) * LEAF):
                        distances, read = _by_differences(table, row, blocks, first, n_shaped, far)
                        work += read
                        if read == table.shape[1]:
                            tallies = _tally(tallies, distances, tags, row, blocks, first)
                            work += _OPERATIONS_PER_TERM
                swept = _add_tallies(swept, tallies)
            for kind in range(NEAREST):
                store(results, out + kind, add(load(results, out + kind), swept[kind]))
            store(results, out + NEAREST, swept[NEAREST])
    return work
