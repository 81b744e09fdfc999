"""The likelihood of standardised targets, before any network corrects it."""

import numpy as np

from infoflow._models.censored import normal_mass
from infoflow._models.targets import Targets

# Every model keeps this much Cauchy mass, so that no one surprising row can ruin a mean.
TAIL_WEIGHT = 1e-4


def tail_likelihood(residuals: Targets) -> np.ndarray:
    density = 1 / (np.pi * (1 + residuals.value**2))
    if residuals.has_cells:
        mass = (np.arctan(residuals.high) - np.arctan(residuals.low)) / np.pi
        density = np.where(residuals.low < residuals.high, mass, density)
    return TAIL_WEIGHT * density + 1e-30


def normal_log_likelihood(residuals: Targets) -> np.ndarray:
    """One value per target and row, without the Jacobian."""
    density = np.exp(-np.minimum(residuals.value**2, 200) / 2) / np.sqrt(2 * np.pi)
    if residuals.has_cells:
        mass = normal_mass(residuals.low, residuals.high)
        density = np.where(residuals.low < residuals.high, mass, density)
    return np.log((1 - TAIL_WEIGHT) * density + tail_likelihood(residuals))
