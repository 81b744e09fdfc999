"""How strongly some residuals ask for a group of regressors."""

import math
from typing import NamedTuple

import numpy as np

from infoflow._independence.adjustment.proposals import Proposal

# What each tuned weight gains by chance: on the target it was fitted to, and on the others, which
# only lent a starting point.
_OWN_TUNING, _LENT_TUNING = 2.0, 0.15


class Score(NamedTuple):
    merit: float  # standard errors of evidence beyond caution, and beyond the group's best rival
    efficiency: float  # the gain per degree of freedom, where chance gives 1


class Judge:
    def __init__(self, residuals: np.ndarray, freedom: int, caution: float) -> None:
        self.residuals, self.freedom, self.caution = residuals, freedom, caution
        self.squares = np.square(residuals)
        self.sizes = self.squares.sum(axis=1) + 1e-20
        memory = np.einsum("ti,ti->t", residuals[:, 1:], residuals[:, :-1]) / self.sizes
        self.memory = np.where(memory > 3.5 / math.sqrt(residuals.shape[1]), memory, 0.0)

    def __call__(self, proposal: Proposal, axes: np.ndarray) -> Score:
        """`axes` are orthonormal, and span what is new in the proposal."""
        if not len(axes):
            return Score(-math.inf, 0.0)
        gains = np.square(self.residuals @ axes.T).sum(axis=1)
        # A tuned curve seeks out the large residuals, so their size there says nothing of noise.
        gains /= self.sizes / self.freedom if proposal.n_tuned else self._noise(axes)
        tuning = np.where(gains == gains.max(), _OWN_TUNING, _LENT_TUNING)
        spent = len(axes) + tuning * proposal.n_tuned
        ratios = gains / (self._serial_inflation(axes) * spent)
        single = max(map(_normal_score, ratios, spent)) - math.sqrt(math.log(len(ratios))) / 2
        pooled = _normal_score(float(ratios.mean()), spent.mean() * min(len(ratios), 2))
        chance = math.sqrt(self.caution**2 + 1.5 * math.log(max(proposal.n_rivals, 1)))
        return Score(max(single, pooled) - chance, float(ratios.max()))

    def _noise(self, axes: np.ndarray) -> np.ndarray:
        """The gain of one axis by chance, which is more where it lies on the noisier rows."""
        leverages = np.einsum("ki,ki->i", axes, axes) / len(axes)
        overall = self.sizes / axes.shape[1]
        local = np.clip(self.squares @ leverages, overall, 10 * overall)
        return local * axes.shape[1] / self.freedom

    def _serial_inflation(self, axes: np.ndarray) -> np.ndarray | float:
        """Slow series fit each other by chance. This takes both to be of first order."""
        if not self.memory.any():
            return 1.0
        lagged = axes[:, 1:] @ axes[:, :-1].T
        shared = np.outer(self.memory, np.linalg.eigvalsh(lagged + lagged.T) / 2).clip(0, 0.99)
        return np.mean((1 + shared) / (1 - shared), axis=1)


def _normal_score(mean_square: float, freedom: float) -> float:
    """The signed root of the deviance, which makes a chi-square nearly normal."""
    deviance = freedom * (mean_square - 1 - math.log(mean_square + 1e-300))
    return math.copysign(math.sqrt(max(deviance, 0)), mean_square - 1)
