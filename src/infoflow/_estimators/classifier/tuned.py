"""One trial of the default schedule."""

import numpy as np

from infoflow._estimators.classifier.bounds import Odds, Trial, evaluate_bounds
from infoflow._estimators.classifier.contrast import Contrast
from infoflow._estimators.classifier.correction import correct
from infoflow._estimators.classifier.options import Options
from infoflow._estimators.classifier.pairs import LogRatio, Pairs, score_rows
from infoflow._estimators.classifier.start import Start, chance_correlation
from infoflow._runtime import Run

_MOST_VALIDATION_ROWS, _MOST_VALIDATION_DONORS = 5000, 3
# Fewer rows than this never favour a network.
_FEWEST_ROWS_FOR_NETWORK = 80


def tuned_trial(
    contrast: Contrast, options: Options, split: tuple[Pairs, Pairs, np.ndarray], run: Run
) -> Trial:
    """`split` holds the training half's pairs, the test half's pairs, and every test row."""
    training, pairs, test = split
    odds, trace = Odds(options.tau, options.product_ratio), []

    def record(epoch: float, joint: np.ndarray, product: np.ndarray) -> None:
        trace.append((epoch, evaluate_bounds(odds.clip(joint), odds.clip(product))))

    n_checked = min(len(training.rows) // 5, _MOST_VALIDATION_ROWS)
    validation = training.take(slice(n_checked), _MOST_VALIDATION_DONORS)
    fitting = training.take(slice(n_checked, None))
    start = Start.fit(contrast, training)
    record(0.0, *validation.score(contrast, start))
    learned: LogRatio = start
    if len(fitting.rows) >= _FEWEST_ROWS_FOR_NETWORK:
        learning = run.part("network", 0, 0.9)
        learned = correct(start, contrast, fitting, validation, options, record, learning)

    unclipped = score_rows(contrast, learned, test, test)
    joint = odds.clip(unclipped)
    product = odds.clip(pairs.score_product(contrast, learned))
    model = "network" if learned is not start else "gaussian" if start.rank else "constant"
    clipped_off = float(np.maximum(unclipped - joint, 0).mean())
    shortfall = clipped_off + _expected_loss(start, contrast, len(training.rows))
    bounds = evaluate_bounds(joint, product)
    return Trial(test, joint, bounds, product.size, odds.ceiling, trace, model, shortfall)


def _expected_loss(start: Start, contrast: Contrast, n_rows: int) -> float:
    """Each fitted weight costs 1/2n. A start with none may have missed what chance could hide."""
    if not start.rank:
        return min(chance_correlation(contrast, n_rows), 1) ** 2 / 2
    return start.rank * (len(start.to_a) - start.rank) / (2 * n_rows)
