"""Monte Carlo means over rows, stratified and with control variates, drawn until they are precise.

Work is counted, not timed, so a seed replays on any machine.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from infoflow._runtime import Run

# Pairs of a standard error in nats and the work that it is worth. A core does about 1e9 a second.
Goals = tuple[tuple[float, float], ...]

_MOST_ROW_STRATA = 8192
_SHARED_STRATA = 2048
_FIRST_DRAWS = 4096
_FEWEST_TO_FIT = 200
_BATCH_DRAWS, _BATCH_VALUES = 2**14, 2**21


class Draws(NamedTuple):
    """A row per draw. Each control has a mean of zero over rows and noise."""

    scores: np.ndarray
    controls: np.ndarray
    work: float
    n_passengers: int = 0  # the last scores, whose precision is not worth more draws


class Means(NamedTuple):
    """An entry per column of scores."""

    means: np.ndarray
    stderrs: np.ndarray
    n_drawn: int
    by_row: np.ndarray | None


Draw = Callable[[np.ndarray, np.random.Generator], Draws]


def stratified_means(
    draw: Draw, order: np.ndarray, width: int, goals: Goals, run: Run, n_draws: int | None = None
) -> Means:
    """Average `draw(rows, generator)` over all rows: `n_draws` times each, or as `goals` ask.

    `order` lists the rows with like ones together, and a draw holds about `width` numbers.
    """
    each_row = n_draws is not None or len(order) <= _MOST_ROW_STRATA
    n_strata = len(order) if each_row else _SHARED_STRATA
    edges = np.arange(n_strata + 1) * len(order) // n_strata
    weights = np.diff(edges) / len(order)
    generator = run.generator()
    batch_size = max(64, min(_BATCH_DRAWS, _BATCH_VALUES // width))

    batches: list[Draws] = []
    done, wanted = 0, n_draws or first_draws(n_strata)
    while done < wanted:
        strata = np.tile(np.arange(n_strata), wanted - done)
        rows = order[generator.integers(edges[strata], edges[strata + 1])]
        for start in range(0, len(rows), batch_size):
            batches.append(draw(rows[start : start + batch_size], generator))
            if done or n_draws:  # before that, the total is unknown
                run.report((done + start / n_strata) / wanted)
        scores = _controlled(batches, n_strata)
        stderrs = _stderrs(scores, weights)
        done = wanted
        if n_draws is None:
            worst = stderrs[: len(stderrs) - batches[0].n_passengers].max()
            wanted = _wanted(worst, done, sum(batch.work for batch in batches), goals)

    means = scores.mean(axis=0)
    by_row = means[np.argsort(order)] if each_row else None
    return Means(weights @ means, stderrs, done * n_strata, by_row)


def first_draws(n_strata: int) -> int:
    """From each stratum, before the precision is known."""
    return max(2, math.ceil(_FIRST_DRAWS / n_strata))


def _controlled(batches: list[Draws], n_strata: int) -> np.ndarray:
    """(draws, strata, scores): the scores, less their regression on the controls."""
    scores, controls = (
        np.concatenate(parts).reshape(-1, n_strata, parts[0].shape[1])
        for parts in ([batch.scores for batch in batches], [batch.controls for batch in batches])
    )
    if len(scores) * n_strata < _FEWEST_TO_FIT:
        return scores
    centred = controls - controls.mean(axis=0 if len(scores) > 1 else 1)
    flat = centred.reshape(-1, controls.shape[-1])
    slopes = np.linalg.lstsq(flat.T @ flat, flat.T @ scores.reshape(len(flat), -1), rcond=1e-9)[0]
    return scores - controls @ slopes


def _stderrs(scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    n_drawn = len(scores) * len(weights)
    if len(scores) > 1:
        variances = weights**2 @ scores.var(axis=0, ddof=1) / len(scores)
    else:  # the spread between strata has to stand in for the spread within them
        variances = scores[0].var(axis=0) / max(n_drawn - 1, 1)
    # An event too rare to have been drawn can still move the mean by about a nat per draw.
    return np.sqrt(variances + 1 / n_drawn**2)


def _wanted(stderr: float, done: int, work: float, goals: Goals) -> int:
    factors = [
        min(1.1 * (stderr / goal) ** 2, worth / work)
        for goal, worth in goals
        if stderr > goal and worth > 1.1 * work
    ]
    return math.ceil(done * max(factors, default=1))
