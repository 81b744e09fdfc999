"""The fitting of any learner across folds, and the choice among learners."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np

from infoflow._inputs import Design
from infoflow._inputs.design import Fold
from infoflow._models.variables import Features
from infoflow._runtime import Run, stream

_CHUNK_ROWS = 50_000


class Model(Protocol):
    def log_prob(self, features: Features, response: Any) -> np.ndarray:
        """For each row, in the response's own units."""


Fitted = TypeVar("Fitted", bound=Model, covariant=True)


class Learner(Protocol[Fitted]):
    def fit(self, features: Features, response: Any, rng: np.random.Generator) -> Fitted: ...


@dataclass(frozen=True)
class Problem(Generic[Fitted]):
    learner: Learner[Fitted]
    features: Features
    response: Any


@dataclass(frozen=True)
class CrossFit(Generic[Fitted]):
    """For each fold, a model that never saw its rows, and their log probabilities under it."""

    design: Design
    folds: list[Fold]
    models: list[Fitted]
    scores: list[np.ndarray]
    training_scores: list[float]

    def __add__(self, other: Self) -> Self:
        lists = ("folds", "models", "scores", "training_scores")
        return replace(self, **{name: getattr(self, name) + getattr(other, name) for name in lists})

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
        held_out = self.design.take(self.rows).mean(self.held_out)
        return float(np.mean(self.training_scores) - held_out) / 2


def cross_fit(
    problems: Sequence[Problem[Fitted]], folds: Sequence[Fold], run: Run, label: str
) -> list[CrossFit[Fitted]]:
    """Every problem gets the same random numbers in a fold, which steadies their differences."""
    jobs = [(place, fold) for place in range(len(problems)) for fold in folds]
    fits = iter(run.map(partial(_fit_fold, problems, run.path), jobs, label))
    results = []
    for problem in problems:
        models, scores, training_scores = zip(*(next(fits) for _ in folds), strict=True)
        design = problem.features.design
        results.append(CrossFit(design, [*folds], [*models], [*scores], [*training_scores]))
    return results


def _fit_fold(
    problems: Sequence[Problem[Fitted]],
    path: tuple[int | str, ...],
    job: tuple[int, Fold],
    run: Run,
) -> tuple[Fitted, np.ndarray, float]:
    problem, fold = problems[job[0]], job[1]
    design = problem.features.design.of_resample(fold.training)
    features = replace(problem.features.take(fold.training), design=design)
    training = features, problem.response.take(fold.training)
    model = problem.learner.fit(*training, stream(run.seed, *path, "fold", fold.number))
    chunks = np.array_split(fold.held_out, 1 + len(fold.held_out) // _CHUNK_ROWS)
    scores = [
        model.log_prob(problem.features.take(rows), problem.response.take(rows)) for rows in chunks
    ]
    return model, np.concatenate(scores), float(model.log_prob(*training).mean())


def choose(scores: Sequence[np.ndarray], design: Design | None = None) -> int:
    """The first candidate whose held-out scores are within a standard error of the best one's.

    This is the one-standard-error rule (Breiman et al. 1984), so give the simplest first.
    """
    # A choice needs the rows' weights, and only a rough error.
    rows = Design(len(scores[0]), None if design is None else design.weights)
    best = max(scores, key=rows.mean)
    return next(
        place
        for place, own in enumerate(scores)
        if rows.mean(best - own) <= rows.standard_error(best - own)
    )
