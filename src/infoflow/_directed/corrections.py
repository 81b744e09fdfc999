"""P-values adjusted for the number of tests."""

import math
from typing import Literal

import numpy as np

Correction = Literal["bh", "holm", "none"]
CORRECTIONS = ("bh", "holm", "none")


def adjust(pvalues: np.ndarray, correction: Correction) -> np.ndarray:
    """Benjamini and Hochberg's step-up rule, or Holm's step-down rule."""
    order = np.argsort(pvalues)
    rising, ranks = pvalues[order], np.arange(1, len(pvalues) + 1)
    if correction == "bh":
        rising = np.minimum.accumulate((rising * len(ranks) / ranks)[::-1])[::-1]
    elif correction == "holm":
        rising = np.maximum.accumulate(rising * ranks[::-1])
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
