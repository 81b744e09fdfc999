"""The information of a Gaussian model, fitted to the values or to their ranks."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import digamma, ndtri, polygamma

from infoflow._errors import require_choice
from infoflow._estimators.ceiling import ceiling
from infoflow._estimators.protocol import Estimator, RawEstimate, normal_interval, standard_error
from infoflow._inputs import Sample, Variable, stack
from infoflow._inputs.scaling import dummies, looks_normal, normal_scores, standardise
from infoflow._runtime import Run

_MISFIT_ROWS = 20_000
# Ranks add about this times ρ²√(1 − ρ²) / n to 1 − ρ². Found by simulation, for n from 30 to 10⁴.
_RANK_NOISE = 7.0
_MOST_RANK_LOSS = 0.25


@dataclass(frozen=True, kw_only=True)
class Gaussian(Estimator):
    """Right for Gaussian data from few rows; blind to dependence that is not monotone.

    Args:
        copula: Fit the normal scores of the ranks, so that no monotone change of a column matters.

    References:
        Ince et al. (2017), A statistical framework for neuroimaging data analysis based on mutual
        information estimated via a Gaussian copula.

    Example:
        >>> import infoflow as fl
        >>> task, estimator = fl.datasets.synthetic(2000, rng=0), Gaussian(copula=False)
        >>> found = fl.mutual_information(task.x, task.y, estimator=estimator, rng=0)
        >>> abs(found.value - task.truth) < 0.05
        True
    """

    _name = "gaussian"

    copula: bool = True

    def __post_init__(self) -> None:
        require_choice("copula", self.copula, (True, False))

    def _fewest_rows(self, sample: Sample) -> int:
        # A column that looks like an ID is refused with a message of its own.
        counted = (
            c.n_levels - 1 if c.nominal and c.tied_share >= 0.1 else 1 for c in sample.columns
        )
        return 3 + sum(counted)

    def _estimate(self, sample: Sample, run: Run) -> RawEstimate:
        x, y, z = (self._matrix(side, sample.n_rows) for side in (sample.x, sample.y, sample.z))
        fit = GaussianFit(x, y, z)
        if not math.isfinite(fit.value):
            note = "x and y are perfectly correlated, so the information is unbounded."
            if ceiling(sample)[1] < math.inf:
                note = (
                    "x and y are perfectly correlated, which a Gaussian model of discrete columns "
                    "cannot measure. Use estimator 'auto' or 'discrete'."
                )
            return RawEstimate(value=math.inf, warnings=(note,))
        losses = _rank_losses(fit.correlations, sample.n_rows) * self.copula
        warnings = self._warnings(sample, fit, losses.max(initial=0))
        pointwise, stderr = fit.pointwise(), fit.stderr
        if sample.serial and (if_independent := standard_error(pointwise)):
            stderr *= standard_error(pointwise, serial=True) / if_independent
        low, high = normal_interval(fit.value, stderr)
        return RawEstimate(
            value=fit.value,
            stderr=stderr,
            interval=None if warnings else (low, high + float(losses.sum())),
            pointwise=pointwise,
            alternatives={"plug_in": fit.plug_in},
            warnings=warnings,
        )

    def _matrix(self, variable: Variable, n_rows: int) -> np.ndarray:
        columns = []
        for column in variable:
            if column.nominal:
                columns += dummies(column)
            else:
                columns.append(normal_scores(column) if self.copula else standardise(column.values))
        return stack(columns, n_rows)

    def _warnings(self, sample: Sample, fit: "GaussianFit", rank_loss: float) -> tuple[str, ...]:
        problem = self._column_problem(sample)
        if problem is None and rank_loss > _MOST_RANK_LOSS:
            problem = f"the dependence is too strong for the ranks of {sample.n_rows:,} rows"
        if problem is None and fit.misfits():
            problem = "the columns depend on each other in ways that are not linear"
        if problem is None:
            return ()
        return (f"The Gaussian model may be far off: {problem}. Use estimator 'auto'.",)

    def _column_problem(self, sample: Sample) -> str | None:
        for column in sample.x + sample.y:
            if column.nominal or column.counts.max() > max(5, 0.2 * sample.n_rows):
                return f"column {column.name!r} is discrete or heavily tied"
            if not self.copula and not looks_normal(column):
                return f"column {column.name!r} is far from normal"
        return None


def _rank_losses(correlations: np.ndarray, n_rows: int) -> np.ndarray:
    """The information that the coarseness of ranks is expected to take from each pair."""
    seen, noise = 1 - correlations**2, _RANK_NOISE * correlations**2 / n_rows
    true_spread = 2 * seen / (noise + np.sqrt(noise**2 + 4 * seen))
    return np.log(np.sqrt(seen) / true_spread)


class GaussianFit:
    """Canonical correlations between the parts of x and y that z does not explain linearly."""

    def __init__(self, x: np.ndarray, y: np.ndarray, z: np.ndarray) -> None:
        self.z = _whiten(z - z.mean(axis=0))
        u, v = (_whiten(self._residual(side)) for side in (x, y))
        left, self.correlations, right = np.linalg.svd(u.T @ v / len(x), full_matrices=False)
        self.u, self.v = u @ left, v @ right.T

        unexplained = 1 - self.correlations**2
        exact = (unexplained < 1e-12).any()
        self.plug_in = math.inf if exact else float(-np.log(unexplained).sum() / 2)
        # The log determinant of a Wishart matrix is a sum of log chi-squares.
        halves = (len(x) - 1 - self.z.shape[1] - np.arange(v.shape[1])) / 2
        fewer = halves - u.shape[1] / 2
        self.value = self.plug_in - float(np.sum(digamma(halves) - digamma(fewer)) / 2)
        null_variance = np.sum(polygamma(1, fewer) - polygamma(1, halves)) / 4
        spread = np.sum(self.correlations**2) / (len(x) - 1 - self.z.shape[1])
        self.stderr = math.sqrt(spread + null_variance)

    def _residual(self, side: np.ndarray) -> np.ndarray:
        centred = side - side.mean(axis=0)
        return centred - self.z @ (self.z.T @ centred) / len(side)

    def pointwise(self) -> np.ndarray:
        rho = self.correlations
        squares = self.v**2 - (self.v - rho * self.u) ** 2 / (1 - rho**2)
        return self.value + squares.sum(axis=1) / 2

    def misfits(self) -> bool:
        """Whether a residual, or its size, still depends on squares or products of predictors."""
        rows = slice(None, None, max(1, len(self.u) // _MISFIT_ROWS))
        u, v, z, rho = self.u[rows], self.v[rows], self.z[rows], self.correlations
        return any(
            _depends_on_squares((b - rho * a) / np.sqrt(1 - rho**2), np.c_[a, z])
            for a, b in ((u, v), (v, u))
        )


def _whiten(matrix: np.ndarray) -> np.ndarray:
    """Uncorrelated unit columns with the same span, each as near as can be to an original one."""
    if matrix.shape[1] == 0:
        return matrix
    variances, axes = np.linalg.eigh(matrix.T @ matrix / len(matrix))
    kept = variances > 1e-14
    whitened = matrix @ (axes[:, kept] / np.sqrt(variances[kept]))
    return whitened @ axes.T if kept.all() else whitened


def _depends_on_squares(residuals: np.ndarray, predictors: np.ndarray) -> bool:
    n_rows = len(residuals)
    squares = np.c_[predictors**2, predictors[:, :1] * predictors[:, 1:]]
    pairs = ((residuals, squares), (np.abs(residuals), np.c_[predictors, np.abs(predictors)]))
    for left, right in pairs:
        left, right = left - left.mean(axis=0), right - right.mean(axis=0)
        scores = np.abs(left.T @ right) / np.sqrt(np.square(left).T @ np.square(right) + 1e-9)
        # Both beyond chance and large enough to matter.
        if scores.max(initial=0) > max(-ndtri(1e-4 / max(scores.size, 1)), 0.05 * n_rows**0.5):
            return True
    return False
