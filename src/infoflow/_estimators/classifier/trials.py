"""The loop of algorithm 1: split the rows, and run each trial as a task of its own."""

from functools import partial

import numpy as np

from infoflow._estimators.classifier.bounds import Trial
from infoflow._estimators.classifier.contrast import Contrast
from infoflow._estimators.classifier.options import Options
from infoflow._inputs import Sample
from infoflow._models.folds import Folds
from infoflow._runtime import Run, single_threaded_torch

Split = tuple[np.ndarray, np.ndarray]
_RESIDUAL_FOLDS = 5


def draw_folds(sample: Sample, n_folds: int, rng: np.random.Generator) -> Folds:
    """Every division into rows to learn from and rows to score is made here."""
    return Folds.shuffled(sample.n_rows, n_folds, rng)


def prepare(sample: Sample, options: Options, run: Run) -> Contrast:
    if options.schedule == "published":
        return Contrast.of_values(sample)
    folds = draw_folds(sample, _RESIDUAL_FOLDS, run.generator("residual folds"))
    return Contrast.of_residuals(sample, folds, run)


def default_k(n_rows: int) -> int:
    return int(np.clip(round(n_rows**0.5 / 16), 2, 16))


def run_trials(
    sample: Sample, contrast: Contrast, k: int, options: Options, label: str, run: Run
) -> list[Trial]:
    """The splits depend on the seed alone, so two calls with one `run` share them."""
    # By default the halves trade places in the next trial, so that every row is scored.
    n_uses = 1 if options.schedule == "published" else 2
    splits = []
    for trial in range(options.n_trials):
        draw, fold = divmod(trial, n_uses)
        if fold == 0:
            halves = draw_folds(sample, 2, run.generator("halves", draw))
        splits.append((halves.training(fold), halves.held_out[fold]))
    return run.map(partial(_run_trial, contrast, k, options), splits, label)


def _run_trial(contrast: Contrast, k: int, options: Options, split: Split, run: Run) -> Trial:
    from infoflow._estimators.classifier.published import published_trial
    from infoflow._estimators.classifier.tuned import tuned_trial

    trial = published_trial if options.schedule == "published" else tuned_trial
    with single_threaded_torch():
        return trial(contrast, *split, k, options, run)
