"""Which lagged columns predict a variable's location or spread, and how well."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import chdtrc

from infoflow._directed.history import History, Lagged
from infoflow._inputs import Sample, Variable
from infoflow._models.encoding import condition_features
from infoflow._models.folds import Folds
from infoflow._models.start import fit_start
from infoflow._models.targets import Targets
from infoflow._models.terms import evaluate
from infoflow._runtime import Run

_N_FOLDS = 5
_CHANCE = 0.005


@dataclass(frozen=True)
class Fit:
    used: frozenset[Lagged]
    errors: np.ndarray  # (output, row), each from a model that did not see the row

    @property
    def losses(self) -> np.ndarray:
        """Each row's normal log loss, less a constant."""
        variances = np.mean(self.errors**2, axis=1, keepdims=True) + 1e-12
        return np.sum(self.errors**2 / variances + np.log(variances), axis=0) / 2


@dataclass(frozen=True)
class Predictors:
    """Candidates, encoded once for many regressions with lines, curves and products."""

    names: Sequence[Lagged]
    features: np.ndarray
    owners: Sequence[Lagged]
    folds: Folds
    run: Run

    @classmethod
    def of(cls, history: History, names: Sequence[Lagged], run: Run) -> Self:
        n_rows = len(history.rows)
        blocks = [_encoded(history.columns([name]), n_rows) for name in names]
        owners = [name for name, block in zip(names, blocks, strict=True) for _ in block]
        folds = Folds.of(Sample((), (), (), n_rows, serial=True), _N_FOLDS, run.generator("folds"))
        return cls(names, np.concatenate(blocks), owners, folds, run)

    def fit(self, variable: Variable, offered: Collection[Lagged]) -> Fit:
        return self._regress(_encoded(variable, self.folds.n_rows), offered)

    def relevant(self, variable: Variable, offered: Collection[Lagged]) -> frozenset[Lagged]:
        location = self.fit(variable, offered)
        sizes = np.abs(location.errors)
        return location.used | self._regress(sizes - sizes.mean(axis=1)[:, None], offered).used

    def _regress(self, outputs: np.ndarray, offered: Collection[Lagged]) -> Fit:
        places = [place for place, owner in enumerate(self.owners) if owner in offered]
        if not len(outputs) or not places:
            return Fit(frozenset(), outputs)
        features, targets = self.features[places], Targets.join(list(map(Targets.exact, outputs)))
        allowed = np.ones((len(outputs), len(features)), dtype=bool)
        start = fit_start(features, targets, allowed, self.folds, self.run)
        errors = outputs.copy()
        for fold, rows in enumerate(self.folds.held_out):
            errors[:, rows] -= start.locate(fold, features[:, rows])
        owners = [{self.owners[places[it.feature]] for it in term} for term in start.terms]
        return Fit(_needed(evaluate(start.terms, features), owners, outputs), errors)


def _needed(
    design: np.ndarray, owners: list[set[Lagged]], outputs: np.ndarray
) -> frozenset[Lagged]:
    """Drop, weakest first, the columns whose terms explain no more than chance would.

    A model that keeps every line can predict best by luck, and would leave nothing pruned.
    """
    gram, moments = design @ design.T, design @ outputs.T
    gram[np.diag_indices_from(gram)] *= 1 + 1e-9
    squares, n_rows = np.sum(outputs**2, axis=1), design.shape[1]
    kept: set[Lagged] = set().union(*owners)
    while kept:
        terms = [place for place, used in enumerate(owners) if used <= kept]
        inverse = np.linalg.inv(gram[np.ix_(terms, terms)])
        weights = inverse @ moments[terms]
        noise = np.maximum(squares - np.sum(weights * moments[terms], axis=0), 1e-12) / n_rows
        pvalues = {}
        for name in sorted(kept):
            own = [place for place, term in enumerate(terms) if name in owners[term]]
            lost = np.sum(
                weights[own] * np.linalg.solve(inverse[np.ix_(own, own)], weights[own]), 0
            )
            pvalues[name] = chdtrc(len(own), np.max(lost / noise)) if own else 1.0
        weakest = max(pvalues, key=pvalues.__getitem__)
        if pvalues[weakest] < _CHANCE:
            break
        kept.remove(weakest)
    return frozenset(kept)


def _encoded(variable: Variable, n_rows: int) -> np.ndarray:
    return condition_features([column for column in variable if column.n_levels > 1], n_rows)
