"""Products of one function of each of several columns, such as a curve that each category scales.

A full tensor of such columns would take more coefficients than there are rows. A product takes
their sum, and is found as the leading singular pair of the residuals' table (Tukey 1949). Products
then grow a column at a time, as in MARS (Friedman 1991).
"""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from scipy.special import chdtri

from infoflow._models.candidates import Candidate, Screens
from infoflow._models.least_squares import eigh
from infoflow._models.terms import Curve, Levels, Lines, Product, Term

# These bound the work of one screen to some 10 ms.
_MOST_COLUMNS, _MOST_ROWS, _MOST_RESIDUALS = 12, 5000, 6
# A number with no more values than this may be a code, and gets an effect for each of them.
_MOST_CODES, _FEWEST_ROWS_PER_CODE = 40, 5
_KNOTS, _MOST_FACTORS, _SWEEPS = 7, 4, 4


class ProductScreen:
    def __init__(self, screens: Screens) -> None:
        self.level = screens.level
        self.rows = slice(None, None, math.ceil(screens.n_rows / _MOST_ROWS))
        self.values = screens.values[:, self.rows]
        columns = _columns(screens) if screens.may_be_dense else []
        self.terms = columns if len(columns) <= _MOST_COLUMNS else []
        # For each column, orthonormal functions, and their weights on the term's own and on 1.
        self.bases, self.weights = [], []
        for term in self.terms:
            functions = term(self.values)
            means = functions.mean(axis=1, keepdims=True)
            sizes, axes = eigh(np.atleast_2d(np.cov(functions, bias=True)))
            kept = sizes > 1e-6 * sizes.max()
            whitening = (axes[:, kept] / np.sqrt(sizes[kept])).T
            self.bases.append(whitening @ (functions - means))
            self.weights.append(np.c_[whitening, -whitening @ means])

    def __call__(self, residuals: np.ndarray, admitted: Sequence[Term]) -> Iterator[Candidate]:
        """The best new pair, and the best column to multiply a product that is in the fit."""
        if len(self.terms) < 2:
            return
        residuals = residuals[-_MOST_RESIDUALS:, self.rows]
        parents = [t for t in admitted if isinstance(t, Product) and len(t.terms) < _MOST_FACTORS]
        for found in (self._pairs(residuals), self._children(residuals, parents)):
            options = list(found)
            n_tests = max(len(options), 1)
            margins = [score - chdtri(size, self.level / n_tests) for score, size, *_ in options]
            if margins and max(margins) > 0:
                *_, left, factors = options[int(np.argmax(margins))]
                term = self._fitted(factors, left)
                n_weights = sum(len(self.bases[column]) for column in factors)
                yield Candidate(term, n_tests / len(residuals), n_weights // 2)

    def _pairs(
        self, residuals: np.ndarray
    ) -> Iterator[tuple[float, float, np.ndarray, dict[int, np.ndarray]]]:
        """Each with its score, the mean of that by chance, its residual, and its factors."""
        stacked = np.vstack(self.bases, dtype=np.float32)
        ends = np.cumsum([0, *map(len, self.bases)])
        for left in residuals:
            table = (stacked * left.astype(np.float32)) @ stacked.T / math.sqrt(len(left))
            for a, b in combinations(range(len(self.bases)), 2):
                block = table[ends[a] : ends[a + 1], ends[b] : ends[b + 1]]
                chance = sum(map(math.sqrt, block.shape)) ** 2
                # The whole table's excess is at least that of its leading pair.
                if np.vdot(block, block) > block.size + math.sqrt(2 * block.size):
                    first, sizes, second = np.linalg.svd(block, full_matrices=False)
                    factors = {a: first[:, 0] @ self.bases[a], b: second[0] @ self.bases[b]}
                    yield float(sizes[0]) ** 2, chance, left, factors
                else:
                    yield 0.0, chance, left, {}

    def _children(
        self, residuals: np.ndarray, parents: Sequence[Product]
    ) -> Iterator[tuple[float, float, np.ndarray, dict[int, np.ndarray]]]:
        for parent in parents:
            if not all(term in self.terms for term in parent.terms):
                continue
            places = map(self.terms.index, parent.terms)
            factors = dict(zip(places, parent.factors(self.values), strict=True))
            product = np.prod(list(factors.values()), axis=0)
            for column, basis in enumerate(self.bases):
                for left in residuals if column not in factors else ():
                    pulls = basis @ (product * left)
                    score = pulls @ pulls / (np.square(product * left).sum() + 1e-12)
                    yield float(score), len(basis), left, factors | {column: pulls @ basis}

    def _fitted(self, factors: dict[int, np.ndarray], left: np.ndarray) -> Product:
        """By alternating least squares, with a ridge that is worth one row."""
        weights = {}
        for column in [*reversed(factors)] * _SWEEPS:
            others = np.prod([own for c, own in factors.items() if c != column], axis=0)
            basis = np.vstack([self.bases[column], np.ones(len(left))])
            design = basis * (others / (np.sqrt(np.mean(others**2)) + 1e-12))
            found = np.linalg.solve(design @ design.T + np.eye(len(design)), design @ left)
            found /= np.linalg.norm(found) + 1e-12
            factors[column], weights[column] = found @ basis, found[:-1] @ self.weights[column]
            weights[column][-1] += found[-1]
        return Product(tuple(self.terms[column] for column in weights), tuple(weights.values()))


def _columns(screens: Screens) -> list[Term]:
    """A term for each column. Flags that stand together and never coincide are one category."""
    terms: list[Term] = []
    taken = None
    for feature, values in enumerate(screens.values):
        if len(terms) > _MOST_COLUMNS:
            break
        if screens.is_graded[feature]:
            taken, codes = None, np.unique(values)
            if len(codes) <= min(_MOST_CODES, len(values) / _FEWEST_ROWS_PER_CODE):
                terms.append(Levels((feature,), tuple((codes[1:] + codes[:-1]) / 2)))
            else:
                terms.append(Curve((feature,), screens.low[feature], screens.high[feature], _KNOTS))
        elif (flags := values > values.min()).any():
            if taken is None or (taken & flags).any():
                terms.append(Lines((feature,)))
                taken = flags
            else:
                terms[-1], taken = Lines((*terms[-1].features, feature)), taken | flags
    return terms
