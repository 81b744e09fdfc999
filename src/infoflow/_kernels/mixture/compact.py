"""The sum over a mixture only a few widths across, where there is nothing to skip.

No exponent can leave float32's range there. So the loop needs no anchor, clamp or test, and the
query's own factor 2^(−‖q‖²) is applied once, at the end.
"""

import math
from typing import Any, Self

import numpy as np

from infoflow._kernels.jit import kernel
from infoflow._kernels.mixture import memory_layout
from infoflow._kernels.mixture.lanes import (
    PART,
    WIDTH,
    add,
    half_to_the,
    load_part,
    multiply_add,
    spread,
    store,
)
from infoflow._kernels.mixture.sums import LEAF, helper, table_field

_LARGEST_SQUARED_RADIUS = 32.0
_LARGEST_EXPONENT = 100.0
_ROWS_PER_SWEEP = 64 * LEAF
_OPERATIONS_PER_TERM = 4
_N_PARTS = WIDTH // PART


class CompactTable:
    def __init__(self, centres: np.ndarray, squared_radius: float) -> None:
        self._table = memory_layout.product_table(centres)
        self._table[len(centres) :, 0] = 1.25 * _LARGEST_EXPONENT  # spare rows add next to nothing
        # |‖c‖² − 2q·c| ≤ R² + 2R‖q‖.
        room = _LARGEST_EXPONENT - squared_radius
        self._squared_reach = room**2 / (4 * max(squared_radius, 1e-6))

    @classmethod
    def if_possible(cls, centres: np.ndarray) -> Self | None:
        squared_radius = float(np.einsum("ni,ni->n", centres, centres).max())
        return cls(centres, squared_radius) if squared_radius <= _LARGEST_SQUARED_RADIUS else None

    def covers(self, queries: np.ndarray) -> np.ndarray:
        return np.einsum("qi,qi->q", queries, queries) <= self._squared_reach

    def add_up(self, queries: np.ndarray) -> tuple[np.ndarray, int]:
        """Each query's log sum, as a column, and the work done."""
        blocks = memory_layout.to_blocks(queries)
        sums = np.zeros((len(blocks), WIDTH), dtype=np.float32)
        _add_all_terms(self._table, blocks, sums)
        squares = np.einsum("qi,qi->q", queries, queries, dtype=float)
        logs = np.log(sums.ravel()[: len(queries)], dtype=float) - squares * math.log(2)
        work = len(blocks) * len(self._table) * (self._table.shape[1] + _OPERATIONS_PER_TERM)
        return logs[:, None], work


@helper
def _four_terms(table: Any, row: int, blocks: Any, first: int, like: Any) -> Any:
    """Four components share each load, and their chains of products overlap in time."""
    a, b = table_field(table, row, 0, like), table_field(table, row + 1, 0, like)
    c, d = table_field(table, row + 2, 0, like), table_field(table, row + 3, 0, like)
    for place in range(1, table.shape[1]):
        values = load_part(blocks, first + (place - 1) * _N_PARTS)
        a = multiply_add(values, table_field(table, row, place, like), a)
        b = multiply_add(values, table_field(table, row + 1, place, like), b)
        c = multiply_add(values, table_field(table, row + 2, place, like), c)
        d = multiply_add(values, table_field(table, row + 3, place, like), d)
    return add(add(half_to_the(a), half_to_the(b)), add(half_to_the(c), half_to_the(d)))


@kernel()
def _add_all_terms(table: np.ndarray, blocks: np.ndarray, sums: np.ndarray) -> None:
    for sweep in range(0, len(table), _ROWS_PER_SWEEP):
        for part in range(len(blocks) * _N_PARTS):
            first = part // _N_PARTS * blocks.shape[1] * _N_PARTS + part % _N_PARTS
            before = load_part(sums, part)
            swept = spread(0.0, before)
            for row in range(sweep, min(sweep + _ROWS_PER_SWEEP, len(table)), 4):
                swept = add(swept, _four_terms(table, row, blocks, first, swept))
            store(sums, part, add(before, swept))
