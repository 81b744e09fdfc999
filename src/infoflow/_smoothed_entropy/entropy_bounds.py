"""Analytic bounds on I = h(mixture) − h(noise), for centres in units of the noise's width."""

import math

import numpy as np

from infoflow._kernels.mixture import ERROR_BOUND, Mixture
from infoflow._runtime import Run
from infoflow._smoothed_entropy.reporting import unreported

_PAIR_OPERATIONS = 1e10
_FEWEST_ROWS = 2048
_SAMPLING_MARGIN = 4.0  # standard errors
_LARGEST_DETERMINANT = 1024
_ROUNDING = 1e-9


def information_bounds(centres: np.ndarray, mixture: Mixture, run: Run) -> tuple[float, float]:
    """The pairwise bounds of Kolchinsky and Tracey (2017), ln n, and the Gaussian's entropy.

    The pairwise bounds are means over rows. Where all pairs would cost too much, they are taken
    over a random set of rows and widened by four standard errors.
    """
    n_rows, n_columns = centres.shape
    n_used = max(_FEWEST_ROWS, int(_PAIR_OPERATIONS / (n_rows * (n_columns + 8))))
    rows = run.generator().permutation(n_rows)[:n_used]
    upper, upper_margin = _pairwise(mixture, centres, rows, unreported(run))
    run.report(0.5)
    halved = centres / 2
    lower, lower_margin = _pairwise(Mixture(halved), halved, rows, unreported(run))
    run.report(1.0)
    high = min(upper + upper_margin, math.log(n_rows), gaussian_bound(centres)) + _ROUNDING
    return min(max(lower - lower_margin, 0.0), high) - _ROUNDING, high


def gaussian_bound(centres: np.ndarray) -> float:
    """½ ln det(I + Cov), or Hadamard's bound on it where that is too large or ill-conditioned."""
    offsets = centres - centres.mean(axis=0)
    variances = np.einsum("ni,ni->i", offsets, offsets) / len(offsets)
    if min(offsets.shape) <= _LARGEST_DETERMINANT and variances.sum() < 1e9:
        tall = offsets if len(offsets) >= offsets.shape[1] else offsets.T
        variances = np.linalg.eigvalsh(tall.T @ tall / len(offsets)).clip(min=0)
    return float(np.log1p(variances).sum() / 2)


def _pairwise(
    mixture: Mixture, centres: np.ndarray, rows: np.ndarray, run: Run
) -> tuple[float, float]:
    """−mean_i ln mean_j exp(−‖c_i − c_j‖²/2), and how far off that may be."""
    sums = mixture.log_sums(centres[rows], rows, np.zeros(len(rows)), run).all
    margin = ERROR_BOUND
    if len(rows) < len(centres):
        margin += _SAMPLING_MARGIN * (sums.std() / math.sqrt(len(rows)) + 1 / len(rows))
    return math.log(len(centres)) - float(sums.mean()), margin
