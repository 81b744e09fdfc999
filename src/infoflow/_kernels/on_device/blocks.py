"""Blocks of queries that lie together, and the few points that such a block must look at."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from infoflow._kernels.kdtree import build_tree
from infoflow._kernels.on_device.tiles import Fold, distances, stretches
from infoflow._runtime import Run

_QUERIES_PER_BLOCK = {"cuda": 2048, "cpu": 256}
_ROUNDING = 1 + 1e-9


def compact_blocks(queries: np.ndarray, run: Run) -> Iterator[np.ndarray]:
    order = build_tree(queries).order
    size = _QUERIES_PER_BLOCK[torch.device(run.device).type]
    for start in range(0, len(order), size):
        run.report(start / len(order))
        yield order[start : start + size]


def within_reach(queries: Tensor, points: Tensor, reach: Tensor, fold: Fold) -> Tensor:
    """The places of all points that may lie within `reach` of some query."""
    gaps = points.new_zeros(points.shape[1])
    for values, low, high in zip(points, queries.amin(dim=1), queries.amax(dim=1), strict=True):
        fold(gaps, values - values.clamp(low, high))
    return (gaps <= reach * _ROUNDING).nonzero()[:, 0]


def candidates(queries: Tensor, points: Tensor, k: int, fold: Fold) -> Tensor:
    """The places of points among which every query finds its k nearest, with all their ties."""
    to_centre = distances(queries.mean(dim=1, keepdim=True), points, fold)[0]
    n_central = min(len(to_centre), 2 * max(k, queries.shape[1]))
    central = to_centre.topk(n_central, largest=False, sorted=False).indices
    reach = kth_smallest(queries, points[:, central], k, fold).max()
    return within_reach(queries, points, reach, fold)


def kth_smallest(queries: Tensor, points: Tensor, k: int, fold: Fold) -> Tensor:
    nearest = queries.new_full((queries.shape[1], k), torch.inf)
    for part in stretches(points.shape[1], len(nearest), points.device):
        found = torch.cat([nearest, distances(queries, points[:, part], fold)], dim=1)
        nearest = found.topk(k, largest=False, sorted=False).values
    return nearest.amax(dim=1)
