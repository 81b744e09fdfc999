"""KSG's searches. They are in float64, so the counts equal the compiled ones exactly."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from infoflow._kernels.on_device.blocks import (
    candidates,
    compact_blocks,
    kth_smallest,
    within_reach,
)
from infoflow._kernels.on_device.tiles import by_column, distances, stretches, widest
from infoflow._runtime import Run


def neighbour_counts(
    points: np.ndarray, subspaces: Sequence[np.ndarray], k: int, run: Run
) -> tuple[np.ndarray, np.ndarray]:
    joint = by_column(points, run.device)
    radii = joint.new_empty(len(points))
    for block in compact_blocks(points, run.part("radii", 0, 0.4)):
        rows = torch.as_tensor(block, device=run.device)
        near = joint[:, candidates(joint[:, rows], joint, k + 1, widest)]
        radii[rows] = kth_smallest(joint[:, rows], near, k + 1, widest)

    counts = np.full((len(subspaces), len(points)), len(points))
    edges = np.linspace(0.4, 1, len(subspaces) + 1)
    for place, columns in enumerate(subspaces):
        if len(columns):
            part = run.part("counts", edges[place], edges[place + 1])
            counts[place] = _count_within(points[:, columns], radii, part).cpu().numpy()
    return radii.cpu().numpy(), counts


def _count_within(points: np.ndarray, radii: Tensor, run: Run) -> Tensor:
    space = by_column(points, run.device)
    counts = torch.zeros_like(radii, dtype=torch.int64)
    for block in compact_blocks(points, run):
        rows = torch.as_tensor(block, device=run.device)
        queries, own_radii = space[:, rows], radii[rows, None]
        near = space[:, within_reach(queries, space, own_radii.max(), widest)]
        for part in stretches(near.shape[1], len(rows), space.device):
            counts[rows] += (distances(queries, near[:, part], widest) < own_radii).sum(dim=1)
    return counts


def swapped_counts(
    versions: np.ndarray, y: np.ndarray, z: np.ndarray, rows: np.ndarray, k: int, device: str
) -> np.ndarray:
    xs = by_column(versions.transpose(0, 2, 1), device)  # (column, version, row)
    ys, zs = by_column(y, device), by_column(z, device)
    queries = torch.as_tensor(rows, device=device)
    _, n_versions, n_rows = xs.shape
    counts = queries.new_empty(3, n_versions, len(rows))
    for block in stretches(len(rows), n_versions * n_rows, xs.device):
        own = queries[block]
        in_z = distances(zs[:, own], zs, widest)
        in_yz = distances(ys[:, own], ys, widest).maximum(in_z)
        for some in stretches(n_versions, in_z.numel(), xs.device):
            in_xz = distances(xs[:, some, own], xs[:, some], widest).maximum(in_z)
            radii = in_xz.maximum(in_yz).topk(k + 1, largest=False).values[..., -1:]
            for space, found in enumerate((in_xz, in_yz, in_z)):
                counts[space, some, block] = (found < radii).sum(dim=-1)
    return counts.mT.cpu().numpy()
