"""KSG's neighbour counts for many versions of x, beside one y and one z.

The joint distance is never below the distance in (y, z), which no version changes. So each row
sorts the others by that distance once, and walks the list for all versions together.
"""

import numpy as np

from infoflow._kernels.jit import kernel
from infoflow._kernels.kdtree import FAR, FINITE_MATH

_BLOCK_CELLS = 2**18


def swapped_counts(
    versions: np.ndarray,
    y: np.ndarray,
    z: np.ndarray,
    rows: np.ndarray,
    k: int,
    device: str = "cpu",
) -> np.ndarray:
    """How many rows lie strictly inside the k-th joint distance in (x, z), in (y, z) and in z.

    `versions` is shaped (row, column of x, version), and the result (space, row, version).
    """
    if device != "cpu":
        from infoflow._kernels.on_device import tiled_max_norm

        return tiled_max_norm.swapped_counts(versions, y, z, rows, k, device)
    y, z = np.ascontiguousarray(y.T), np.ascontiguousarray(z.T)
    counts = []
    for block in np.array_split(rows, -(-len(rows) // max(_BLOCK_CELLS // len(versions), 1))):
        in_z = _distances(z, block)
        in_yz = np.maximum(_distances(y, block), in_z)
        counts.append(_count(versions, block, in_z, in_yz, np.argsort(in_yz, axis=1), k))
    return np.concatenate(counts, axis=1)


@kernel(FINITE_MATH)
def _distances(columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    found = np.zeros((len(rows), columns.shape[1]))
    for place, row in enumerate(rows):
        for column in range(len(columns)):
            value = columns[column, row]
            for other in range(columns.shape[1]):
                found[place, other] = max(found[place, other], abs(columns[column, other] - value))
    return found


@kernel(FINITE_MATH, inline=True)
def _with_x(versions: np.ndarray, row: int, other: int, floor: float, out: np.ndarray) -> None:
    for version in range(len(out)):
        out[version] = max(floor, abs(versions[other, 0, version] - versions[row, 0, version]))
    for column in range(1, versions.shape[1]):
        for version in range(len(out)):
            gap = abs(versions[other, column, version] - versions[row, column, version])
            out[version] = max(out[version], gap)


@kernel(FINITE_MATH)
def _radii(
    versions: np.ndarray, row: int, in_yz: np.ndarray, order: np.ndarray, k: int
) -> np.ndarray:
    n_versions = versions.shape[2]
    nearest, incoming = np.full((k + 1, n_versions), FAR), np.empty(n_versions)
    n_final = 0  # leading places that no row further down the list can take, in any version
    for seen, other in enumerate(order):
        while n_final <= k and _all_within(nearest[n_final], in_yz[other]):
            n_final += 1
        if n_final > k:
            break
        _with_x(versions, row, other, in_yz[other], incoming)
        for place in range(n_final, min(k, seen) + 1):
            held = nearest[place]
            for version in range(n_versions):
                low, high = held[version], incoming[version]
                held[version], incoming[version] = min(low, high), max(low, high)
    return nearest[k]


@kernel(FINITE_MATH, inline=True)
def _all_within(distances: np.ndarray, limit: float) -> bool:
    n_beyond = 0
    for version in range(len(distances)):
        n_beyond += distances[version] > limit
    return n_beyond == 0


@kernel(FINITE_MATH)
def _count(
    versions: np.ndarray,
    rows: np.ndarray,
    in_z: np.ndarray,
    in_yz: np.ndarray,
    orders: np.ndarray,
    k: int,
) -> np.ndarray:
    n_versions = versions.shape[2]
    counts, in_xz = np.zeros((3, len(rows), n_versions), np.int64), np.empty(n_versions)
    for place, row in enumerate(rows):
        radii = _radii(versions, row, in_yz[place], orders[place], k)
        widest = radii.max()
        with_x, with_y, alone = counts[0, place], counts[1, place], counts[2, place]
        for other in range(len(versions)):
            to_z, to_yz = in_z[place, other], in_yz[place, other]
            if to_z < widest:
                _with_x(versions, row, other, to_z, in_xz)
                for version in range(n_versions):
                    with_x[version] += in_xz[version] < radii[version]
                    with_y[version] += to_yz < radii[version]
                    alone[version] += to_z < radii[version]
    return counts
