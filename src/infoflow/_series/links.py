"""One link of a graph: its test and its value."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from infoflow._estimators import Density, Estimator, choose_estimator, screen
from infoflow._estimators.density import information_about_y
from infoflow._estimators.discrete import MOST_LONE_ROWS, lone_share
from infoflow._independence import covariance_test, decide_sample, is_countable
from infoflow._inputs import Sample
from infoflow._measures.mutual_information import estimate_sample
from infoflow._models.adjustment import adjust_in_sample
from infoflow._results import Estimate, IndependenceResult
from infoflow._runtime import Run
from infoflow._series.history import History
from infoflow._series.pruning import conditions

_MOST_SYMBOLS = 64
_N_FOLDS = 3
_NEAR_THE_FLOOR = 3.5  # in steps of 1 / (B + 1)


@dataclass(frozen=True)
class Links:
    """All that the tasks share. Each takes a (source, target) pair and gives JSON values."""

    history: History
    surveys: Mapping[str, Any] | None
    estimator: Estimator | None
    n_resamples: int | None
    enough_resamples: int

    def measure(self, link: tuple[str, ...], run: Run) -> dict[str, Any]:
        sample = self._sample(*link)
        found = (
            _from_one_adjustment(sample, run)
            if self.estimator is None and self.n_resamples is None
            else None
        )
        return (found or self._in_full(sample, run)) | {"n_conditions": len(sample.z)}

    def refine(self, link: tuple[str, ...], run: Run) -> dict[str, Any]:
        return _figures(self._sample(*link), Density(), run)

    def _in_full(self, sample: Sample, run: Run) -> dict[str, Any]:
        result = self._test(sample, run.part("test", 0, 0.5))
        if result.null == "held-out gain":  # that test has already fitted the estimator
            stderr, name = result.diagnostics["stderr"], result.estimator
            found = {
                "value": result.statistic,
                "stderr": stderr,
                "estimator": name,
                "warnings": [],
            }
        else:
            found = self._value(sample, run.part("value", 0.5, 1))
        notes = list(dict.fromkeys([*found["warnings"], *result.warnings]))
        return found | {"pvalue": result.pvalue, "warnings": notes}

    def _test(self, sample: Sample, run: Run) -> IndependenceResult:
        """Only a link that nearly all resamples fall short of needs more of them."""
        first = decide_sample(sample, self.estimator, self.n_resamples, run)
        drawn = first.settings["n_resamples"]
        if self.n_resamples is not None or drawn is None or drawn >= self.enough_resamples:
            return first
        if first.pvalue * (drawn + 1) > _NEAR_THE_FLOOR:
            return first
        return decide_sample(sample, self.estimator, self.enough_resamples, run)

    def _value(self, sample: Sample, run: Run) -> dict[str, Any]:
        estimator = self.estimator or choose_estimator(sample)[0]
        if self.estimator is None and isinstance(estimator, Density):
            estimator = replace(estimator, networks=False)
        return _figures(sample, estimator, run)

    def _sample(self, source: str, target: str) -> Sample:
        others = conditions(self.history, self.surveys, source, target)
        # The graph reports omitted rows once, for all of its links.
        return replace(self.history.sample(source, target, others), n_omitted=0)


def sparse_state_warnings(sample: Sample, estimate: Estimate) -> tuple[str, ...]:
    """Each lag multiplies the states of symbols. Counting says so itself; a model would not."""
    symbols = all(it.n_levels <= _MOST_SYMBOLS and it.tied_share > 0.9 for it in sample.columns)
    if estimate.estimator != "density" or not symbols:
        return ()
    if (lone := lone_share(sample)) <= MOST_LONE_ROWS:
        return ()
    return (
        f"There are too few rows per state to count: {lone:.0%} are alone in theirs. A model was "
        "fitted instead, which can miss a rule that involves many lags at once.",
    )


def _from_one_adjustment(sample: Sample, run: Run) -> dict[str, Any] | None:
    """The default test and value share a regression. None where neither would need one."""
    if sample.n_rows < Density()._fewest_rows(sample) or all(map(is_countable, sample.columns)):
        return None
    screening = screen(sample)
    if screening.settled is not None:
        return None
    sample = screening.sample
    adjustment, search = adjust_in_sample(sample, run, n_folds=_N_FOLDS)
    test = covariance_test(sample, (adjustment, search), None, run.child("test"))
    estimate = information_about_y(sample, adjustment, run.child("value"))
    return {
        "value": estimate.value,
        "stderr": estimate.stderr,
        "pvalue": test.pvalue,
        "estimator": Density._name,
        "warnings": [*screening.warnings, *estimate.warnings, *test.warnings],
    }


def _figures(sample: Sample, estimator: Estimator, run: Run) -> dict[str, Any]:
    estimate = estimate_sample(sample, estimator, run)
    return {
        "value": estimate.value,
        "stderr": math.nan if estimate.stderr is None else estimate.stderr,
        "estimator": estimate.estimator,
        "warnings": [*sparse_state_warnings(sample, estimate), *estimate.warnings],
    }
