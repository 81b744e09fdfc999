"""P-values adjusted for the number of tests."""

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
