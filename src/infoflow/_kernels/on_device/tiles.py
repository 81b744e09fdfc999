"""Distances between a block of queries and a run of points. Both are stored as (column, row)."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor

# Chosen to keep a card busy for far longer than a launch takes, and a CPU in its cache.
_CELLS = {"cuda": 2**24, "cpu": 2**18}

Fold = Callable[[Tensor, Tensor], Tensor]


def by_column(rows: np.ndarray, device: str) -> Tensor:
    return torch.from_numpy(np.array(rows.T, order="C")).to(device)


def stretches(n_items: int, cells_each: int, device: torch.device) -> Iterator[slice]:
    """Runs of items that each fill a tile."""
    size = max(1, _CELLS[device.type] // max(cells_each, 1))
    return (slice(start, start + size) for start in range(0, n_items, size))


def widest(total: Tensor, gaps: Tensor) -> Tensor:
    """The fold of the maximum norm."""
    return torch.maximum(total, gaps.abs_(), out=total)


def summed_squares(total: Tensor, gaps: Tensor) -> Tensor:
    """The fold of the squared Euclidean norm."""
    return total.addcmul_(gaps, gaps)


def distances(queries: Tensor, points: Tensor, fold: Fold) -> Tensor:
    """Shaped (..., query, point), where the dots are any axes between column and row."""
    total = queries.new_zeros(*queries.shape[1:], points.shape[-1])
    gaps = torch.empty_like(total)
    for own, others in zip(queries, points, strict=True):
        fold(total, torch.sub(own[..., None], others[..., None, :], out=gaps))
    return total
