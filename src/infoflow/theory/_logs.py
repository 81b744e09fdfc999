"""Arithmetic on logarithms: the bounds run from 1e-1000000 to 1e+1000000."""

import math

import numpy as np

LN2 = math.log(2)


def exp_or_inf(log_value: float) -> float:
    try:
        return math.exp(log_value)
    except OverflowError:
        return math.inf


def log_sum(*log_terms: float) -> float:
    return float(np.logaddexp.reduce(log_terms))


def log_hoeffding(log_count: float, log_deviation: float, log_width: float) -> float:
    """ln 2 exp(−2 count deviation² / width²), the form of every two-sided term in table I."""
    return LN2 - exp_or_inf(LN2 + log_count + 2 * (log_deviation - log_width))
