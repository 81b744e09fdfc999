"""One link of a graph: its test and its value."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from infoflow._directed.history import History
from infoflow._directed.innovations import Innovations, is_heavy
from infoflow._directed.pruning import conditions
from infoflow._estimators import Density, Estimator, Gaussian, choose_estimator
from infoflow._estimators.discrete import MOST_LONE_ROWS, lone_share
from infoflow._independence import decide_sample
from infoflow._inputs import Sample
from infoflow._mutual_information import estimate_sample
from infoflow._results import Estimate, IndependenceResult
from infoflow._runtime import Run

_MOST_SYMBOLS = 64
_NO_SIGN = 0.1
_NEAR_THE_FLOOR = 3.5  # in steps of 1 / (B + 1)


@dataclass(frozen=True)
class Links:
    """All that the tasks share. Each takes a (source, target) pair and gives JSON values."""

    history: History
    surveys: Mapping[str, Any] | None
    estimator: Estimator | None
    n_resamples: int | None
    enough_resamples: int
    may_cut_short: bool

    def measure(self, link: tuple[str, ...], run: Run) -> dict[str, Any]:
        sample = self._sample(*link)
        found = _from_innovations(sample, run) if self.may_cut_short and is_heavy(sample) else None
        return (found or self._in_full(sample, run)) | {"n_conditions": len(sample.z)}

    def refine(self, link: tuple[str, ...], run: Run) -> dict[str, Any]:
        return _figures(self._sample(*link), Density(), run)

    def _in_full(self, sample: Sample, run: Run) -> dict[str, Any]:
        verdict = self._test(sample, run.part("test", 0, 0.5))
        if verdict.null == "held-out gain":  # that test has already fitted the estimator
            stderr, name = verdict.diagnostics["stderr"], verdict.estimator
            found = {
                "value": verdict.statistic,
                "stderr": stderr,
                "estimator": name,
                "warnings": [],
            }
        else:
            found = self._value(sample, verdict.pvalue, run.part("value", 0.5, 1))
        notes = list(dict.fromkeys([*found["warnings"], *verdict.warnings]))
        return found | {"pvalue": verdict.pvalue, "warnings": notes}

    def _test(self, sample: Sample, run: Run) -> IndependenceResult:
        """Only a link that nearly all resamples fall short of needs more of them."""
        first = decide_sample(sample, self.estimator, self.n_resamples, run)
        drawn = first.settings["n_resamples"]
        if self.n_resamples is not None or drawn is None or drawn >= self.enough_resamples:
            return first
        if first.pvalue * (drawn + 1) > _NEAR_THE_FLOOR:
            return first
        return decide_sample(sample, self.estimator, self.enough_resamples, run)

    def _value(self, sample: Sample, pvalue: float, run: Run) -> dict[str, Any]:
        if self.estimator is not None:
            return _figures(sample, self.estimator, run)
        estimator, _ = choose_estimator(sample)
        if not isinstance(estimator, Density):
            return _figures(sample, estimator, run)
        # Most links of a large graph are absent, and a model of one would only find zero again.
        if pvalue > _NO_SIGN and _suits_a_gaussian(sample):
            linear = _figures(sample, Gaussian(), run)
            if abs(linear["value"]) <= 2 * linear["stderr"]:
                return linear | {"warnings": []}
        return _figures(sample, replace(estimator, networks=False), run)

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


def _from_innovations(sample: Sample, run: Run) -> dict[str, Any] | None:
    innovations = Innovations.of(sample, run)
    if innovations is None:
        return None
    value, stderr = innovations.information(run.child("value"))
    pvalue = innovations.pvalue(run.child("test"))
    return {
        "value": value,
        "stderr": stderr,
        "pvalue": pvalue,
        "estimator": "innovations",
        "warnings": [],
    }


def _suits_a_gaussian(sample: Sample) -> bool:
    enough_rows = sample.n_rows >= 5 * Gaussian()._fewest_rows(sample)
    return enough_rows and all(it.n_levels > _MOST_SYMBOLS for it in sample.x + sample.y)


def _figures(sample: Sample, estimator: Estimator, run: Run) -> dict[str, Any]:
    estimate = estimate_sample(sample, estimator, run)
    return {
        "value": estimate.value,
        "stderr": math.nan if estimate.stderr is None else estimate.stderr,
        "estimator": estimate.estimator,
        "warnings": [*sparse_state_warnings(sample, estimate), *estimate.warnings],
    }
