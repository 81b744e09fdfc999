"""Trials of the default schedule."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from infoflow._estimators.classifier.bounds import Odds, Trace, Trial, evaluate_bounds
from infoflow._estimators.classifier.contrast import Contrast
from infoflow._estimators.classifier.correction import TrialData, correct
from infoflow._estimators.classifier.hyperparameters import Options
from infoflow._estimators.classifier.pairs import LogRatio, Pairs, score_rows
from infoflow._estimators.classifier.start import Start, chance_correlation
from infoflow._runtime import Run

_MOST_VALIDATION_ROWS, _MOST_VALIDATION_DONORS = 5000, 3
# Fewer rows than this never favour a network.
_FEWEST_ROWS_FOR_NETWORK = 80


class Split(NamedTuple):
    training: Pairs
    test_pairs: Pairs
    test_rows: np.ndarray


def tuned_trials(
    contrast: Contrast, options: Options, splits: Sequence[Split], run: Run
) -> list[Trial]:
    odds = Odds(options.tau, options.product_ratio)
    traces: list[Trace] = [[] for _ in splits]
    learners = [
        _begin(contrast, split.training, odds, trace)
        for split, trace in zip(splits, traces, strict=True)
    ]
    learned: list[LogRatio] = [learner.start for learner in learners]
    if all(len(learner.fitting.rows) >= _FEWEST_ROWS_FOR_NETWORK for learner in learners):
        learned = correct(learners, options, run.part("network", 0, 0.9))
    return list(map(partial(_score, odds), learners, learned, splits, traces))


def _begin(contrast: Contrast, training: Pairs, odds: Odds, trace: Trace) -> TrialData:
    def record(epoch: float, joint: np.ndarray, product: np.ndarray) -> None:
        trace.append((epoch, evaluate_bounds(odds.clip(joint), odds.clip(product))))

    n_checked = min(len(training.rows) // 5, _MOST_VALIDATION_ROWS)
    validation = training.take(slice(n_checked), _MOST_VALIDATION_DONORS)
    fitting = training.take(slice(n_checked, None))
    start = Start.fit(contrast, training)
    record(0.0, *validation.score(contrast, start))
    return TrialData(contrast, start, fitting, validation, odds.product_ratio, record)


def _score(odds: Odds, learner: TrialData, learned: LogRatio, split: Split, trace: Trace) -> Trial:
    contrast, start, (training, pairs, test) = learner.contrast, learner.start, split
    unclipped = score_rows(contrast, learned, test, test)
    joint = odds.clip(unclipped)
    product = odds.clip(pairs.score_product(contrast, learned))
    model = "network" if learned is not start else "gaussian" if start.rank else "constant"
    clipped_off = float(np.maximum(unclipped - joint, 0).mean())
    excess_risk = clipped_off + _expected_loss(start, contrast, len(training.rows))
    bounds = evaluate_bounds(joint, product)
    return Trial(test, joint, bounds, product.size, odds.ceiling, trace, model, excess_risk)


def _expected_loss(start: Start, contrast: Contrast, n_rows: int) -> float:
    """Each fitted weight costs 1/2n. A start with none may have missed what chance could hide."""
    if not start.rank:
        return min(chance_correlation(contrast, n_rows), 1) ** 2 / 2
    return start.rank * (len(start.to_a) - start.rank) / (2 * n_rows)
