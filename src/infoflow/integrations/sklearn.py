"""Feature selection for scikit-learn."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_X_y
from sklearn.utils.validation import check_is_fitted, validate_data

from infoflow._errors import InputError, require_count, require_positive
from infoflow._estimators import Estimator, resolve_estimator
from infoflow._independence import decide_sample
from infoflow._inputs import Column, Sample, Variable, read_sample
from infoflow._measures.mutual_information import estimate_sample
from infoflow._runtime import Run

__all__ = ["ForwardSelector", "information_scores"]

_MOST_INTEGER_CLASSES = 20


def information_scores(
    X: Any,
    y: Any,
    *,
    estimator: str | Estimator = "auto",
    discrete_features: Iterable[int] = (),
    random_state: Any = None,
    n_jobs: int | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Each feature's mutual information with `y` in nats, and its p-value.

    A `score_func` for `SelectKBest`, `SelectFdr` and their like. The arguments are those of
    `ForwardSelector`.
    """
    X, y = check_X_y(X, y, accept_sparse="csc", multi_output=True, ensure_min_samples=2)
    task = partial(_score, resolve_estimator(estimator), _Features.of(X, y, discrete_features))
    found = _start(random_state, n_jobs).map(task, range(X.shape[1]), "Scoring")
    scores, pvalues = np.array(found).T
    return scores, pvalues


class ForwardSelector(SelectorMixin, BaseEstimator):
    """Adds, one at a time, the feature that depends most on `y` given those already chosen.

    Args:
        n_features_to_select: How many to choose. With None, it stops when no other feature is
            significant.
        alpha: The chance, at each step, of adding a feature where none has anything to add.
        estimator: As in `infoflow.independence_test`.
        discrete_features: The positions of the features that are unordered categories. `y` is
            read as classes if it is text, boolean, or integers with at most 20 values.
        random_state: A seed, a Generator or a RandomState.
        n_jobs: Threads; None is one, and -1 is every core.

    Attributes:
        selected_: The positions of the chosen features, in the order chosen.
        scores_: The test statistic of each when it was chosen, in nats.
        pvalues_: Its p-value then, multiplied by the number of candidates.
    """

    def __init__(
        self,
        n_features_to_select: int | None = None,
        *,
        alpha: float = 0.05,
        estimator: str | Estimator = "auto",
        discrete_features: Iterable[int] = (),
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.alpha = alpha
        self.estimator = estimator
        self.discrete_features = discrete_features
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(
            self, X, y, accept_sparse="csc", multi_output=True, ensure_min_samples=2
        )
        most = self._most_features(X.shape[1])
        features = _Features.of(X, y, self.discrete_features)
        run = _start(self.random_state, self.n_jobs)
        chosen: list[int] = []
        scores, pvalues = [], []
        while len(chosen) < most:
            feature, score, pvalue = self._best_next(features, chosen, run.child(len(chosen)))
            if self.n_features_to_select is None and pvalue > self.alpha:
                break
            chosen.append(feature)
            scores.append(score)
            pvalues.append(pvalue)
        self.selected_ = np.array(chosen, dtype=int)
        self.scores_, self.pvalues_ = np.array(scores), np.array(pvalues)
        return self

    def _most_features(self, n_features: int) -> int:
        require_positive("alpha", self.alpha, below=1)
        if self.n_features_to_select is None:
            return n_features
        require_count("n_features_to_select", self.n_features_to_select)
        if self.n_features_to_select > n_features:
            raise InputError(
                f"n_features_to_select is {self.n_features_to_select}, but X has only "
                f"{n_features} feature(s)"
            )
        return self.n_features_to_select

    def _best_next(
        self, features: "_Features", chosen: list[int], run: Run
    ) -> tuple[int, float, float]:
        candidates = [index for index in range(self.n_features_in_) if index not in chosen]
        given = tuple(map(features.column, chosen))
        task = partial(_decide, resolve_estimator(self.estimator), features, given)
        found = run.map(task, candidates, "Testing")
        best = min(range(len(found)), key=lambda place: (found[place][1], -found[place][0]))
        score, pvalue = found[best]
        return candidates[best], score, min(pvalue * len(candidates), 1.0)

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.selected_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


@dataclass(frozen=True)
class _Features:
    """Columns are read one at a time, so a sparse matrix is never dense as a whole."""

    matrix: Any
    nominal: set[int]
    targets: Variable

    @classmethod
    def of(cls, X: Any, y: np.ndarray, discrete_features: Iterable[int]) -> Self:
        nominal = set(discrete_features)
        if unknown := nominal.difference(range(X.shape[1])):
            raise InputError(
                f"discrete_features must list positions among the {X.shape[1]} features, and "
                f"{unknown.pop()!r} is not one"
            )
        targets = (
            replace(column, nominal=True)
            if y.dtype.kind in "iu" and _is_classes(column)
            else column
            for column in read_sample(np.zeros(len(y)), y, None, None, None, "raise").y
        )
        return cls(X, nominal, tuple(targets))

    def column(self, index: int) -> Column:
        values = self.matrix[:, [index]]
        values = values.toarray() if issparse(values) else values
        return Column(f"x[{index}]", values.ravel().astype(float), nominal=index in self.nominal)

    def sample(self, index: int, given: Variable = ()) -> Sample:
        return Sample((self.column(index),), self.targets, given, self.matrix.shape[0])


def _is_classes(column: Column) -> bool:
    return column.n_levels <= _MOST_INTEGER_CLASSES and column.tied_share > 0.9


def _start(random_state: Any, n_jobs: int | None) -> Run:
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31 - 1)
    return Run.start(random_state, 1 if n_jobs is None else n_jobs, "auto", None, False)


def _decide(
    estimator: Estimator | None, features: _Features, given: Variable, index: int, run: Run
) -> tuple[float, float]:
    result = decide_sample(features.sample(index, given), estimator, None, run)
    return result.statistic, result.pvalue


def _score(
    estimator: Estimator | None, features: _Features, index: int, run: Run
) -> tuple[float, float]:
    value = estimate_sample(features.sample(index), estimator, run.child("estimate")).value
    return value, _decide(estimator, features, (), index, run.child("test"))[1]
