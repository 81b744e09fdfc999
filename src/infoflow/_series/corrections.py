"""P-values adjusted for the number of tests."""

import math
from typing import Literal

import numpy as np

Correction = Literal["bh", "holm", "none"]
CORRECTIONS = ("bh", "holm", "none")


def adjust(pvalues: np.ndarray, correction: Correction) -> np.ndarray:
    """Benjamini and Hochberg's step-up rule, or Holm's step-down rule."""
    if correction == "bh":
        from scipy.stats import false_discovery_control  # slow to load

        return false_discovery_control(pvalues)
    if correction == "none":
        return pvalues
    order = np.argsort(pvalues)
    rising = np.maximum.accumulate(pvalues[order] * np.arange(len(pvalues), 0, -1))
    return np.minimum(rising, 1)[np.argsort(order)]


def fewest_resamples(n_links: int, alpha: float, correction: Correction) -> int:
    """With fewer, the least p-value there can be would not make a lone link significant."""
    return math.ceil((1 if correction == "none" else n_links) / alpha - 1e-9) - 1


def resolution_warnings(n_resamples: int | None, fewest: int) -> tuple[str, ...]:
    if n_resamples is None or n_resamples >= fewest:
        return ()
    return (
        f"With {n_resamples:,} resamples no p-value is below {1 / (n_resamples + 1):.2g}, too "
        f"coarse for a lone link to be significant after correction. Use at least {fewest:,} "
        "resamples, or leave n_resamples at its default.",
    )
