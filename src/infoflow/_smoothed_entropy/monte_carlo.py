"""I = h(mixture) − h(noise) by Monte Carlo, for centres in units of the noise's width.

Each draw scores ln p(t | row) − ln p(t), which does not vary at all where the centres are apart.
Where they overlap, two controls of known mean take up most of its variance: the noise's squared
length, and the squared length of t under a Gaussian fitted to the mixture.
"""

import math

import numpy as np

from infoflow._kernels.mixture import Mixture
from infoflow._runtime import Run
from infoflow._smoothed_entropy.reporting import unreported
from infoflow._smoothed_entropy.stratified import Draws, Goals, Means, stratified_means

_GOALS: Goals = ((0.002, 7e7), (0.005, 1e9), (0.009, 7e10))
_WIDEST_GAUSSIAN = 256


class _GaussianControl:
    def __init__(self, centres: np.ndarray) -> None:
        leading = centres[:, :_WIDEST_GAUSSIAN]
        self._origin = leading.mean(axis=0)
        offsets = leading - self._origin
        variances, axes = np.linalg.eigh(offsets.T @ offsets / len(centres))
        self._whitening = axes / np.sqrt(1 + np.abs(variances))
        self._mean = self._lengths(centres).mean() + np.sum(self._whitening**2)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return self._lengths(points) - self._mean

    def _lengths(self, points: np.ndarray) -> np.ndarray:
        whitened = (points[:, :_WIDEST_GAUSSIAN] - self._origin) @ self._whitening
        return np.einsum("qi,qi->q", whitened, whitened)


def sample_information(
    centres: np.ndarray, mixture: Mixture, n_draws: int | None, run: Run
) -> Means:
    """`n_draws` per row, or with None as many as the precision needs."""
    n_rows, n_columns = centres.shape
    gaussian_control = _GaussianControl(centres)

    def draw(rows: np.ndarray, generator: np.random.Generator) -> Draws:
        noise = generator.standard_normal((len(rows), n_columns))
        points = centres[rows] + noise
        own = mixture.log_terms(points, rows)
        sums = mixture.log_sums(points, rows, own, unreported(run))
        controls = np.einsum("qi,qi->q", noise, noise) - n_columns, gaussian_control(points)
        work = sums.work + len(rows) * (200 + 25 * n_columns)
        return Draws((math.log(n_rows) + own - sums.all)[:, None], np.column_stack(controls), work)

    return stratified_means(draw, mixture.order, n_columns, _GOALS, run, n_draws)
