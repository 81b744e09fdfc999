"""The two ways to measure links: from one model of each target, or each with an estimator.

Every task takes a key and gives JSON values.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from infoflow._errors import InputError
from infoflow._estimators import Density, Discrete, Estimator, choose_estimator
from infoflow._estimators.discrete import MOST_LONE_ROWS, lone_share
from infoflow._estimators.protocol import Z_95
from infoflow._independence import decide_sample
from infoflow._inputs import Sample
from infoflow._measures.mutual_information import estimate_sample, require_rows
from infoflow._results import IndependenceResult
from infoflow._runtime import Run
from infoflow._series.history import History, Lagged
from infoflow._series.pruning import conditions
from infoflow._series.target_model import TargetModel, strongest_lag

_MOST_SYMBOLS = 64
_NEAR_THE_FLOOR = 3.5  # in steps of 1 / (B + 1)


@dataclass(frozen=True)
class ModelledLinks:
    """`sources` has those of each target, and `informants` the columns that predict a source."""

    history: History
    sources: Mapping[str, Sequence[str]]
    informants: Mapping[str, Sequence[Lagged]] | None

    def measure(self, key: tuple[str, ...], run: Run) -> dict[str, Any]:
        (target,), found, models = key, {}, {}
        others = [name for name in self.history.candidates(target) if name[0] != target]
        for place, source in enumerate(self.sources[target]):
            history = self.history.between(source, target)
            if (n_rows := len(history.rows)) not in models:
                models[n_rows] = TargetModel.start(history, target, others, run).searched()
            held = others if self.informants is None else self.informants[source]
            held = [(name, lag) for name, lag in held if name != source]
            found[source] = models[n_rows].link(history.window(source), held)
            run.report((place + 2) / (len(self.sources[target]) + 1))
        return found


@dataclass(frozen=True)
class Measurement:
    """A test and a value of any sample. `tester` is None for the default test."""

    estimator: Estimator
    tester: Estimator | None
    n_resamples: int | None
    enough_resamples: int

    @classmethod
    def choose(
        cls, named: Estimator | None, widest: Sample, n_resamples: int | None, fewest: int
    ) -> Self | None:
        """One rule for all links, by a sample of all their columns. None for a target's model."""
        enough = 2 * fewest + 1
        if named is not None:
            return cls(named, named, n_resamples, enough)
        require_rows(widest, None, "estimator {!r}")
        estimator = choose_estimator(widest)[0]
        if not isinstance(estimator, Discrete) and n_resamples is None and len(widest.y) == 1:
            return None
        estimator = Density(networks=False) if isinstance(estimator, Density) else estimator
        return cls(estimator, None, n_resamples, enough)

    def __call__(self, sample: Sample, run: Run) -> dict[str, Any]:
        sample = replace(sample, n_omitted=0)  # the caller reports those once, for all links
        result = self._test(sample, run.part("test", 0, 0.5))
        found = {"pvalue": result.pvalue, "estimator": self.estimator._name}
        if result.null == "held-out gain":  # that test has already fitted the estimator
            found |= {"value": result.statistic, "stderr": result.diagnostics["stderr"]}
            return found | {"warnings": result.warnings}
        estimate = estimate_sample(sample, self.estimator, run.part("value", 0.5, 1))
        if estimate.interval is not None:  # the error that a threshold test takes
            found["error"] = (estimate.value - estimate.interval[0]) / Z_95
        notes = [*sparse_state_warnings(sample, estimate.estimator), *estimate.warnings]
        return found | {
            "value": estimate.value,
            "stderr": math.nan if estimate.stderr is None else estimate.stderr,
            "warnings": list(dict.fromkeys([*notes, *result.warnings])),
        }

    def _test(self, sample: Sample, run: Run) -> IndependenceResult:
        """Only a link that nearly all resamples fall short of needs more of them."""
        first = decide_sample(sample, self.tester, self.n_resamples, run)
        drawn = first.settings["n_resamples"]
        if self.n_resamples is not None or drawn is None or drawn >= self.enough_resamples:
            return first
        if first.pvalue * (drawn + 1) > _NEAR_THE_FLOOR:
            return first
        return decide_sample(sample, self.tester, self.enough_resamples, run)


@dataclass(frozen=True)
class Links:
    history: History
    surveys: Mapping[str, Any] | None
    measurement: Measurement
    needs_errors: bool

    def measure(self, link: tuple[str, ...], run: Run) -> dict[str, Any]:
        source, target = link
        others = conditions(self.history, self.surveys, source, target)
        sample = self.history.sample(self.history.window(source), target, others)
        found = self.measurement(sample, run)
        if self.needs_errors and math.isnan(found["stderr"]) and math.isfinite(found["value"]):
            raise InputError(
                f"threshold= needs a standard error, and estimator {found['estimator']!r} gives "
                "none here"
            )
        lag = strongest_lag(self.history, source, target, others)
        return found | {"lag": lag, "n_conditions": len(sample.z), "is_pruned": bool(self.surveys)}


def constant_warnings(history: History) -> tuple[str, ...]:
    return tuple(
        f"Column {column.name!r} is constant, so it carries no information."
        for variable in history.recording.series.values()
        for column in variable
        if np.nanmin(column.values) == np.nanmax(column.values)
    )


def sparse_state_warnings(sample: Sample, estimator: str) -> tuple[str, ...]:
    """Each lag multiplies the states of symbols. Counting says so itself; a model would not."""
    symbols = all(c.n_levels <= _MOST_SYMBOLS and c.tied_share > 0.9 for c in sample.columns)
    if estimator != Density._name or not symbols:
        return ()
    if (lone := lone_share(sample)) <= MOST_LONE_ROWS:
        return ()
    return (
        f"There are too few rows per state to count: {lone:.0%} are alone in theirs. A model was "
        "fitted instead, which can miss a rule that involves many lags at once.",
    )
