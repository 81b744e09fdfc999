"""A normal value as an instrument might record it: censored, rounded, counted or labelled."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import entr, ndtr, ndtri

from infoflow.datasets._pairs import NORMAL_GRID


@dataclass(frozen=True)
class Coarsening:
    """Records the cell between two `edges` that a value is in. Above the last, `exact` keeps it."""

    edges: np.ndarray
    exact: bool = False
    named: bool = False

    def record(self, values: np.ndarray) -> np.ndarray:
        if self.exact:
            return np.maximum(values - self.edges[-1], 0)
        cells = np.searchsorted(self.edges, values)
        return np.array(list("dbeac"))[cells] if self.named else cells

    def entropy(self, spread: float, scale: float) -> float:
        """Of the record of N(m, scale²) once m is known, where m is N(0, spread²)."""
        ends = (self.edges - spread * NORMAL_GRID[:, None]) / scale
        masses = np.diff(ndtr(ends), prepend=0, append=1)
        if not self.exact:
            return float(entr(masses).sum(axis=1).mean())
        cut = ends[:, -1]
        above = masses[:, -1] * math.log(2 * math.pi * math.e * scale**2) / 2
        above += cut * np.exp(-(cut**2) / 2) / math.sqrt(8 * math.pi)
        return float(np.mean(entr(masses[:, :-1]).sum(axis=1) + above))


READINGS = {
    "censored": Coarsening(np.zeros(1), exact=True),
    "rounded": Coarsening(np.arange(-7.5, 8)),
    # Geometric counts, for a standard normal value.
    "counts": Coarsening(-ndtri(0.7 ** np.arange(1, 100))),
    "labels": Coarsening(ndtri(np.arange(1, 5) / 5), named=True),
}
