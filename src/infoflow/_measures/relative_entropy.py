"""The front door for how far one sample's law is from another's."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import digamma, log_expit, logit

from infoflow._errors import InputError
from infoflow._estimators import (
    Density,
    Discrete,
    Estimator,
    Gaussian,
    choose_estimator,
    resolve_estimator,
    screen,
)
from infoflow._estimators.protocol import Z_95, RawEstimate, standard_error
from infoflow._inputs import DiscreteSpec, NanPolicy, Sample, joint_states
from infoflow._inputs.rows import looks_serial
from infoflow._inputs.scaling import dummies, standardise
from infoflow._inputs.two_samples import read_two_samples
from infoflow._measures.mutual_information import omission_notes, usable_rows
from infoflow._models.conditional import ConditionalLearner, Responses
from infoflow._models.cross_fitting import Fold, Problem, choose, cross_fit, folds_for
from infoflow._models.variables import Nominal, encode_features
from infoflow._results import Estimate, emit_warnings
from infoflow._runtime import Progress, Run, Seed, TaskExecutor, single_threaded_blas

_FEWEST_ROWS = 10
# Without a warning: the share of p's rows that may lie where q has none, and the share of one more
# than the value that may rest on extrapolation.
_MOST_UNSEEN, _MOST_EXTRAPOLATED = 0.05, 0.1
# The share of its value that a fitted ratio may miss unseen, as in the default estimator.
_APPROXIMATION_ERROR = 0.03
_BEYOND = (
    "Some rows of p lie where q has almost none, so the value rests on extrapolation. The "
    "divergence may be much larger, or infinite."
)
_SERIES = (
    "Neighbouring rows are alike, so they were treated as a series, which widens the interval."
)


def divergence(
    p: Any,
    q: Any,
    *,
    data: Any = None,
    estimator: str | Estimator = "auto",
    discrete: DiscreteSpec = None,
    nan_policy: NanPolicy = "raise",
    rng: Seed = None,
    n_jobs: int = -1,
    device: str = "auto",
    executor: TaskExecutor | None = None,
    progress: Progress = "auto",
) -> Estimate:
    """The Kullback–Leibler divergence KL(p ‖ q) between the laws of two samples, in nats.

    Args:
        p, q: The samples, in the forms of `mutual_information`. They may differ in length. Their
            columns are paired by name where the names agree, and otherwise by position.
        estimator: "auto", "discrete" (counts), "gaussian" (a normal law for each sample), or
            "density" (a classifier that tells the samples apart), or a `Density` object.
        nan_policy: "raise" on a missing value, or "omit" its row from that sample.
        data, discrete, rng, n_jobs, device, executor, progress: As in `mutual_information`.

    Returns:
        An `Estimate`, whose `n_samples` counts the rows of both. Where p has rows that q could
        hardly give, it warns, and the interval has no upper end.

    Raises:
        InputError: The data or an argument cannot be used.

    Example:
        >>> import numpy as np
        >>> p, q = np.random.default_rng(0).normal(size=(2, 5000))
        >>> round(divergence(p + 1, q, rng=0).value, 1)
        0.5

    References:
        Nguyen, Wainwright and Jordan (2010), Estimating divergence functionals and the likelihood
        ratio by convex risk minimization. Ionides (2008), Truncated importance sampling.
    """
    named, run = resolve_estimator(estimator), Run.start(rng, n_jobs, device, executor, progress)
    if not isinstance(named, Density | Discrete | Gaussian | None):
        raise InputError(
            f"the estimator of a divergence is 'auto', 'density', 'discrete' or 'gaussian', not "
            f"{named._name!r}"
        )
    sample, variables = read_two_samples(p, q, data, discrete, nan_policy)
    omitted = omission_notes(sample.n_omitted, sample.n_rows)
    sample, repeats = usable_rows(sample, named)
    is_p = sample.y[0].values == 1
    sizes = {"p": int(is_p.sum()), "q": int(np.sum(~is_p))}
    for role, size in sizes.items():
        if size < _FEWEST_ROWS:
            raise InputError(f"too few rows: {role} needs at least {_FEWEST_ROWS}, and has {size}")
    sample = replace(sample, x=screen(sample).sample.x)
    sample = replace(sample, serial=looks_serial(replace(sample, y=sample.x)))
    chosen = named or choose_estimator(sample)[0]
    with single_threaded_blas():
        if not sample.x:
            found = RawEstimate(value=0.0, stderr=0.0, interval=(0.0, 0.0))
        elif isinstance(chosen, Discrete):
            found = _from_counts(sample, is_p)
        else:
            found = _from_ratios(sample, is_p, chosen, run)
    notes = omitted + repeats + (_SERIES,) * sample.serial + found.warnings
    estimate = Estimate(
        estimator=chosen._name,
        settings=chosen._settings() | {"quantity": "divergence", "rows": sizes},
        variables=variables,
        n_samples=sample.n_rows,
        seed=run.seed,
        **vars(replace(found, warnings=notes)),
    )
    emit_warnings(estimate)
    return estimate


def _from_counts(sample: Sample, is_p: np.ndarray) -> RawEstimate:
    """The digamma of one more than a count is nearly unbiased for the log of its mean."""
    states, n_p, n_q = joint_states(sample.x, sample.n_rows), is_p.sum(), np.sum(~is_p)
    in_p, in_q = (np.bincount(states, rows) for rows in (is_p, ~is_p))
    logs = digamma(in_p.clip(1)) - digamma(n_p) - digamma(in_q + 1) + digamma(n_q + 1)
    ratios = (in_p / n_p) / ((in_q + 1) / (n_q + 1))
    stderr = math.hypot(
        standard_error(logs[states[is_p]], sample.serial),
        standard_error(ratios[states[~is_p]], sample.serial),
    )
    # Where the laws are alike the error is a chi-square, which the spread of the rows misses.
    stderr = math.hypot(stderr, math.sqrt((len(logs) - 1) / 2) * (1 / n_p + 1 / n_q))
    unseen = in_p[in_q == 0]
    is_beyond = unseen.max(initial=0) > _clear_absence(n_p, n_q, len(logs))
    is_beyond |= unseen.sum() > max(_MOST_UNSEEN * n_p, _clear_absence(n_p, n_q, 1))
    return _summary(float(logs[states[is_p]].mean()), stderr, 0.0, unseen.sum() / n_p, is_beyond)


def _from_ratios(sample: Sample, is_p: np.ndarray, estimator: Estimator, run: Run) -> RawEstimate:
    """Fits log(p / q), and scores each row by a fit that never saw it."""
    folds = _folds(sample, is_p, getattr(estimator, "n_folds", Density.n_folds), run)
    fits = []
    if isinstance(estimator, Gaussian) or not any(column.nominal for column in sample.x):
        fits.append(_normal_log_ratios(sample, is_p, folds))
    if isinstance(estimator, Density):
        fits.append(_classified_log_ratios(sample, is_p, folds, estimator, run))
    n_p, n_q = int(is_p.sum()), int(np.sum(~is_p))
    signs, odds = 2 * is_p - 1, math.log(n_p / n_q)
    place = choose([log_expit(signs * (held_out + odds)) for held_out, _ in fits])
    logs, fitted_logs = fits[place]

    def one_step(logs: np.ndarray, cap: float) -> tuple[np.ndarray, np.ndarray]:
        """With true ratios r, min(r, c) has the same mean under q as min(1, c / r) under p."""
        capped = np.minimum(logs, math.log(cap))
        return (logs + np.exp(capped - logs))[is_p], -np.exp(capped)[~is_p]

    # A low cap steadies the value, and leaves more of its error to the fit. The rows' spread under
    # Ionides's cap includes that error.
    held_out, fitted = (
        sum(float(part.mean()) for part in one_step(own, n_q ** (1 / 3)))
        for own in (logs, fitted_logs)
    )
    errors = [standard_error(part, sample.serial) for part in one_step(logs, n_q**0.5)]
    # A fit scores as far above its ideal on its own rows as below on others (Akaike 1973).
    excess_risk = max(fitted - held_out, 0.0) / 2
    stderr = math.hypot(*errors, math.sqrt((excess_risk + 1 / n_p + 1 / n_q) / min(n_p, n_q)))
    value = held_out + excess_risk
    extrapolated = float(np.mean((logs[is_p] - math.log(n_q) / 2).clip(0)))
    above = excess_risk + extrapolated + _APPROXIMATION_ERROR * abs(value)
    n_past = np.sum(logs[is_p] > logs[~is_p].max())
    is_beyond = n_past > max(_MOST_UNSEEN * n_p, _clear_absence(n_p, n_q, 1))
    is_beyond |= extrapolated > _MOST_EXTRAPOLATED * (1 + abs(value))
    found = _summary(value, stderr, excess_risk, above, is_beyond)
    diagnostics = {"excess_risk": excess_risk, "extrapolated": extrapolated}
    return replace(found, alternatives={"held_out": held_out}, diagnostics=diagnostics)


def _clear_absence(n_p: int, n_q: int, n_places: int) -> float:
    """Under one law, one run in 100 has a place with this many rows of p and none of q."""
    return math.log(100 * n_places) / math.log1p(n_q / n_p)


def _summary(
    value: float, stderr: float, below: float, above: float, is_beyond: bool
) -> RawEstimate:
    high = math.inf if is_beyond else max(value, 0.0) + Z_95 * stderr + above
    return RawEstimate(
        value=max(value, 0.0),
        stderr=stderr,
        interval=(max(value - Z_95 * stderr - below, 0.0), high),
        warnings=(_BEYOND,) * bool(is_beyond),
    )


def _folds(sample: Sample, is_p: np.ndarray, n_folds: int, run: Run) -> list[Fold]:
    """Each holds the same share of both samples. The rows of p come first."""
    n_p, rng = int(is_p.sum()), run.generator("folds")
    n_folds = min(n_folds, n_p, sample.n_rows - n_p)
    in_p, in_q = (
        folds_for(replace(sample, n_rows=size), n_folds, rng) for size in (n_p, sample.n_rows - n_p)
    )
    # Shuffled, or a network would validate on stretches that hold one sample alone.
    return [
        Fold(
            a.number,
            rng.permutation(np.r_[a.training, n_p + b.training]),
            np.r_[a.held_out, n_p + b.held_out],
        )
        for a, b in zip(in_p, in_q, strict=True)
    ]


def _normal_log_ratios(
    sample: Sample, is_p: np.ndarray, folds: list[Fold]
) -> tuple[np.ndarray, np.ndarray]:
    """For each row, from the fit that held it out, and from one that did not."""
    values = np.vstack(
        [dummies(column) if column.nominal else standardise(column.values) for column in sample.x]
    ).T
    logs = np.zeros((2, sample.n_rows))
    for fold, following in zip(folds, folds[1:] + folds[:1], strict=True):
        for sign, is_own in ((1, is_p), (-1, ~is_p)):
            own = values[fold.training[is_own[fold.training]]]
            spread = np.atleast_2d(np.cov(own.T)) + 1e-9 * np.eye(values.shape[1])
            root = np.linalg.cholesky(spread)
            for kept, rows in zip(logs, (fold.held_out, following.held_out), strict=True):
                noise = np.linalg.solve(root, (values[rows] - own.mean(axis=0)).T)
                kept[rows] -= sign * (
                    np.square(noise).sum(axis=0) / 2 + np.log(root.diagonal()).sum()
                )
    return logs[0], logs[1]


def _classified_log_ratios(
    sample: Sample, is_p: np.ndarray, folds: list[Fold], estimator: Density, run: Run
) -> tuple[np.ndarray, np.ndarray]:
    """The same from the odds that a row belongs to p, less the odds of the samples' sizes."""
    features = encode_features(sample.x, sample.n_rows, absorb=False)
    learner = ConditionalLearner(estimator.n_components * estimator.networks)
    problem = Problem(learner, features, Responses((Nominal(is_p.astype(np.int32), 2),)))
    (fit,) = cross_fit([problem], folds, run, "Telling the samples apart")
    logs = np.zeros((2, sample.n_rows))
    for model, fold, following in zip(fit.models, folds, folds[1:] + folds[:1], strict=True):
        share = is_p[fold.training].mean()
        for kept, rows in zip(logs, (fold.held_out, following.held_out), strict=True):
            as_p = Responses((Nominal(np.ones(len(rows), dtype=np.int32), 2),))
            chances = np.exp(model.log_prob(features.take(rows), as_p))
            kept[rows] = logit(chances) - logit(share)
    return logs[0], logs[1]
