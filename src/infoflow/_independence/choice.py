"""Which test serves each estimator, and the rule behind `estimator="auto"`."""

from dataclasses import replace
from typing import Any

from infoflow._estimators import KSG, Classifier, Discrete, Estimator, Gaussian, MIDiff
from infoflow._independence.counting import counting_test, sparsity_warnings
from infoflow._independence.covariance import covariance_test
from infoflow._independence.local_permutation import neighbour_test
from infoflow._independence.raw_result import RawTestResult
from infoflow._independence.refitting import held_out_test, refitted_test
from infoflow._independence.wilks import gaussian_test
from infoflow._inputs import Column, Sample, Variable, joint_states
from infoflow._models.adjustment import adjust_in_sample
from infoflow._runtime import Run

_PUBLISHED_RESAMPLES = 39
_MOST_LEVELS = 50
_ROWS_PER_STRATUM = 4
_FEW_CELLS = 9


def run_test(
    sample: Sample, estimator: Estimator | None, n_resamples: int | None, regressor: Any, run: Run
) -> RawTestResult:
    """`sample` has been screened."""
    if regressor is not None:
        return _covariance_test(sample, n_resamples, run, regressor)
    if estimator is None:
        return _auto_test(sample, n_resamples, run)
    if isinstance(estimator, Discrete):
        return counting_test(sample, n_resamples, run)
    if isinstance(estimator, KSG):
        return neighbour_test(sample, estimator, n_resamples, run)
    if isinstance(estimator, Classifier | MIDiff) and estimator.schedule == "published":
        # That schedule is above zero under independence, so only resamples can judge it.
        n_resamples = n_resamples or _PUBLISHED_RESAMPLES
    if n_resamples is not None:
        return refitted_test(sample, estimator, n_resamples, run)
    if isinstance(estimator, Gaussian):
        return gaussian_test(sample, estimator)
    return held_out_test(sample, estimator, run)


def _auto_test(sample: Sample, n_resamples: int | None, run: Run) -> RawTestResult:
    if sample.groups is not None or not all(map(is_countable, sample.columns)):
        return _covariance_test(sample, n_resamples, run)
    n_x, n_y, n_z = (_count_states(side, sample) for side in (sample.x, sample.y, sample.z))
    if n_z * _ROWS_PER_STRATUM > sample.n_rows:
        result = _covariance_test(sample, n_resamples, run)
        return replace(result, warnings=result.warnings + sparsity_warnings(sample))
    counted = counting_test(sample, n_resamples, run.child("counting"))
    if n_resamples is not None or (n_x - 1) * (n_y - 1) * n_z <= _FEW_CELLS:
        return counted
    # Counts see every kind of dependence, but spread over many cells they see a plain trend late.
    return _either(counted, _covariance_test(sample, None, run))


def _covariance_test(
    sample: Sample, n_resamples: int | None, run: Run, regressor: Any = None
) -> RawTestResult:
    return covariance_test(sample, adjust_in_sample(sample, run, regressor), n_resamples, run)


def is_countable(column: Column) -> bool:
    return column.nominal or (column.n_levels <= _MOST_LEVELS and column.tied_share > 0.9)


def _count_states(variable: Variable, sample: Sample) -> int:
    return int(joint_states(variable, sample.n_rows).max()) + 1


def _either(counted: RawTestResult, fitted: RawTestResult) -> RawTestResult:
    """Simes' rule."""
    return replace(
        counted,
        pvalue=min(2 * counted.pvalue, 2 * fitted.pvalue, max(counted.pvalue, fitted.pvalue)),
        null=f"{counted.null}; {fitted.null}",
        components={"counts": counted.pvalue, **fitted.components},
        warnings=counted.warnings + fitted.warnings,
    )
