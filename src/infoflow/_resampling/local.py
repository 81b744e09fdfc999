"""Permutations in which each row takes its place from a row that is near it."""

import numpy as np

from infoflow._runtime import Run

_N_NEIGHBOURS = 10


class LocalPermutations:
    """Runge's (2018) scheme: in random order, each row takes a neighbour not yet taken.

    A row whose neighbours are all taken stays where it is. It never repeats another, since
    estimators read repeats as dependence.
    """

    def __init__(self, points: np.ndarray, run: Run) -> None:
        from infoflow._kernels.euclidean import nearest_rows

        self.neighbours = nearest_rows(points, points, min(_N_NEIGHBOURS, len(points)), run)

    def permutation(self, rng: np.random.Generator) -> np.ndarray:
        from infoflow._kernels.matching import claim_neighbours

        n_rows = len(self.neighbours)
        return claim_neighbours(self.neighbours, rng.permutation(n_rows), rng.random(n_rows))
