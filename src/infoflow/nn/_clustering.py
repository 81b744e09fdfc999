"""How tightly a layer's outputs cluster. This is geometry, with or without noise."""

import numpy as np
from scipy.spatial.distance import pdist

from infoflow._errors import InputError
from infoflow._results.information_flow import Clusters

_MOST_POINTS = 400
_N_BINS = 40


def binned_entropy(outputs: np.ndarray, bin_width: float) -> float:
    """H(Bin(T)), with bins that start at the layer's least output and go on as far as needed."""
    least = float(outputs.min())
    if (float(outputs.max()) - least) / bin_width > 1e300:
        raise InputError(f"bin_width {bin_width:g} is too small for outputs of this size")
    cells: dict[int, int] = {}
    size = 1 + 2**20 // outputs.shape[1]
    for start in range(0, len(outputs), size):
        bins = np.floor((outputs[start : start + size].astype(float) - least) / bin_width)
        for cell in map(hash, map(np.ndarray.tobytes, bins)):
            cells[cell] = cells.get(cell, 0) + 1
    shares = np.array(list(cells.values())) / len(outputs)
    return abs(float(shares @ np.log(shares)))


def describe_clusters(outputs: np.ndarray, classes: np.ndarray) -> Clusters:
    """From the same few rows at every step, so that pictures of a history can be compared."""
    rows = np.sort(np.random.default_rng(0).permutation(len(outputs))[:_MOST_POINTS])
    points, classes = outputs[rows].astype(float), classes[rows]
    points = points if points.shape[1] <= 2 else _principal_components(points)
    distances, same = pdist(points), pdist(classes[:, None]) == 0
    edges = np.linspace(0, distances.max() or 1, _N_BINS + 1)
    return Clusters(
        points=_rounded(points[:, :2]),
        classes=classes.tolist(),
        distance_edges=edges.tolist(),
        within_class=np.histogram(distances[same], edges)[0].tolist(),
        between_class=np.histogram(distances[~same], edges)[0].tolist(),
    )


def _principal_components(points: np.ndarray) -> np.ndarray:
    """All of them, so distances are kept, in no more columns than there are rows."""
    offsets = points - points.mean(axis=0)
    if offsets.shape[1] <= len(offsets):
        scores = offsets @ np.linalg.eigh(offsets.T @ offsets)[1]
    else:
        squares, directions = np.linalg.eigh(offsets @ offsets.T)
        scores = directions * np.sqrt(squares.clip(min=0))
    return scores[:, ::-1]


def _rounded(points: np.ndarray) -> list[list[float]]:
    """To what a picture can show, which keeps a saved history small."""
    extent = np.ptp(points, axis=0).max() or 1
    return points.round(4 - int(np.log10(extent))).tolist()
