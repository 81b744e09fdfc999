"""The closed-form start of a model: for each fold and target, a regression with normal noise."""

from dataclasses import dataclass

import numpy as np

from infoflow._models.censored import fit_censored
from infoflow._models.folds import MOST_FITTED_ROWS, Folds
from infoflow._models.selection import Selector
from infoflow._models.targets import Targets
from infoflow._models.terms import Factor, Term, TermSearch, evaluate
from infoflow._runtime import Run

CHUNK_ROWS = 4096
_SEARCH_ROWS = 10_000
_SEARCH_ROUNDS = 4
_SEARCH_PRODUCTS = 2e10
_MOST_CURVED_TERMS = 1500
_GRAM_PRODUCTS = 2e11
_CENSORED_ROWS = 50_000


@dataclass(frozen=True)
class Start:
    terms: list[Term]
    coefficients: np.ndarray  # (fold, target, term)
    scales: np.ndarray  # (fold, target, 1)
    # The mean log likelihood that estimating the coefficients is expected to cost.
    shortfall: float

    def locate(self, fold: int, features: np.ndarray) -> np.ndarray:
        used = np.flatnonzero(self.coefficients[fold].any(axis=0))
        terms, weights = [self.terms[index] for index in used], self.coefficients[fold][:, used]
        chunks = np.array_split(features, 1 + features.shape[1] // CHUNK_ROWS, axis=1)
        return np.concatenate([weights @ evaluate(terms, chunk) for chunk in chunks], axis=1)

    def residuals(self, fold: int, features: np.ndarray, targets: Targets) -> Targets:
        return targets.standardised(self.locate(fold, features), self.scales[fold])

    @property
    def curves(self) -> tuple[Term, ...]:
        """The terms that are neither the constant nor a line."""
        return tuple(t for t in self.terms if len(t) > 1 or any(f.shape != "line" for f in t))

    @property
    def is_curved(self) -> bool:
        return bool(self.curves)


def fit_start(
    features: np.ndarray, targets: Targets, allowed: np.ndarray, folds: Folds, run: Run
) -> Start:
    """`allowed[t, f]` says whether target t may use feature f."""
    terms = _gather_terms(features, targets.value, allowed, folds, run)
    folds = folds.at_most(min(MOST_FITTED_ROWS, max(20_000, int(_GRAM_PRODUCTS / len(terms) ** 2))))
    sums = [_Sums.of(terms, features, targets.value, rows) for rows in folds.held_out]
    total = _Sums(*(np.sum(parts, axis=0) for parts in zip(*map(_Sums.parts, sums), strict=True)))
    training = [total.less(own) for own in sums]
    selector = Selector(terms, len(features))

    coefficients = np.zeros((len(folds), len(targets), len(terms)))
    scales = np.empty((len(folds), len(targets), 1))
    for target in range(len(targets)):
        run.report(target / len(targets))
        coefficients[:, target], scales[:, target, 0] = _best_regression(
            selector, training, sums, target, allowed[target]
        )
    for target in np.flatnonzero(targets.censored()).tolist():
        _refit_censored(terms, features, targets, target, folds, coefficients, scales)

    n_fitted = folds.n_rows * (1 - 1 / len(folds))
    n_terms = np.count_nonzero(coefficients, axis=2).mean(axis=0)
    shortfall = -np.log1p(-np.minimum((n_terms + 1) / n_fitted, 0.9)).sum() / 2
    used = np.flatnonzero(coefficients.any(axis=(0, 1)))
    return Start([terms[i] for i in used], coefficients[..., used], scales, float(shortfall))


@dataclass(frozen=True)
class _Sums:
    gram: np.ndarray
    moments: np.ndarray
    squares: np.ndarray

    @classmethod
    def of(
        cls, terms: list[Term], features: np.ndarray, values: np.ndarray, rows: np.ndarray
    ) -> "_Sums":
        gram, moments = np.zeros((len(terms), len(terms))), np.zeros((len(values), len(terms)))
        for chunk in np.array_split(rows, 1 + len(rows) // CHUNK_ROWS):
            design = evaluate(terms, features[:, chunk])
            gram += design @ design.T
            moments += values[:, chunk] @ design.T
        return cls(gram, moments, np.square(values[:, rows]).sum(axis=1))

    def parts(self) -> tuple[np.ndarray, ...]:
        return self.gram, self.moments, self.squares

    def less(self, other: "_Sums") -> "_Sums":
        return _Sums(*(a - b for a, b in zip(self.parts(), other.parts(), strict=True)))

    def select(
        self, selector: Selector, target: int, allowed: np.ndarray, dense: bool
    ) -> tuple[np.ndarray, float]:
        """Coefficients for all terms, and the standard deviation expected on new rows."""
        chosen, weights, left = selector.select(
            self.gram, self.moments[target], self.squares[target], allowed, dense
        )
        coefficients = np.zeros(len(self.gram))
        coefficients[chosen] = weights
        n_rows, freedom = self.gram[0, 0], max(self.gram[0, 0] - len(chosen), 1)
        return coefficients, float(np.sqrt(left * n_rows) / freedom)

    def error(self, target: int, coefficients: np.ndarray) -> float:
        used = np.flatnonzero(coefficients)
        weights = coefficients[used]
        fitted = weights @ self.gram[np.ix_(used, used)] @ weights
        return float(self.squares[target] - 2 * weights @ self.moments[target, used] + fitted)


def _gather_terms(
    features: np.ndarray, values: np.ndarray, allowed: np.ndarray, folds: Folds, run: Run
) -> list[Term]:
    """Every line, and the curves and products worth offering. Each fold then selects for itself."""
    terms: list[Term] = [(), *((Factor(index),) for index in range(len(features)))]
    if not allowed.any():
        return terms
    affordable = int(_SEARCH_PRODUCTS / (len(values) * len(features) ** 2))
    rows = folds.at_most(min(_SEARCH_ROWS, max(2000, affordable))).rows()
    features, values = features[:, rows], values[:, rows]
    search, design = TermSearch(features), evaluate(terms, features)
    gram = design @ design.T
    searching = np.flatnonzero(allowed.any(axis=1)).tolist()
    for _ in range(_SEARCH_ROUNDS):
        sums = _Sums(gram, values @ design.T, np.square(values).sum(axis=1))
        selector, known, fresh = Selector(terms, len(features)), set(terms), []
        for target in list(searching):
            run.report(0)
            coefficients, _ = sums.select(selector, target, allowed[target], dense=False)
            used = np.flatnonzero(coefficients)
            residual = values[target] - coefficients[used] @ design[used]
            wanted = search.wanted_by(residual / (residual.std() + 1e-7), allowed[target])
            if known.issuperset(wanted):
                searching.remove(target)
            fresh += [(place, term) for place, term in enumerate(wanted) if term not in known]
        # Where room runs out, every target's first wishes come before any one's last.
        added = list(dict.fromkeys(term for _, term in sorted(fresh)))
        added = added[: _MOST_CURVED_TERMS + len(features) + 1 - len(terms)]
        if not added:
            break
        extra = evaluate(added, features)
        cross = extra @ design.T
        gram = np.block([[gram, cross.T], [cross, extra @ extra.T]])
        terms, design = terms + added, np.concatenate([design, extra])
    return terms


def _best_regression(
    selector: Selector,
    training: list[_Sums],
    held_out: list[_Sums],
    target: int,
    allowed: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """No term, a sparse choice, or every line and a choice of curves: the least held-out error."""
    candidates = []
    for usable, dense in ((np.zeros_like(allowed), False), (allowed, False), (allowed, True)):
        fits = [sums.select(selector, target, usable, dense) for sums in training]
        error = sum(own.error(target, fit[0]) for own, fit in zip(held_out, fits, strict=True))
        candidates.append((error, fits))
    _, fits = min(candidates, key=lambda candidate: candidate[0])
    return np.array([fit[0] for fit in fits]), np.array([fit[1] for fit in fits])


def _refit_censored(
    terms: list[Term],
    features: np.ndarray,
    targets: Targets,
    target: int,
    folds: Folds,
    coefficients: np.ndarray,
    scales: np.ndarray,
) -> None:
    """Least squares on a point of each cell chose the terms; the cells set the weights."""
    folds = folds.at_most(_CENSORED_ROWS)
    for fold in range(len(folds)):
        rows = folds.training(fold)
        used = np.union1d([0], np.flatnonzero(coefficients[fold, target]))
        coefficients[fold, target, used], scales[fold, target] = fit_censored(
            evaluate([terms[index] for index in used], features[:, rows]),
            targets.low[target, rows],
            targets.high[target, rows],
            coefficients[fold, target, used],
            max(float(scales[fold, target, 0]), 0.3),
        )
