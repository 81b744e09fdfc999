"""Components in leaves of near neighbours, so that a query can skip the leaves far from it."""

import math

import numpy as np

from infoflow._kernels.mixture import memory_layout
from infoflow._kernels.mixture.lanes import WIDTH
from infoflow._kernels.mixture.sums import LEAF, N_RESULTS, NEAREST, add_terms

# From the origin. Products cancel, so in float32 they are good to 1e-4 only this near.
_PRODUCT_RADIUS = 24 * memory_layout.SCALE
_OVERFLOWING = -64.0


class LeafTable:
    def __init__(self, centres: np.ndarray, whitening: np.ndarray, tags: np.ndarray | None) -> None:
        self.order = memory_layout.spatial_order(centres)
        self.ranks = np.empty_like(self.order)
        self.ranks[self.order] = np.arange(len(centres))

        dtype = self._dtype = centres.dtype.type
        self._n_shaped = whitening.shape[-1]
        self._use_products = not self._n_shaped and bool(
            np.einsum("ni,ni->n", centres, centres).max() <= _PRODUCT_RADIUS**2
        )
        centres, whitening = centres[self.order], whitening[self.order]
        self._boxes = memory_layout.make_boxes(centres, whitening, dtype)
        if self._use_products:
            self._table = memory_layout.product_table(centres)
        else:
            self._table = memory_layout.difference_table(centres, whitening, dtype)
        self._tags = np.empty((0, 2), dtype=dtype)
        if tags is not None:
            padded = np.pad(tags[self.order], ((0, -len(centres) % LEAF), (0, 0)))
            self._tags = np.ascontiguousarray(padded, dtype=dtype)

    def add_up(
        self, queries: np.ndarray, ranks: np.ndarray, floors: np.ndarray
    ) -> tuple[np.ndarray, int]:
        """Each query's three log sums, and the work done."""
        anchors = -floors / math.log(2)
        squares = np.einsum("qi,qi->q", queries, queries, dtype=float) if self._use_products else 0
        tags = self._tags[ranks] if len(self._tags) else np.zeros((len(queries), 2))
        heads = np.column_stack([anchors, squares - anchors, tags]).astype(self._dtype)
        blocks = memory_layout.to_blocks(np.hstack([heads, queries]))
        results = np.zeros((len(blocks), N_RESULTS, WIDTH), dtype=self._dtype)
        work = add_terms(
            self._table,
            self._boxes,
            self._tags,
            self._n_shaped,
            self._use_products,
            memory_layout.reach(len(self._table)),
            blocks,
            results,
        )
        found = results.mT.reshape(-1, N_RESULTS)[: len(queries)]
        over = found[:, NEAREST] < _OVERFLOWING
        found[over, :NEAREST] = 1
        logs = np.log(found[:, :NEAREST].astype(float).clip(min=1e-30)) + floors[:, None]
        if over.any():  # some term dwarfs the floor: start again from that term
            raised = floors[over] - found[over, NEAREST].astype(float) * math.log(2)
            logs[over], more_work = self.add_up(queries[over], ranks[over], raised)
            work += more_work
        return logs, work
