"""A permutation drawn from lists of neighbours."""

import numpy as np

from infoflow._kernels.jit import kernel


@kernel()
def claim_neighbours(neighbours: np.ndarray, turns: np.ndarray, lots: np.ndarray) -> np.ndarray:
    """In the order of `turns`, each row claims the free neighbour that its lot in [0, 1) picks.

    A row with no free neighbour keeps its own place if it can. Otherwise it takes that place back,
    and the row that held it does the same, so no row ever gets a place that is not near it.
    """
    donors, holders = np.full(len(turns), -1), np.full(len(turns), -1)
    free = np.empty(neighbours.shape[1], np.int64)
    for row in turns:
        n_free = 0
        for neighbour in neighbours[row]:
            free[n_free] = neighbour
            n_free += holders[neighbour] < 0
        if n_free:
            donors[row] = free[int(lots[row] * n_free)]
            holders[donors[row]] = row
            continue
        while row >= 0:
            displaced = holders[row]
            donors[row] = holders[row] = row
            row = displaced
    return donors
