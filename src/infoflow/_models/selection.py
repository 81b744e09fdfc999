"""Forward selection of regression terms, from their cross-products alone."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import solve_triangular

from infoflow._models.terms import Term

_MOST_ADDED = 80
# The chi-square that a term must earn once another term in the same features is in.
_FOLLOWER_PRICE = 6.0


class Selector:
    """`terms` begins with the constant, followed by every feature as a line."""

    def __init__(self, terms: Sequence[Term], n_features: int) -> None:
        self.n_features = n_features
        pairs = [(term[0].feature, term[-1].feature) if term else (0, 0) for term in terms]
        self.pairs = np.sort(np.array(pairs), axis=1)
        self.family = self.pairs[:, 0] * n_features + self.pairs[:, 1]
        self.family[: n_features + 1] = -1 - np.arange(n_features + 1)
        # A term pays for the number of rivals that could have won by chance.
        n_rivals = np.where(self.pairs[:, 0] == self.pairs[:, 1], 20, 10 * n_features) * n_features
        n_rivals[: n_features + 1] = n_features
        self.prices = 2 + 2 * np.log(np.maximum(n_rivals, 1))

    def select(
        self,
        gram: np.ndarray,
        moments: np.ndarray,
        square: float,
        allowed: np.ndarray,
        dense: bool,
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """The chosen terms, their coefficients and the residual sum of squares.

        `gram` holds the terms' cross-products, `moments` theirs with the target, and `square`
        the target's own. With `dense`, every allowed line is taken before the search begins.
        """
        n_rows = gram[0, 0]
        usable = np.r_[True, allowed[self.pairs[1:]].all(axis=1)]
        forced = [0, *(1 + np.flatnonzero(allowed) if dense else [])]
        most = int(min(len(forced) + _MOST_ADDED, max(1, 0.6 * n_rows)))
        factor, weights = np.empty((most, len(gram))), np.empty(most)
        sizes, moments, prices = np.diag(gram).copy(), moments.copy(), self.prices.copy()
        floor = 1e-11 * np.diag(gram) + 1e-300
        chosen: list[int] = []
        while len(chosen) < most:
            rank = len(chosen)
            usable &= sizes > floor
            if forced:
                term = forced.pop(0)
                if not usable[term]:
                    continue
            else:
                drops = np.where(usable, moments**2 / np.maximum(sizes, floor), 0)
                shares = np.minimum(drops / max(square, 1e-14 * n_rows), 1 - 1e-12)
                profits = -(n_rows - rank - 1) * np.log1p(-shares) - prices
                term = int(np.argmax(profits))
                if profits[term] <= 0:
                    break
            norm = np.sqrt(sizes[term])
            factor[rank] = (gram[term] - factor[:rank, term] @ factor[:rank]) / norm
            weights[rank] = moments[term] / norm
            sizes -= factor[rank] ** 2
            moments -= weights[rank] * factor[rank]
            square -= weights[rank] ** 2
            prices[self.family == self.family[term]] = _FOLLOWER_PRICE
            chosen.append(term)
        rank = len(chosen)
        coefficients = solve_triangular(factor[:rank, chosen], weights[:rank], check_finite=False)
        return np.array(chosen), coefficients, max(square, 1e-14 * n_rows)
