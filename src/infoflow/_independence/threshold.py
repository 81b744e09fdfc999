"""The test of whether the information exceeds a level (the conclusion of Molavipour et al.)."""

from dataclasses import replace

from scipy.special import ndtr

from infoflow._errors import InputError
from infoflow._estimators import Density, Estimator
from infoflow._estimators.ceiling import within_range
from infoflow._estimators.protocol import Z_95
from infoflow._independence.raw_result import RawTestResult
from infoflow._inputs import Sample
from infoflow._measures.mutual_information import raw_estimate
from infoflow._runtime import Run


def threshold_test(
    sample: Sample, estimator: Estimator, threshold: float, at_zero: RawTestResult, run: Run
) -> RawTestResult:
    """Wald's test, with the interval's allowance for bias. It never beats the test `at_zero`."""
    estimate = raw_estimate(sample, estimator, run)
    if estimate.stderr is None:
        raise InputError(
            f"threshold= needs a standard error, and estimator {estimator._name!r} gives none here"
        )
    reach = 0.0 if estimate.interval is None else estimate.value - estimate.interval[0]
    error = max(estimate.stderr, reach / Z_95, 1 / sample.n_rows)
    reported = within_range(estimate, sample) if isinstance(estimator, Density) else estimate
    return replace(
        at_zero,
        statistic=reported.value,
        pvalue=max(float(ndtr((threshold - estimate.value) / error)), at_zero.pvalue),
        null=f"information at most {threshold:g} nats",
        null_distribution=None,
        components={},
        warnings=tuple(dict.fromkeys(at_zero.warnings + estimate.warnings)),
        diagnostics=at_zero.diagnostics
        | {"estimator": estimator._name, "stderr": error, "independence_pvalue": at_zero.pvalue},
    )
