"""The density of a Gaussian mixture at many points."""

import math
from typing import NamedTuple

import numpy as np

from infoflow._kernels.mixture import layout
from infoflow._kernels.mixture.lanes import WIDTH
from infoflow._kernels.mixture.sums import (
    ALL,
    LEAF,
    N_RESULTS,
    NEAREST,
    OWN_CLASS,
    OWN_GROUP,
    add_terms,
)
from infoflow._runtime import Run

# In nats, on any log sum: what is skipped, plus the error of the polynomial exponential.
ERROR_BOUND = 1e-5

# In widths from the origin. Products cancel, so in float32 they are good to 1e-4 only this near;
# differences are good to 1e-4 up to the second figure; beyond it they need float64.
_PRODUCT_RADIUS = 24.0
_FLOAT32_RANGE = 2048.0
_OVERFLOWING = -64.0
_OPERATIONS_PER_TASK = 2**22
_EXECUTOR_TASKS = 16

_Batch = tuple[np.ndarray, ...]


class LogSums(NamedTuple):
    all: np.ndarray
    own_class: np.ndarray
    own_group: np.ndarray
    work: int  # vector operations: a measure of time that is the same on every run


class Mixture:
    """Gaussian terms exp(−‖t − centre‖²/2), in coordinates where the width is 1.

    With `whitening` (lower triangular, one r × r matrix per centre), the first r coordinates of
    t − centre are multiplied by that matrix, and the term by its determinant.
    `tags` has two columns of whole numbers, each centre's class and group, for partial sums.
    It is fastest when the centres lie about the origin, with their widest columns first.
    """

    def __init__(
        self,
        centres: np.ndarray,
        whitening: np.ndarray | None = None,
        tags: np.ndarray | None = None,
    ) -> None:
        self._whitening = np.empty((len(centres), 0, 0)) if whitening is None else whitening
        extent = max(centres.max(), -centres.min()) * np.abs(self._whitening).max(initial=1)
        self._dtype = np.float32 if extent <= _FLOAT32_RANGE else np.float64
        self._centres = self._scale(centres)
        self._use_products = whitening is None and bool(
            np.einsum("ni,ni->n", centres, centres).max() <= _PRODUCT_RADIUS**2
        )
        self.order = layout.spatial_order(self._centres)
        self._ranks = np.empty_like(self.order)
        self._ranks[self.order] = np.arange(len(centres))

        ordered = self._centres[self.order], self._whitening[self.order]
        self._boxes = layout.make_boxes(*ordered, self._dtype)
        if self._use_products:
            self._table = layout.product_table(ordered[0])
        else:
            self._table = layout.difference_table(*ordered, self._dtype)
        self._tags = np.empty((0, 2), dtype=self._dtype)
        if tags is not None:
            padded = np.pad(tags[self.order], ((0, -len(centres) % LEAF), (0, 0)))
            self._tags = np.ascontiguousarray(padded, dtype=self._dtype)

    def log_terms(self, queries: np.ndarray, components: np.ndarray) -> np.ndarray:
        """The log of one term per query."""
        offsets = np.subtract(self._scale(queries), self._centres[components], dtype=float)
        whitening = self._whitening[components]
        shaped = offsets[:, : whitening.shape[-1]]
        shaped[:] = np.einsum("qij,qj->qi", whitening, shaped)
        squares = np.einsum("qi,qi->q", offsets, offsets)
        return layout.log_heights(whitening) - squares * math.log(2)

    def log_sums(
        self, queries: np.ndarray, sources: np.ndarray, floors: np.ndarray, run: Run
    ) -> LogSums:
        """The log of each query's sum of terms: over all, and over its source's class and group.

        A query's source is a component that it lies near. The terms skipped add up to under 5e-6
        of exp(floor), so where that is one of the terms, the log is within `ERROR_BOUND` but for
        rounding.
        """
        ranks = self._ranks[sources]
        by_place = np.argsort(ranks, kind="stable")  # neighbours skip the same leaves
        size = WIDTH * int(np.clip(_OPERATIONS_PER_TASK // self._table.size, 4, 64))
        starts = range(size, len(queries), size)
        columns = self._scale(queries[by_place]), ranks[by_place], floors[by_place]
        batches = list(zip(*(np.split(column, starts) for column in columns), strict=True))
        if len(batches) == 1:
            parts = self._add_up_batches(batches, run)
        else:
            # An executor is sent the whole table with each task, so it gets few.
            step = 1 if run.executor is None else -(-len(batches) // _EXECUTOR_TASKS)
            tasks = [batches[start : start + step] for start in range(0, len(batches), step)]
            parts = [it for task in run.map(self._add_up_batches, tasks, "Mixture") for it in task]
        logs = np.empty((NEAREST, len(queries)))
        logs[:, by_place] = np.concatenate([part for part, _ in parts]).T
        return LogSums(logs[ALL], logs[OWN_CLASS], logs[OWN_GROUP], sum(work for _, work in parts))

    def _add_up_batches(self, batches: list[_Batch], _: Run) -> list[tuple[np.ndarray, int]]:
        return [self._add_up(*batch) for batch in batches]

    def _scale(self, points: np.ndarray) -> np.ndarray:
        return (points * layout.SCALE).astype(self._dtype, copy=False)

    def _add_up(
        self, queries: np.ndarray, ranks: np.ndarray, floors: np.ndarray
    ) -> tuple[np.ndarray, int]:
        anchors = -floors / math.log(2)
        squares = np.einsum("qi,qi->q", queries, queries, dtype=float) if self._use_products else 0
        tags = self._tags[ranks] if len(self._tags) else np.zeros((len(queries), 2))
        heads = np.column_stack([anchors, squares - anchors, tags]).astype(self._dtype)
        blocks = layout.to_blocks(np.hstack([heads, queries]))
        results = np.zeros((len(blocks), N_RESULTS, WIDTH), dtype=self._dtype)
        work = add_terms(
            self._table,
            self._boxes,
            self._tags,
            self._whitening.shape[-1],
            self._use_products,
            layout.reach(len(self._table)),
            blocks,
            results,
        )
        found = results.mT.reshape(-1, N_RESULTS)[: len(queries)]
        over = found[:, NEAREST] < _OVERFLOWING
        found[over, :NEAREST] = 1
        logs = np.log(found[:, :NEAREST].astype(float).clip(min=1e-30)) + floors[:, None]
        if over.any():  # some term dwarfs the floor: start again from that term
            raised = floors[over] - found[over, NEAREST].astype(float) * math.log(2)
            logs[over], more_work = self._add_up(queries[over], ranks[over], raised)
            work += more_work
        return logs, work
