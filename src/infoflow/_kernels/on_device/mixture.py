"""Mixture sums over all pairs, in coordinates where a term is 2^(−r²)."""

import math

import numpy as np
import torch
from torch import Tensor

from infoflow._kernels.on_device.tiles import by_column, distances, stretches, summed_squares

_LN_2 = math.log(2)
_QUERIES_PER_BLOCK = 1024
# Exponents further below the largest add nothing, and are slow to take.
_NEGLIGIBLE = -80.0


class DeviceTable:
    """A mixture that stays on the device between calls."""

    def __init__(
        self, centres: np.ndarray, whitening: np.ndarray, tags: np.ndarray | None, device: str
    ) -> None:
        self._device = device
        self._centres = by_column(centres, device)
        self._whitening = torch.tensor(whitening, dtype=self._centres.dtype, device=device)
        self._log_heights = self._whitening.diagonal(dim1=1, dim2=2).log().sum(dim=1)
        self._tags = None if tags is None else by_column(tags, device)

    def log_sums(self, queries: np.ndarray, sources: np.ndarray) -> np.ndarray:
        """Columns for all terms, the source's class and its group; alike if there are no tags."""
        points = by_column(queries, self._device)
        places = torch.tensor(sources, device=self._device)
        blocks = points.split(_QUERIES_PER_BLOCK, dim=1), places.split(_QUERIES_PER_BLOCK)
        logs = torch.cat(list(map(self._add_up, *blocks)), dim=1)
        return logs.double().expand(3, -1).T.contiguous().cpu().numpy()

    def _add_up(self, queries: Tensor, sources: Tensor) -> Tensor:
        cells_each = queries.shape[1] * max(self._whitening.shape[-1], 1)
        total = torch.tensor(-math.inf, dtype=torch.float64, device=self._device)
        for part in stretches(self._centres.shape[1], cells_each, queries.device):
            terms = self._log_terms(queries, part)
            own = [
                terms.masked_fill(tags[sources, None] != tags[part], torch.finfo(terms.dtype).min)
                for tags in (() if self._tags is None else self._tags)
            ]
            total = total.logaddexp(torch.stack([_log_sum(logs) for logs in (terms, *own)]))
        return total

    def _log_terms(self, queries: Tensor, part: slice) -> Tensor:
        centres, whitening = self._centres[:, part], self._whitening[part]
        n_shaped = whitening.shape[-1]
        squares = distances(queries[n_shaped:], centres[n_shaped:], summed_squares)
        if not n_shaped:
            return squares.mul_(-_LN_2)
        offsets = queries[:n_shaped, :, None] - centres[:n_shaped, None]
        for axis in range(n_shaped):  # not a matrix product, which a card may take in TF32
            weights = whitening[:, axis, : axis + 1].T[:, None]
            summed_squares(squares, (offsets[: axis + 1] * weights).sum(dim=0))
        return squares.mul_(-_LN_2).add_(self._log_heights[part])


def cloud_log_ratios(centres: np.ndarray, queries: np.ndarray, device: str) -> np.ndarray:
    """Both are (cloud, centre, column), and query k of a cloud belongs to its centre k."""
    tables, points = (by_column(array.transpose(1, 0, 2), device) for array in (centres, queries))
    _, n_clouds, size = tables.shape
    ratios = []
    for part in stretches(n_clouds, size * size, tables.device):
        terms = distances(points[:, part], tables[:, part], summed_squares).mul_(-_LN_2)
        own = terms.diagonal(dim1=1, dim2=2).double()
        ratios.append(_log_sum(terms) - own)
    return torch.cat(ratios).cpu().numpy()


def _log_sum(terms: Tensor) -> Tensor:
    """Over the last axis, in float64. It overwrites `terms`."""
    largest = terms.amax(dim=-1, keepdim=True)
    sums = terms.sub_(largest).clamp_(min=_NEGLIGIBLE).exp_().sum(dim=-1)
    return largest[..., 0].double() + sums.double().log()
