"""The value, the interval and the p-value of many pairs of one table."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from infoflow._errors import InputError, require_choice, require_positive
from infoflow._estimators import Density, Estimator, choose_estimator, screen
from infoflow._estimators.density.estimator import information_about_y
from infoflow._estimators.protocol import Z_95
from infoflow._independence import covariance_test, decide_sample, is_countable
from infoflow._independence.multiplicity import CORRECTIONS, Correction
from infoflow._independence.tails import equivalent_information
from infoflow._inputs import Column, Sample, Serial, Variable, joint_states
from infoflow._inputs.labels import listed
from infoflow._measures.mutual_information import encoded_width, estimate_sample, usable_rows
from infoflow._models.adjustment import adjust_in_sample
from infoflow._models.variables import FEW_LEVELS
from infoflow._runtime import Run
from infoflow._runtime.checkpoint import Checkpoint, Key
from infoflow._screening.pair_screen import Association, Binned, screen_pair
from infoflow._screening.usable_columns import FEWEST_ROWS, UsableColumns, as_conditions

# With less evidence than this, a density model would only fit noise.
_WORTH_FITTING = 0.05
_N_FOLDS = 3
_MOST_WARNINGS = 8


@dataclass(frozen=True)
class Associations:
    """A pair is two names of columns, or one name, which is paired with the target.

    Attributes:
        chosen: Names of columns that join the conditions of every pair that they are not in.
    """

    table: UsableColumns
    estimator: Estimator | None
    serial: Serial
    chosen: tuple[str, ...] = ()
    _binned: dict[str | None, Binned] = field(default_factory=dict, init=False, compare=False)

    @property
    def is_screened(self) -> bool:
        is_plain = not (self.table.given or self.chosen) and len(self.table.target) <= 1
        return is_plain and self.estimator is None

    @property
    def estimator_name(self) -> str:
        if self.estimator is not None:
            return self.estimator._name
        return "screening" if self.is_screened else Density._name

    def measure_all(self, pairs: Sequence[Key], store: Checkpoint, label: str) -> list[Association]:
        """A screened pair takes less time than handing it to a worker, so those go in batches."""
        batches: dict[Key, list[Key]] = defaultdict(list)
        for pair in pairs:
            batches[pair[:1] if self.is_screened else pair].append(pair)
        outputs = store.map(partial(self._measure_batch, dict(batches)), list(batches), label)
        found = {
            pair: Association(*figures)._replace(warnings=tuple(figures[-1]))
            for batch, output in zip(batches.values(), outputs, strict=True)
            for pair, figures in zip(batch, output, strict=True)
        }
        return [found[pair] for pair in pairs]

    def _measure_batch(self, batches: Mapping[Key, list[Key]], key: Key, run: Run) -> Any:
        found = []
        for place, pair in enumerate(batches[key]):
            run.report(place / len(batches[key]))
            found.append(self._measure(pair, run.child(*pair)))
        return found

    def _measure(self, pair: Key, run: Run) -> Association:
        columns = self.table.columns
        x, y = (columns[pair[0]],), tuple(columns[name] for name in pair[1:]) or self.table.target
        z, notes = self.conditions(pair)
        whole = Sample(x, y, z, self.table.n_rows, 0, self.serial is True, self.serial != "auto")
        sample = without_gaps(whole)
        if sample.n_rows < FEWEST_ROWS or any(
            all(column.n_levels == 1 for column in side) for side in (sample.x, sample.y)
        ):
            return Association(0.0, 0.0, math.inf, 1.0, sample.n_rows)
        if self.is_screened:
            first, second = Binned(sample.x[0]), Binned(sample.y[0])
            if sample is whole:  # a column that is paired with the target is never needed again
                second = self._binned.setdefault(pair[1] if pair[1:] else None, second)
                first = self._binned.setdefault(pair[0], first) if pair[1:] else first
            return screen_pair(first, second, self.serial, run)
        try:
            found = _modelled(sample, self.estimator, run)
        except InputError as error:  # the gaps of one column must not stop the others
            if sample is whole:
                raise
            note = f"Not measured on the rows without gaps: {error}"
            return Association(0.0, 0.0, math.inf, 1.0, sample.n_rows, (note,))
        return found._replace(warnings=tuple(dict.fromkeys(notes + found.warnings)))

    def conditions(self, pair: Key = ()) -> tuple[Variable, tuple[str, ...]]:
        others = [self.table.columns[name] for name in self.chosen if name not in pair]
        conditions, notes = as_conditions(others)
        return self.table.given + conditions, notes


def without_gaps(sample: Sample) -> Sample:
    gaps = np.any([np.isnan(column.values) for column in sample.columns], axis=0)
    return sample.take(np.flatnonzero(~gaps)) if gaps.any() else sample


def _modelled(sample: Sample, estimator: Estimator | None, run: Run) -> Association:
    """By default, the test and the value share one regression on the conditions."""
    can_fit = sample.n_rows >= Density()._fewest_rows(sample)
    if estimator is not None or not can_fit or all(map(is_countable, sample.columns)):
        return _estimated_and_tested(sample, estimator, run)
    sample, notes = usable_rows(sample, None)
    screening = screen(sample)
    sample, notes = screening.sample, notes + screening.warnings
    if screening.settled is not None:
        value = screening.settled.value
        return Association(value, value, value, float(not value), sample.n_rows, notes)
    adjustment, search = adjust_in_sample(sample, run, n_folds=_N_FOLDS)
    test = covariance_test(sample, (adjustment, search), None, run.child("test"))
    sample = replace(sample, serial=test.diagnostics["serial"])
    implied = _implied_by(test.statistic, test.pvalue, sample, notes + test.warnings)
    if test.pvalue > _WORTH_FITTING:
        return implied
    fit = information_about_y(sample, adjustment, run.child("value"))
    low, high = fit.interval or (0.0, math.inf)
    # Both are lower bounds: the test sees weak links better, and the model strong ones.
    return implied._replace(
        value=max(fit.value, implied.value),
        low=max(low, implied.low),
        high=max(high, implied.high),
        warnings=implied.warnings + fit.warnings,
    )


def _estimated_and_tested(sample: Sample, estimator: Estimator | None, run: Run) -> Association:
    test = decide_sample(sample, estimator, None, run.child("test"))
    if estimator is None and isinstance(choose_estimator(sample)[0], Density):
        if test.pvalue > _WORTH_FITTING:
            statistic = equivalent_information(math.log(test.pvalue), sample.n_rows)
            return _implied_by(statistic, test.pvalue, sample, test.warnings)
        estimator = Density(networks=False)
    estimate = estimate_sample(sample, estimator, run.child("value"))
    low, high = estimate.interval or (math.nan, math.nan)
    notes = estimate.warnings + test.warnings
    return Association(estimate.value, low, high, test.pvalue, estimate.n_samples, notes)


def _implied_by(
    statistic: float, pvalue: float, sample: Sample, notes: tuple[str, ...]
) -> Association:
    """The information of a weak link with this much evidence, which is z² / 2n.

    A test that spreads over d directions needs about z √(2d) more, and the interval allows that.
    """
    n_rows = sample.n_rows
    score = math.sqrt(2 * n_rows * statistic)
    n_directions = math.prod(
        encoded_width(replace(sample, x=side, y=(), z=()), None) for side in (sample.x, sample.y)
    )
    most = score + Z_95
    high = most * (most + math.sqrt(2 * n_directions)) / (2 * n_rows)
    low = max(score - Z_95, 0.0) ** 2 / (2 * n_rows)
    return Association(statistic, low, high, pvalue, n_rows, notes)


def decision_settings(alpha: float, correction: Correction, serial: Serial) -> dict[str, Any]:
    require_positive("alpha", alpha, below=1)
    require_choice("correction", correction, CORRECTIONS)
    require_choice("serial", serial, ("auto", True, False))
    return {"alpha": float(alpha), "correction": correction, "serial": serial}


def gathered_warnings(pairs: Sequence[Key], found: Sequence[Association]) -> tuple[str, ...]:
    """Each message once, with the pairs that it is about. The strongest pairs come first."""
    subjects = defaultdict(list)
    for pair, own in sorted(zip(pairs, found, strict=True), key=lambda item: -item[1].value):
        for message in own.warnings:
            subjects[message].append(" with ".join(map(repr, pair)))
    notes = [f"For {listed(names, 4)}: {message}" for message, names in subjects.items()]
    if len(notes) > _MOST_WARNINGS + 1:
        others = list(subjects.values())[_MOST_WARNINGS:]
        names = list(dict.fromkeys(name for names in others for name in names))
        notes[_MOST_WARNINGS:] = [
            f"There are more warnings for {listed(names, 4)}. To read them, measure each alone."
        ]
    return tuple(notes)


def discrete_entropy(variable: Sequence[Column]) -> float:
    """NaN unless every column is categories or has few values."""
    sample = without_gaps(Sample(tuple(variable), (), (), len(variable[0].values)))
    if not all(c.nominal or (c.n_levels <= FEW_LEVELS and is_countable(c)) for c in sample.x):
        return math.nan
    return Binned(Column("states", joint_states(sample.x, sample.n_rows))).entropy
