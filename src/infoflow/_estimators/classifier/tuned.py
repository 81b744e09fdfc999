"""One trial of the default schedule."""

import numpy as np

from infoflow._estimators.classifier.bounds import Odds, Trial, evaluate_bounds
from infoflow._estimators.classifier.contrast import Contrast
from infoflow._estimators.classifier.correction import correct
from infoflow._estimators.classifier.options import Options
from infoflow._estimators.classifier.pairs import LogRatio, Pairs, score_rows
from infoflow._estimators.classifier.start import Start
from infoflow._runtime import Run

_MOST_FITTED_ROWS = 200_000
_MOST_VALIDATION_ROWS, _MOST_VALIDATION_DONORS = 5000, 3
_MOST_TEST_PAIRS = 800_000
# Fewer rows than this never favour a network.
_FEWEST_ROWS_FOR_NETWORK = 80


def tuned_trial(
    contrast: Contrast, training: np.ndarray, test: np.ndarray, k: int, options: Options, run: Run
) -> Trial:
    odds, trace = Odds(options.tau, options.product_ratio), []

    def record(epoch: float, joint: np.ndarray, product: np.ndarray) -> None:
        trace.append((epoch, evaluate_bounds(odds.clip(joint), odds.clip(product))))

    fitting, validation = _pair_training_rows(contrast, training, k, run.part("pairs", 0, 0.1))
    start = Start.fit(contrast, fitting, validation)
    record(0.0, *validation.score(contrast, start))
    learned: LogRatio = start
    if len(fitting.rows) >= _FEWEST_ROWS_FOR_NETWORK:
        learning = run.part("network", 0.1, 0.9)
        learned = correct(start, contrast, fitting, validation, options, record, learning)

    pairs = Pairs.within(contrast, test, k, _MOST_TEST_PAIRS // k, run.part("test", 0.9, 1))
    joint = odds.clip(score_rows(contrast, learned, test, test))
    product = odds.clip(pairs.score_product(contrast, learned))
    model = "network" if learned is not start else "gaussian" if start.rank else "constant"
    n_weights = start.rank * (contrast.swapped.shape[1] + contrast.kept.shape[1] - start.rank)
    shortfall = n_weights / (2 * len(fitting.rows))
    bounds = evaluate_bounds(joint, product)
    return Trial(test, joint, bounds, product.size, odds.ceiling, trace, model, shortfall)


def _pair_training_rows(
    contrast: Contrast, rows: np.ndarray, k: int, run: Run
) -> tuple[Pairs, Pairs]:
    n_checked = min(len(rows) // 5, _MOST_VALIDATION_ROWS)
    checked, fitted = rows[:n_checked], rows[n_checked:][:_MOST_FITTED_ROWS]
    # A pool of the size that fitted rows draw on keeps neighbours as far off as theirs.
    validation = Pairs.between(contrast, checked, fitted[::2], k, run.child("validation"))
    fitting = Pairs.within(contrast, fitted, k, len(fitted) + 1, run)
    return fitting, validation.at_most(n_checked, _MOST_VALIDATION_DONORS)
