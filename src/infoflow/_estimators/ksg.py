"""The nearest-neighbour estimator of Kraskov, Stögbauer and Grassberger, with conditions."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import digamma, polygamma

from infoflow._errors import require_choice, require_count
from infoflow._estimators.gaussian import GaussianFit
from infoflow._estimators.protocol import Estimator, RawEstimate, normal_interval, standard_error
from infoflow._inputs import Column, Sample, Variable, joint_states, stack
from infoflow._inputs.scaling import normal_scores
from infoflow._runtime import Run

# Both are relative to the spread of the numeric columns.
_JITTER = 1e-10
_CATEGORY_GAP = 100.0
# Above this many numeric columns, the bias is commonly larger than the sampling error.
_MOST_COLUMNS_FOR_INTERVAL = 3
_MOST_COLUMNS_UNWARNED = 8
_CHECK_ROWS = 20_000
# Neighbours share their errors, which the spread of the rows misses. In simulations that adds
# between 0.6 and 2 times the variance of the log volume of one ball.
_SHARED_ERROR = 1.5
_TOO_LOW = "KSG may be far too low: {}. Use estimator 'auto'."


@dataclass(frozen=True, kw_only=True)
class KSG(Estimator):
    """Nearest neighbours in the maximum norm; sound in a few dimensions, and low in many.

    Args:
        k: Neighbours. More lower the variance and raise the bias.
        scale: Replace each numeric column by the normal scores of its ranks. With False,
            distances are taken in the values as given.

    References:
        Kraskov, Stögbauer and Grassberger (2004), Estimating mutual information. Frenzel and Pompe
        (2007), Partial mutual information for coupling analysis of multivariate time series.

    Example:
        >>> import infoflow as fl
        >>> task, estimator = fl.datasets.synthetic(2000, rng=0), KSG(k=10)
        >>> found = fl.mutual_information(task.x, task.y, estimator=estimator, rng=0)
        >>> abs(found.value - task.truth) < 0.05
        True
    """

    _name = "ksg"

    k: int = 4
    scale: bool = True

    def __post_init__(self) -> None:
        require_count("k", self.k)
        require_choice("scale", self.scale, (True, False))

    def _fewest_rows(self, sample: Sample) -> int:
        return self.k + 1

    def _estimate(self, sample: Sample, run: Run) -> RawEstimate:
        # Ties are broken in sorted order, so the order in which the rows came cannot matter.
        order = np.arange(sample.n_rows) if sample.serial else _sorted_rows(sample)
        sides, gap = self._coordinates(sample, order, run)
        roles = np.repeat(list("xyz"), [side.shape[1] for side in sides])
        subspaces = [np.flatnonzero(np.isin(roles, list(kept))) for kept in ("xz", "yz", "z")]
        counts = np.full((4, sample.n_rows), self.k)
        radii, counts[1:, order] = self._search(np.hstack(sides), subspaces, sample.serial, run)
        _count_atoms(sample, self.k, counts)

        pointwise = np.array([1, -1, -1, 1]) @ digamma(counts)
        value, stderr = (
            float(pointwise.mean()),
            self._standard_error(pointwise, counts, sample.serial),
        )
        problem = self._problem(sample, counts, float(np.mean(radii > gap / 2)))
        linear, linear_stderr = (-math.inf, 0.0) if problem else _copula_estimate(sample)
        deficit, noise = linear - value, max(stderr, linear_stderr)
        if problem is None and deficit > 0.05 + 0.05 * abs(value) + 2 * noise:
            problem = f"a Gaussian copula finds {linear:.3g} nats"
        few_columns = _count_continuous(sample) <= _MOST_COLUMNS_FOR_INTERVAL
        trusted = problem is None and few_columns and deficit < 2 * noise
        return RawEstimate(
            value=value,
            stderr=stderr,
            interval=normal_interval(value, stderr) if trusted else None,
            pointwise=pointwise,
            warnings=(_TOO_LOW.format(problem),) if problem else (),
        )

    def _search(
        self, points: np.ndarray, subspaces: list[np.ndarray], serial: bool, run: Run
    ) -> tuple[np.ndarray, np.ndarray]:
        from infoflow._kernels.max_norm import neighbour_counts
        from infoflow._kernels.theiler import choose_window, distant_neighbour_counts

        if serial and (window := choose_window(points, self.k)):
            return distant_neighbour_counts(points, subspaces, self.k, window, run)
        return neighbour_counts(points, subspaces, self.k, run)

    def _coordinates(
        self, sample: Sample, order: np.ndarray, run: Run
    ) -> tuple[list[np.ndarray], float]:
        columns, rng = [c for c in sample.columns if not c.nominal], run.generator("ties")
        placed = run.threads_only().map(lambda column, _: self._place(column), columns, "Scaling")
        # A power of two changes no digit, and keeps any unit within the kernels' range.
        spread, exponent = np.frexp(max(map(np.ptp, placed), default=1.0))
        numeric = {
            c: np.ldexp(values, -exponent) for c, values in zip(columns, placed, strict=True)
        }
        gap = _CATEGORY_GAP * spread

        def axes(column: Column) -> list[np.ndarray]:
            if column.nominal:  # in the maximum norm, any two binary codes are equally far apart
                n_bits = (column.n_levels - 1).bit_length()
                exact = [gap * (column.codes >> bit & 1) for bit in range(n_bits)]
            else:
                exact = [numeric[column]]
            if not self.scale and not column.nominal and column.tied_share == 0:
                return [exact[0][order]]
            # Noise far below every gap changes no information and leaves no two distances equal.
            size = _JITTER * gap / _CATEGORY_GAP
            return [values[order] + size * rng.random(len(order)) for values in exact]

        def matrix(variable: Variable) -> np.ndarray:
            return stack([axis for column in variable for axis in axes(column)], len(order))

        return [matrix(side) for side in (sample.x, sample.y, sample.z)], gap

    def _place(self, column: Column) -> np.ndarray:
        return normal_scores(column) if self.scale else column.values - np.median(column.values)

    def _standard_error(self, pointwise: np.ndarray, counts: np.ndarray, serial: bool) -> float:
        n_rows = len(pointwise)
        shared = _SHARED_ERROR * polygamma(1, self.k) * np.mean(counts[0] == self.k) / n_rows
        # Counts of atoms can all agree, and still be off by about one row.
        return math.hypot(standard_error(pointwise, serial), math.sqrt(shared), 1 / n_rows)

    def _problem(self, sample: Sample, counts: np.ndarray, crossing: float) -> str | None:
        """`crossing` is the share of rows whose ball reaches into another category."""
        if crossing > 0.1:
            return f"there are too few rows per state ({crossing:.0%} have under k in theirs)"
        # A ball that gains almost no rows when x or y is left out has no room to show more.
        cramped = (counts[1:3].max(axis=0) < 1.5 * counts[0]) & (counts[3] > 3 * counts[0])
        if np.mean(cramped & (counts[0] == self.k)) > 0.3:
            return "the dependence is too strong for this many rows, so it is near its ceiling"
        if (n_columns := _count_continuous(sample)) > _MOST_COLUMNS_UNWARNED:
            return f"neighbours are not near in {n_columns} dimensions"
        return None


def _sorted_rows(sample: Sample) -> np.ndarray:
    for column in sample.columns:
        if column.tied_share == 0:
            return np.argsort(column.codes)
    return np.lexsort([column.codes for column in sample.columns])


def _count_atoms(sample: Sample, k: int, counts: np.ndarray) -> None:
    """Where more than k rows are identical, count them instead (Gao et al. 2017)."""
    if any(column.tied_share == 0 for column in sample.columns):
        return
    x, y, z = sample.x, sample.y, sample.z
    states = [joint_states(part, sample.n_rows) for part in (x + y + z, x + z, y + z, z)]
    company = np.array([np.bincount(state)[state] for state in states])
    # Well above k, so that which rule a row gets says little about its count.
    on_atom = company[0] > 4 * k
    counts[:, on_atom] = company[:, on_atom]


def _count_continuous(sample: Sample) -> int:
    return sum(not column.nominal and column.n_levels > 2 for column in sample.columns)


def _copula_estimate(sample: Sample) -> tuple[float, float]:
    """A value and its standard error; −∞ where a Gaussian copula does not apply."""
    n_rows = min(sample.n_rows, _CHECK_ROWS)
    if n_rows < 4 * len(sample.columns) or any(c.tied_share > 0.5 for c in sample.columns):
        return -math.inf, 0.0
    rows = np.linspace(0, sample.n_rows - 1, n_rows).astype(int)
    x, y, z = (
        stack([normal_scores(column)[rows] for column in side], n_rows)
        for side in (sample.x, sample.y, sample.z)
    )
    fit = GaussianFit(x, y, z)
    if not math.isfinite(fit.value) or fit.misfits():
        return -math.inf, 0.0
    return fit.value, fit.stderr
