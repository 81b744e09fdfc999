"""The test of whether the information exceeds a level (the conclusion of Molavipour et al.)."""

import math
from collections.abc import Mapping
from typing import Any

from scipy.special import ndtr

from infoflow._errors import InputError
from infoflow._estimators.protocol import Z_95


def threshold_pvalue(figures: Mapping[str, Any], threshold: float, n_rows: int) -> float:
    """Wald's test of the value, less the bias that its interval's low end allows for.

    `figures` are those of a link. It never beats their p-value, which is that of independence.
    """
    value, stderr, low = figures["value"], figures["stderr"], figures.get("low", math.nan)
    if stderr is None or math.isnan(stderr):
        raise InputError(
            f"threshold= needs a standard error, and estimator {figures['estimator']!r} gives none "
            "here"
        )
    error = max(stderr, 1 / n_rows)
    unbiased = value if math.isnan(low) else min(value, low + Z_95 * error)
    return max(float(ndtr((threshold - unbiased) / error)), figures["pvalue"])
