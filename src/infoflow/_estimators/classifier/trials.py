"""The loop of algorithm 1: split the rows, and run the trials as tasks."""

from collections.abc import Callable
from functools import partial
from itertools import chain
from typing import TypeVar

import numpy as np

from infoflow._estimators.classifier.bounds import Trial
from infoflow._estimators.classifier.contrast import Contrast
from infoflow._estimators.classifier.hyperparameters import Options
from infoflow._estimators.classifier.pairs import Pairs
from infoflow._inputs import Sample
from infoflow._runtime import Run, single_threaded_torch

Output = TypeVar("Output")

_MOST_K = 16
_TRIALS_IN_A_BATCH = 8


def prepare(sample: Sample, options: Options, run: Run) -> Contrast:
    if options.schedule == "published":
        return Contrast.of_values(sample)
    return Contrast.of_residuals(sample, run)


def default_k(sample: Sample) -> int:
    """More neighbours steady the product batch, but lie farther off in z."""
    return int(np.clip(round(sample.n_rows**0.5 / 16), 2, _MOST_K)) if sample.z else free_k(sample)


def free_k(sample: Sample) -> int:
    """With nothing to be near in, more donors bring no bias."""
    return min(_MOST_K, sample.n_rows // 5)


def run_trials(
    sample: Sample, contrast: Contrast, k: int, options: Options, label: str, run: Run
) -> list[Trial]:
    """The splits depend on the seed alone, so two calls with one `run` share them."""
    schedule = _run_published if options.schedule == "published" else _run_tuned
    return schedule(sample, contrast, k, options, label, run)


def _run_published(
    sample: Sample, contrast: Contrast, k: int, options: Options, label: str, run: Run
) -> list[Trial]:
    from infoflow._estimators.classifier.published import published_trial

    splits = [(second, first) for first, second in _halves(sample, options.n_trials, run)]
    return run.map(partial(_with_torch, published_trial, (contrast, k, options)), splits, label)


def _run_tuned(
    sample: Sample, contrast: Contrast, k: int, options: Options, label: str, run: Run
) -> list[Trial]:
    """Halves trade places in the next trial, so every row is scored and paired only once."""
    from infoflow._estimators.classifier.tuned import Split, tuned_trials

    draws = _halves(sample, (options.n_trials + 1) // 2, run)
    halves = [rows for draw in draws for rows in draw]
    pairing = run.part(label, 0, 0.2).threads_only()
    pairs = pairing.map(partial(Pairs.within, contrast, k), halves, "Pairing")
    splits = [
        Split(pairs[trial ^ 1], pairs[trial], halves[trial]) for trial in range(options.n_trials)
    ]
    # One small network leaves a card idle, whereas on the CPU each trial can have its own core.
    size = 1 if run.device == "cpu" else _TRIALS_IN_A_BATCH
    batches = [splits[first : first + size] for first in range(0, len(splits), size)]
    task = partial(_with_torch, tuned_trials, (contrast, options))
    if run.device == "cpu":
        task = partial(tuned_trials, contrast, options)
    return list(chain.from_iterable(run.part(label, 0.2, 1).map(task, batches, label)))


def _halves(sample: Sample, n_draws: int, run: Run) -> list[list[np.ndarray]]:
    """Each in random order, or for a series in whole stretches, so that neither a row's donors
    nor the rows that stop training are its neighbours in time.
    """
    draws = []
    for draw in range(n_draws):
        rng = run.generator("halves", draw)
        draws.append([fold.held_out for fold in sample.design.folds(2, rng)])
    return draws


def _with_torch(task: Callable[..., Output], shared: tuple, item: object, run: Run) -> Output:
    with single_threaded_torch():
        return task(*shared, item, run)
