"""Forward selection: each step adds the column that tells most beyond those already chosen."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from infoflow._core import Sources
from infoflow._runtime import Run
from infoflow._runtime.checkpoint import Checkpoint, Key
from infoflow._screening.associations import Association, Associations, is_measurable

# A step gives up when this many of the most promising columns have failed their tests.
_MOST_TRIED = 4
# Only families with some evidence count towards a column's promise.
_LOG_PROMISING = math.log(0.05)


def select_forward(
    associations: Associations, most: int, alpha: float | None, store: Checkpoint
) -> dict[str, tuple[Association, float]]:
    """In the order chosen, each column's figures and its p-value times the number of candidates.

    With `alpha=None` it takes `most` columns, whether or not they are significant.
    """
    chosen: dict[str, tuple[Association, float]] = {}
    while len(chosen) < most:
        left = sorted(set(associations.table.columns) - set(chosen))
        step = replace(associations, chosen=tuple(chosen))
        level = (alpha or 0.05) / len(left)
        tried = _try_candidates(step, left, level, store, f"Step {len(chosen) + 1}")
        passed = [name for name in tried if tried[name].pvalue <= level]
        if not passed and alpha is not None:
            break
        # A column with gaps tells nothing about the rows that it lacks.
        best = max(passed or tried, key=lambda name: tried[name].value * tried[name].n_samples)
        chosen[best] = tried[best], min(tried[best].pvalue * len(left), 1.0)
    return chosen


def _try_candidates(
    step: Associations, names: list[str], level: float, store: Checkpoint, label: str
) -> dict[str, Association]:
    """All of them where that is quick or an estimator is named, or else the most promising."""
    if step.is_quick or step.meter.estimator is not None:
        found = step.measure_all([(name,) for name in names], store, label)
        return dict(zip(names, found, strict=True))
    (gains,) = store.map(
        partial(_likely_gains, step, names), [step.stamp(names)], f"{label}, scores"
    )
    tried = {}
    for place in np.argsort(np.negative(gains), kind="stable")[:_MOST_TRIED]:
        (tried[names[place]],) = step.measure_all([(names[place],)], store, label)
        if tried[names[place]].pvalue <= level:
            break
    return tried


def _likely_gains(step: Associations, names: Sequence[str], key: Key, run: Run) -> list[float]:
    """What the test's correlations say that each column would add to one fit of the target."""
    gains = []
    for place, name in enumerate(names):
        run.report(place / len(names))
        sample, gain = step.sample((name,))[0].without_gaps(), -1.0
        if is_measurable(sample):
            evidence = step.meter.model.ask(sample, run, Sources.EACH).evidence
            gain = evidence.information(_LOG_PROMISING) * sample.n_rows - evidence.log_pvalue / 1e3
        gains.append(gain)
    return gains
