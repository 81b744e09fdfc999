"""Folds, the fitting of any learner across them, and the choice among learners."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from infoflow._inputs import Sample
from infoflow._models.variables import Features
from infoflow._runtime import Run, stream

# More rows than this improve a fit too little to pay for. All rows are still scored.
_MOST_TRAINING_ROWS = 50_000
# A stretch of a series should be long beside its memory, and folds should each see all its parts.
_SHORTEST_STRETCH, _MOST_STRETCHES = 200, 10
_CHUNK_ROWS = 50_000


class Model(Protocol):
    def log_prob(self, features: Features, response: Any) -> np.ndarray:
        """For each row, in the response's own units."""

    def location_scale(self, features: Features) -> tuple[np.ndarray, np.ndarray]:
        """Each shaped (column, row)."""


Fitted = TypeVar("Fitted", bound=Model, covariant=True)


class Learner(Protocol[Fitted]):
    def fit(self, features: Features, response: Any, rng: np.random.Generator) -> Fitted: ...


class Fold(NamedTuple):
    number: int
    training: np.ndarray
    held_out: np.ndarray


def make_folds(
    n_rows: int,
    n_folds: int,
    rng: np.random.Generator,
    *,
    together: np.ndarray | None = None,
    apart: np.ndarray | None = None,
) -> list[Fold]:
    """Rows with one label in `together` share a fold. Those with one in `apart` are spread out.

    Both sets of rows come in the order of `together`, or else in their own order.
    """
    if together is None:
        shuffled = rng.permutation(n_rows)
        dealt = shuffled if apart is None else shuffled[np.argsort(apart[shuffled], kind="stable")]
        numbers, order = np.argsort(dealt) % n_folds, np.arange(n_rows)
    else:
        numbers = (rng.permutation(together.max() + 1) % n_folds)[together]
        order = np.argsort(together, kind="stable")
    # Each fixed effect needs rows of its own.
    most = _MOST_TRAINING_ROWS + (0 if apart is None else 20 * int(apart.max()))
    folds = []
    for number in range(n_folds):
        training = order[numbers[order] != number]
        if len(training) > most:
            training = training[np.sort(rng.choice(len(training), most, replace=False))]
        folds.append(Fold(number, training, order[numbers[order] == number]))
    return folds


def folds_for(
    sample: Sample, n_folds: int, rng: np.random.Generator, apart: np.ndarray | None = None
) -> list[Fold]:
    """Groups are held out whole, and a series in stretches, or neighbours would give rows away."""
    together, n_rows = None, sample.n_rows
    if sample.groups is not None:
        together = np.unique(sample.groups, return_inverse=True)[1]
        n_folds = min(n_folds, int(together.max()) + 1)
    elif sample.serial:
        per_fold = int(np.clip(n_rows // (n_folds * _SHORTEST_STRETCH), 1, _MOST_STRETCHES))
        together = np.arange(n_rows) * (n_folds * per_fold) // n_rows
    return make_folds(n_rows, n_folds, rng, together=together, apart=apart)


@dataclass(frozen=True)
class Problem(Generic[Fitted]):
    learner: Learner[Fitted]
    features: Features
    response: Any


@dataclass(frozen=True)
class CrossFit(Generic[Fitted]):
    """For each fold, a model that never saw its rows, and their log probabilities under it."""

    folds: list[Fold]
    models: list[Fitted]
    scores: list[np.ndarray]
    training_scores: list[float]

    def __add__(self, other: Self) -> Self:
        return type(self)(
            *(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        )

    @property
    def rows(self) -> np.ndarray:
        return np.concatenate([fold.held_out for fold in self.folds])

    @property
    def held_out(self) -> np.ndarray:
        """In the order of `rows`."""
        return np.concatenate(self.scores)

    @property
    def excess_risk(self) -> float:
        """The log likelihood that learning from finitely many rows costs, once all folds are in.

        A fit scores as far above its ideal on its own rows as below on others (Akaike 1973).
        """
        return (float(np.mean(self.training_scores)) - float(self.held_out.mean())) / 2

    def location_scale(self, features: Features) -> tuple[np.ndarray, np.ndarray]:
        """For every row, from the model that did not see it."""
        parts = [
            model.location_scale(features.take(fold.held_out))
            for model, fold in zip(self.models, self.folds, strict=True)
        ]
        places = np.argsort(self.rows)
        location, scale = (
            np.hstack(part).take(places, axis=1) for part in zip(*parts, strict=True)
        )
        return location, scale


def cross_fit(
    problems: Sequence[Problem[Fitted]], folds: Sequence[Fold], run: Run, label: str
) -> list[CrossFit[Fitted]]:
    """Every problem gets the same random numbers in a fold, which steadies their differences."""
    jobs = [(place, fold) for place in range(len(problems)) for fold in folds]
    fits = iter(run.map(partial(_fit_fold, problems, run.path), jobs, label))
    results = []
    for _ in problems:
        models, scores, training_scores = zip(*(next(fits) for _ in folds), strict=True)
        results.append(CrossFit(list(folds), list(models), list(scores), list(training_scores)))
    return results


def _fit_fold(
    problems: Sequence[Problem[Fitted]],
    path: tuple[int | str, ...],
    job: tuple[int, Fold],
    run: Run,
) -> tuple[Fitted, np.ndarray, float]:
    problem, fold = problems[job[0]], job[1]
    training = problem.features.take(fold.training), problem.response.take(fold.training)
    model = problem.learner.fit(*training, stream(run.seed, *path, "fold", fold.number))
    chunks = np.array_split(fold.held_out, 1 + len(fold.held_out) // _CHUNK_ROWS)
    scores = [
        model.log_prob(problem.features.take(rows), problem.response.take(rows)) for rows in chunks
    ]
    return model, np.concatenate(scores), float(model.log_prob(*training).mean())


def choose(scores: Sequence[np.ndarray]) -> int:
    """The first candidate whose held-out scores are within a standard error of the best one's.

    This is the one-standard-error rule (Breiman et al. 1984), so give the simplest first.
    """
    best = max(scores, key=np.mean)
    return next(
        place
        for place, own in enumerate(scores)
        if np.mean(best - own) <= np.std(best - own) / math.sqrt(len(own))
    )
