"""Many small mixtures at once, each with queries of its own."""

import numpy as np

from infoflow._kernels.mixture import memory_layout
from infoflow._kernels.mixture.lanes import WIDTH
from infoflow._kernels.mixture.sums import ALL, LEAF, N_RESULTS, add_terms


def cloud_log_ratios(clouds: np.ndarray, noise: np.ndarray, device: str = "cpu") -> np.ndarray:
    """For the query `clouds[i, k] + noise[i, k]`: ln of cloud i's sum of terms over its k-th term.

    Both arrays are (clouds, centres, columns), in coordinates where the width is 1.
    """
    n_clouds, size, n_columns = clouds.shape
    # float32 is as fine as each cloud is small.
    centres = ((clouds - clouds[:, :1]) * memory_layout.SCALE).astype(np.float32)
    queries = centres + (noise * memory_layout.SCALE).astype(np.float32)
    if device != "cpu":
        from infoflow._kernels.on_device import mixture

        return mixture.cloud_log_ratios(centres, queries, device)
    own = np.square(queries - centres).sum(axis=-1, keepdims=True)
    untagged = np.zeros_like(own)
    blocks = memory_layout.to_blocks(
        np.concatenate([own, -own, untagged, untagged, queries], axis=-1)
    )

    tables = np.zeros((n_clouds, size + -size % LEAF, 1 + n_columns), dtype=np.float32)
    tables[:, :size, 1:] = centres
    tables[:, size:, 0] = np.inf
    unbounded = np.zeros((tables.shape[1] // LEAF, 2), dtype=np.float32)
    no_tags = np.empty((0, 2), dtype=np.float32)
    reach = memory_layout.reach(size)
    results = np.zeros((n_clouds, blocks.shape[1], N_RESULTS, WIDTH), dtype=np.float32)
    for table, own_blocks, out in zip(tables, blocks, results, strict=True):
        add_terms(table, unbounded, no_tags, 0, False, reach, own_blocks, out)
    return np.log(results[:, :, ALL].reshape(n_clouds, -1)[:, :size], dtype=float)
