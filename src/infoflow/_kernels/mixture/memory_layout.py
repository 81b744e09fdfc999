"""The arrays that the compiled loop reads. Their coordinates are multiplied by `SCALE`."""

import math

import numpy as np

from infoflow._kernels.mixture.lanes import WIDTH
from infoflow._kernels.mixture.sums import LEAF

SCALE = math.sqrt(0.5 / math.log(2))  # then exp(−r²/2) is 2^(−r²)

_SKIPPED_SHARE = 5e-6
_BOXED_COLUMNS = 16
_ROWS_TO_PICK_A_SPLIT = 64
_CACHE_LINE = 64


def spatial_order(points: np.ndarray) -> np.ndarray:
    """An order in which each run of `LEAF` rows is a leaf of a k-d tree on the leading columns."""
    order = np.arange(len(points))
    leading = points[:, :_BOXED_COLUMNS]
    n_leaves = -(-len(points) // LEAF)
    size = LEAF << (n_leaves - 1).bit_length()
    # Each level halves every run of `size` rows at once; only the last run can be short.
    while size > LEAF:
        n_whole = len(order) // size * size
        for runs in (order[:n_whole].reshape(-1, size), order[n_whole:][None]):
            if runs.size > size // 2:
                sample = leading[runs[:, :: max(1, size // _ROWS_TO_PICK_A_SPLIT)]]
                keys = leading[runs, sample.var(axis=1).argmax(axis=1)[:, None]]
                runs[:] = np.take_along_axis(runs, np.argpartition(keys, size // 2), axis=1)
        size //= 2
    return order


def difference_table(centres: np.ndarray, whitening: np.ndarray, dtype: type) -> np.ndarray:
    """A row per component: −log₂ of its height; for each shaped axis, a constant and the weights
    that give that whitened coordinate; then its other coordinates."""
    n_shaped = whitening.shape[-1]
    fields = [_depths(whitening)[:, None]]
    for axis in range(n_shaped):
        weights = whitening[:, axis, : axis + 1]
        fields += [-np.sum(weights * centres[:, : axis + 1], axis=1, keepdims=True), weights]
    return _fill_last_leaf(np.concatenate([*fields, centres[:, n_shaped:]], axis=1, dtype=dtype))


def product_table(centres: np.ndarray) -> np.ndarray:
    """A row per component: ‖c‖², then −2c."""
    squares = np.einsum("ni,ni->n", centres, centres, dtype=float)[:, None]
    return _fill_last_leaf(np.concatenate([squares, -2 * centres], axis=-1, dtype=centres.dtype))


def make_boxes(centres: np.ndarray, whitening: np.ndarray, dtype: type) -> np.ndarray:
    """A row per leaf: the least −log₂ height; the least precision in any direction; then the low
    and the high edge along each of the leading columns."""
    precision = np.ones(len(centres))
    if whitening.shape[-1]:
        precision = np.linalg.eigvalsh(whitening @ whitening.mT)[:, 0].clip(min=0)
    if whitening.shape[-1] < centres.shape[1]:
        precision = np.minimum(precision, 1)
    starts = np.arange(0, len(centres), LEAF)
    leading = centres[:, :_BOXED_COLUMNS]
    edges = np.stack([edge.reduceat(leading, starts) for edge in (np.minimum, np.maximum)], axis=-1)
    heads = np.minimum.reduceat(np.column_stack([_depths(whitening), precision]), starts)
    return np.hstack([heads, edges.reshape(len(starts), -1)], dtype=dtype)


def to_blocks(rows: np.ndarray) -> np.ndarray:
    """(..., queries, fields) as (..., blocks, fields, 64). Spare lanes repeat the last query."""
    *outer, n_rows, n_fields = rows.shape
    spare = np.repeat(rows[..., -1:, :], -n_rows % WIDTH, axis=-2)
    padded = np.concatenate([rows, spare], axis=-2).reshape(*outer, -1, WIDTH, n_fields).mT
    # A load that straddles two cache lines costs two.
    memory = np.empty(padded.nbytes + _CACHE_LINE, dtype=np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    blocks = memory[start : start + padded.nbytes].view(rows.dtype).reshape(padded.shape)
    blocks[:] = padded
    return blocks


def reach(n_components: int) -> float:
    """The distance beyond which all components together add under `_SKIPPED_SHARE`."""
    return math.log2(n_components / _SKIPPED_SHARE)


def log_heights(whitening: np.ndarray) -> np.ndarray:
    return np.log(np.diagonal(whitening, axis1=1, axis2=2)).sum(axis=1)


def _depths(whitening: np.ndarray) -> np.ndarray:
    return -log_heights(whitening) / math.log(2)


def _fill_last_leaf(table: np.ndarray) -> np.ndarray:
    spare = np.zeros((-len(table) % LEAF, table.shape[1]), dtype=table.dtype)
    spare[:, 0] = np.inf
    return np.concatenate([table, spare]) if len(spare) else table
