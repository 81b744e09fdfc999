"""The test of whether the information exceeds a level (the conclusion of Molavipour et al.)."""

from scipy.special import ndtr

from infoflow._errors import InputError
from infoflow._estimators.protocol import Z_95, RawEstimate
from infoflow._results import Estimate


def threshold_error(estimate: Estimate | RawEstimate, estimator: str, n_rows: int) -> float:
    """The standard error, raised to allow for the bias that the interval's low end does."""
    if estimate.stderr is None:
        raise InputError(
            f"threshold= needs a standard error, and estimator {estimator!r} gives none here"
        )
    reach = 0.0 if estimate.interval is None else estimate.value - estimate.interval[0]
    return max(estimate.stderr, reach / Z_95, 1 / n_rows)


def threshold_pvalue(value: float, error: float, threshold: float, at_zero: float) -> float:
    """Wald's test. It never beats the p-value of independence, `at_zero`."""
    return max(float(ndtr((threshold - value) / error)), at_zero)
