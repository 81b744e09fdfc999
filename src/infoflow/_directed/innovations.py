"""A short cut for links with many rows and conditions: compare what is new at each end.

The full test and density model search long for how the conditions act, and do so for each side.
Here one regression takes the conditions' effect on location and spread out of both ends.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtr

from infoflow._estimators.protocol import standard_error
from infoflow._independence import decide_sample
from infoflow._inputs import Column, Sample
from infoflow._inputs.scaling import is_wild, normal_scores, standardise
from infoflow._models.encoding import condition_features
from infoflow._models.folds import Folds
from infoflow._models.start import fit_start
from infoflow._models.targets import Targets
from infoflow._models.terms import Factor, Term, evaluate
from infoflow._runtime import Run

_MOST_CELLS_IN_FULL = 50_000
# The regression is fitted to the rows that it serves, which must be far more than its terms.
_ROWS_PER_CONDITION = 50
_SEARCH_ROWS = 4000
_MOST_IN_ONE_VALUE = 0.1
_NOTHING_LEFT = 1e-4
_SPREAD_ROUNDS = 4
_STRETCH = 20
_GATES_SHARE = 0.2  # of the level


def is_heavy(sample: Sample) -> bool:
    """Whether the short cut is both needed and sound. Categories and atoms have no residual."""
    n_rows, width = sample.n_rows, sum(it.n_levels if it.nominal else 1 for it in sample.z)
    return _MOST_CELLS_IN_FULL / n_rows < width <= n_rows / _ROWS_PER_CONDITION and all(
        not it.nominal and it.counts.max() < _MOST_IN_ONE_VALUE * n_rows
        for it in sample.x + sample.y
    )


@dataclass(frozen=True)
class Innovations:
    sample: Sample  # the standardised residuals of x and y, with no conditions
    clues: np.ndarray  # what y's residual may be predicted from, one row each
    gate_pvalue: float

    @classmethod
    def of(cls, sample: Sample, run: Run) -> Self | None:
        """None where the conditions settle an end exactly, which the full path explains."""
        features = condition_features([it for it in sample.z if it.n_levels > 1], sample.n_rows)
        ends = sample.x + sample.y
        values = np.array([normal_scores(c) if is_wild(c) else standardise(c.values) for c in ends])
        expected = _projector(values, features, run.child("location"))(values)
        left = values - expected
        if left.std(axis=1).min() < _NOTHING_LEFT:
            return None
        spreads = _spreads(left, np.vstack([features, expected]), run.child("spread"))
        new = tuple(Column(it.name, row) for it, row in zip(ends, left / spreads, strict=True))
        clues = [left[:-1] / spreads[:-1], left[:-1] / spreads[-1], values[:-1], expected[-1:]]
        gate, pvalue = _strongest_gate(clues[0], normal_scores(new[-1]), features)
        clues += [gate[None]] * (pvalue < 0.05)
        return cls(replace(sample, x=new[:-1], y=new[-1:], z=()), np.vstack(clues), pvalue)

    def pvalue(self, run: Run) -> float:
        plain = decide_sample(self.sample, None, None, run).pvalue
        return min(plain / (1 - _GATES_SHARE), self.gate_pvalue / _GATES_SHARE, 1.0)

    def information(self, run: Run) -> tuple[float, float]:
        """The held-out gain in normal likelihood that the source brings, and its standard error."""
        target = normal_scores(self.sample.y[0])
        folds = Folds.of(self.sample, 5, run.generator("folds"))
        errors = target - self._predict(target, folds, run)
        gains = _gains(target, errors, np.ones(len(errors)))
        sizes = _log_sizes(errors[None])[0]
        wider = _gains(target, errors, np.exp(self._predict(sizes - sizes.mean(), folds, run)))
        if np.mean(wider - gains) > 2 * standard_error(wider - gains, serial=True):
            gains = wider
        return float(gains.mean()), max(standard_error(gains, serial=True), 1 / len(gains))

    def _predict(self, target: np.ndarray, folds: Folds, run: Run) -> np.ndarray:
        allowed = np.ones((1, len(self.clues)), dtype=bool)
        start = fit_start(self.clues, Targets.exact(target), allowed, folds, run)
        predicted = np.empty(len(target))
        for fold, rows in enumerate(folds.held_out):
            predicted[rows] = start.locate(fold, self.clues[:, rows])[0]
        return predicted


def _gains(target: np.ndarray, errors: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """Each row's log likelihood with noise in proportion to `spreads`, over a standard normal's."""
    variances = spreads**2 * np.mean((errors / spreads) ** 2)
    return (target**2 - errors**2 / variances - np.log(variances)) / 2


def _spreads(left: np.ndarray, features: np.ndarray, run: Run) -> np.ndarray:
    """The floor under the logarithm flattens each fit, so later rounds fit what is still left."""
    project, fitted = _projector(_log_sizes(left), features, run), np.zeros_like(left)
    for _ in range(_SPREAD_ROUNDS):
        fitted += project(_log_sizes(left / np.exp(fitted)))
        fitted -= fitted.mean(axis=1, keepdims=True)
        fitted = np.clip(fitted, *np.quantile(fitted, [0.001, 0.999], axis=1, keepdims=True))
    return np.exp(fitted)


def _log_sizes(residuals: np.ndarray) -> np.ndarray:
    sizes = np.abs(residuals)
    return np.log(sizes + 0.3 * sizes.mean(axis=1, keepdims=True))


def _projector(
    values: np.ndarray, features: np.ndarray, run: Run
) -> Callable[[np.ndarray], np.ndarray]:
    """Least squares on every line, and on each curve and product that any of `values` asks for."""
    lines: list[Term] = [(), *((Factor(place),) for place in range(len(features)))]
    design = evaluate([*lines, *_curved_terms(values, features, run)], features)
    inverse = np.linalg.pinv(design @ design.T, rcond=1e-12, hermitian=True)
    return lambda outputs: outputs @ design.T @ inverse @ design


def _strongest_gate(x: np.ndarray, y: np.ndarray, features: np.ndarray) -> tuple[np.ndarray, float]:
    """The product of a column of x and a condition that y follows most, and its p-value.

    A source whose effect changes sign with a condition leaves no trace in the residuals alone.
    """
    gates, starts = np.tanh(features), np.arange(0, len(y), _STRETCH)
    scores = []
    for row in x:
        products = gates * (row * y)
        by_stretch = np.add.reduceat(products, starts, axis=1)
        variances = np.maximum(np.sum(products**2, axis=1), np.sum(by_stretch**2, axis=1))
        scores.append(np.abs(products.sum(axis=1)) / np.sqrt(variances + 1e-300))
    column, gate = np.unravel_index(np.argmax(scores), np.shape(scores))
    return x[column] * gates[gate], float(2 * np.size(scores) * ndtr(-np.max(scores)))


def _curved_terms(values: np.ndarray, features: np.ndarray, run: Run) -> tuple[Term, ...]:
    n_rows = values.shape[1]  # a longer series shows a fainter misfit, so the search grows with it
    rows = run.generator("rows").permutation(n_rows)[: max(_SEARCH_ROWS, n_rows // 5)]
    targets = Targets.join([Targets.exact(row[rows] - row[rows].mean()) for row in values])
    allowed = np.ones((len(values), len(features)), dtype=bool)
    folds = Folds.shuffled(len(rows), 2, run.generator("folds"))
    return fit_start(features[:, rows], targets, allowed, folds, run).curves
