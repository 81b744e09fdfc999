"""Exact nearest neighbours in float64. Each pair draws a lot, which breaks ties in distance."""

import numpy as np
import torch
from torch import Tensor

from infoflow._kernels.on_device.blocks import candidates, compact_blocks
from infoflow._kernels.on_device.tiles import by_column, distances, stretches, summed_squares
from infoflow._runtime import Run


def nearest_rows(points: np.ndarray, queries: np.ndarray, k: int, run: Run) -> np.ndarray:
    lots = torch.Generator(run.device).manual_seed(int(run.generator("lots").integers(2**63)))
    space = by_column(points, run.device)
    found = np.empty((len(queries), k), dtype=np.int64)
    for rows in compact_blocks(queries, run):
        block = by_column(queries[rows], run.device)
        places = candidates(block, space, k, summed_squares)
        found[rows] = _nearest(block, space, places, k, lots).cpu().numpy()
    return found


def _nearest(
    queries: Tensor, points: Tensor, places: Tensor, k: int, generator: torch.Generator
) -> Tensor:
    n_queries = queries.shape[1]
    squares = queries.new_full((n_queries, k), torch.inf)
    lots, rows = torch.zeros_like(squares), places.new_zeros(n_queries, k)
    for part in stretches(len(places), n_queries, points.device):
        tile = distances(queries, points[:, places[part]], summed_squares)
        squares = torch.cat([squares, tile], dim=1)
        lots = torch.cat([lots, tile.uniform_(generator=generator)], dim=1)
        rows = torch.cat([rows, places[part].expand_as(tile)], dim=1)
        kept = _best(squares, lots, k)
        squares, lots, rows = (part.gather(1, kept) for part in (squares, lots, rows))
    by_lot = lots.argsort(dim=1)
    return rows.gather(1, by_lot).gather(1, squares.gather(1, by_lot).argsort(dim=1, stable=True))


def _best(squares: Tensor, lots: Tensor, k: int) -> Tensor:
    """All that are nearer than the k-th distance, and then the lowest lots at it."""
    limit = squares.topk(k, largest=False).values[:, -1:]
    keys = lots.masked_fill(squares < limit, -1).masked_fill_(squares > limit, 2)
    return keys.topk(k, largest=False, sorted=False).indices
