"""A label against a wide side, by held-out logistic regressions (Alain and Bengio 2016).

Probes on four sets of features are stacked (Wolpert 1992). See docs/methods/networks.md.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from infoflow._estimators.density import diagnosis
from infoflow._estimators.density.canonical import Bases
from infoflow._estimators.density.inference import from_bound
from infoflow._estimators.protocol import RawEstimate
from infoflow._inputs import Sample, joint_states
from infoflow._models.cross_fitting import Fold

_MOST_CLASSES, _ROWS_PER_CLASS, _ROWS_PER_STRATUM = 200, 5, 25
# Ridge penalties on features whose widest has unit variance, strongest first.
_PENALTIES = 0.25 ** np.arange(1, 11)
# The search for a penalty ends once held-out rows lose this many nats against the best so far.
_OVERFITTED = 0.004
_N_SQUARED, _N_SCREENED = 12, 12


def suits_probes(sample: Sample) -> bool:
    """Whether y is one label, and its law given the conditions can be had by counting."""
    label, *others = sample.y
    n_rows = sample.n_rows
    if others or label.n_levels > min(_MOST_CLASSES, n_rows / _ROWS_PER_CLASS):
        return False
    return joint_states(sample.z, n_rows).max() < n_rows / _ROWS_PER_STRATUM


def probe_estimate(sample: Sample, x: Bases, folds: Sequence[Fold]) -> RawEstimate:
    """The held-out gain in log likelihood, plus what the probes lose by their own variance."""
    task = _Classification.of(sample, folds)
    probes = [task.best_probe(features) for features in _feature_sets(x, task)]
    weights = task.stacking_weights([task.held_out(logits) for logits in probes])
    logits = np.tensordot(weights.astype(np.float32), probes, 1)
    bound = from_bound(task.gains(task.held_out(logits)), sample)
    assert bound.interval is not None and bound.pointwise is not None
    variance, (low, high) = task.variance_loss(logits), bound.interval
    is_short = diagnosis.is_large(2 * variance, bound.value)
    return replace(
        bound,
        warnings=(diagnosis.still_improving(sample),) * is_short,
        value=bound.value + variance,
        interval=(low, high + 2 * variance),
        pointwise=bound.pointwise + variance,
        diagnostics={"excess_risk": variance, "probe_weights": weights},
    )


@dataclass(frozen=True)
class _Classification:
    """Logits are shaped (fold, class, row), and add to the log shares in each row's stratum."""

    flags: np.ndarray
    strata: np.ndarray
    log_shares: np.ndarray
    training: np.ndarray  # (fold, 1, row): each row's weight in the fold's fit
    own_folds: np.ndarray

    @classmethod
    def of(cls, sample: Sample, folds: Sequence[Fold]) -> Self:
        flags = np.ascontiguousarray(sample.y[0].indicators().T, dtype=np.float32)
        strata = joint_states(sample.z, sample.n_rows)
        training = np.zeros((len(folds), 1, sample.n_rows), dtype=np.float32)
        own_folds = np.empty(sample.n_rows, dtype=int)
        for place, fold in enumerate(folds):
            training[place, 0, fold.training] = 1 / len(fold.training)
            own_folds[fold.held_out] = place
        log_shares = np.log(_stratum_means(flags, strata) + 1e-12)
        return cls(flags, strata, log_shares, training, own_folds)

    def log_chances(self, logits: np.ndarray) -> np.ndarray:
        totals = logits + self.log_shares
        totals -= totals.max(axis=-2, keepdims=True)
        totals -= np.log(np.exp(totals.clip(-50)).sum(axis=-2, keepdims=True))
        return totals.clip(-50)  # subnormal numbers are slow

    def held_out(self, logits: np.ndarray) -> np.ndarray:
        return np.take_along_axis(logits, self.own_folds[None, None], axis=0)[0]

    def gains(self, held_out: np.ndarray) -> np.ndarray:
        ratios = self.log_chances(held_out) - self.log_shares
        return np.sum(ratios * self.flags, axis=0, dtype=float)

    def best_probe(self, features: np.ndarray) -> np.ndarray:
        """`features` is (feature, row), or (fold, feature, row) where each fold has its own."""
        features = features - _stratum_means(features, self.strata)
        variances = np.square(features).mean(axis=-1)[..., None, :]
        weights = np.zeros((len(self.training), len(self.flags), features.shape[-2]))
        best_gain = -np.inf
        for penalty in _PENALTIES * variances.max() + 1e-12:
            weights = self._fit(features, variances, weights, penalty / len(self.flags))
            logits = _product(weights.astype(np.float32), features)
            gain = self.gains(self.held_out(logits)).mean()
            if gain > best_gain:
                best, best_gain = logits, gain
            elif gain < best_gain - _OVERFITTED:
                break
        return best

    def _fit(
        self, features: np.ndarray, variances: np.ndarray, start: np.ndarray, penalty: float
    ) -> np.ndarray:
        """All folds at once, so that they share each pass over the features."""
        from scipy.optimize import minimize

        # Features are nearly uncorrelated, so this makes the curvature alike on every axis.
        steps = 1 / np.sqrt(variances / (4 * len(self.flags)) + penalty)
        targets = self.flags * self.training

        def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            weights = flat.reshape(start.shape) * steps
            log_chances = self.log_chances(_product(weights.astype(np.float32), features))
            pulls = np.exp(log_chances) * self.training - targets
            height = penalty * np.vdot(weights, weights) / 2 - np.vdot(log_chances, targets)
            return height, ((_product(pulls, features.mT) + penalty * weights) * steps).ravel()

        options = {"ftol": 1e-4, "maxiter": 60, "maxcor": 5}
        found = minimize(
            loss, (start / steps).ravel(), jac=True, method="L-BFGS-B", options=options
        )
        return found.x.reshape(start.shape) * steps

    def stacking_weights(self, held_out: list[np.ndarray]) -> np.ndarray:
        """They need not add up to 1, which also undoes the shrinkage of the ridge."""
        from scipy.optimize import minimize

        probes = np.array(held_out, dtype=float)

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            log_chances = self.log_chances(np.tensordot(weights, probes, 1))
            gradient = np.tensordot(probes, np.exp(log_chances) - self.flags)
            return -np.vdot(log_chances, self.flags), gradient

        return minimize(loss, np.zeros(len(probes)), jac=True, bounds=[(0, 4)] * len(probes)).x

    def variance_loss(self, logits: np.ndarray) -> float:
        """What held-out rows would gain if the probe were averaged over all training sets.

        This is the grouped jackknife (Shao and Wu 1989), among the folds that all trained on a
        row, so that the row's own label does not set them apart.
        """
        n_others = len(logits) - 1
        if n_others < 2:
            return 0.0
        held_out = self.held_out(logits)
        chances = np.exp(self.log_chances(held_out))
        offsets = logits - (logits.sum(axis=0) - held_out) / n_others
        offsets -= np.sum(offsets * chances, axis=1, keepdims=True)
        squares = np.square(offsets).sum(axis=0) - np.square(self.held_out(offsets))
        return float(np.sum(squares * chances, axis=0).mean() / 2 * n_others / (n_others - 1))


def _feature_sets(x: Bases, task: _Classification) -> Iterator[np.ndarray]:
    yield x.linear
    yield x.kernel
    leading = x.linear[:_N_SQUARED] / x.linear[:_N_SQUARED].std(axis=1, keepdims=True)
    first, second = np.triu_indices(len(leading))
    yield leading[first] * leading[second]
    # For a link through a few of many columns (Fan and Lv 2008).
    links = _product((task.flags - np.exp(task.log_shares)) * task.training, x.columns.T)
    yield x.columns[np.argsort(-np.square(links).sum(axis=1))[:, :_N_SCREENED]]


def _product(by_fold: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`by_fold @ matrix`. NumPy would read a shared matrix once for each fold."""
    if matrix.ndim == 3:
        return by_fold @ matrix
    return (by_fold.reshape(-1, len(matrix)) @ matrix).reshape(*by_fold.shape[:2], -1)


def _stratum_means(values: np.ndarray, strata: np.ndarray) -> np.ndarray:
    counts = np.bincount(strata)
    in_order = values.take(np.argsort(strata, kind="stable"), axis=-1)
    sums = np.add.reduceat(in_order, np.cumsum(counts) - counts, axis=-1, dtype=float)
    return (sums / counts).astype(np.float32).take(strata, axis=-1)
