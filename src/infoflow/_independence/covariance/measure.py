"""The default test: do features of X and of Y still covary once Z is regressed out of both?

This is the generalised covariance measure of Shah and Peters (2020), over several families of
features. Its bias is the product of the two regressions' errors, so one good fit is enough.
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from infoflow._independence.covariance.alternatives import Evidence, weigh
from infoflow._independence.covariance.feature_sets import FeatureSets, describe_sides, modifiers
from infoflow._independence.covariance.products import Null
from infoflow._independence.raw_result import RawTestResult
from infoflow._independence.serial import is_serial
from infoflow._independence.tails import equivalent_information
from infoflow._inputs import Sample
from infoflow._inputs.column import listed
from infoflow._models.adjustment import Adjustment
from infoflow._models.least_squares import Span
from infoflow._models.stepwise import Stepwise
from infoflow._resampling.strata import chunk_sizes, circular_shift
from infoflow._runtime import Run

_MISFIT = (
    "The conditions ({conditions}) act on {x} and {y} in more detail than {n_rows:,} rows can fit, "
    "and what is missed looks like dependence. The test allows for that only roughly, so its "
    "p-value may be too small or too large."
)
_NO_POWER = (
    "There are only {:,} rows for {:,} columns and categories, so the test can miss all but the "
    "plainest dependence. A large p-value says little here."
)
# Misfit is sought only where it could change the conclusion, and fitted this many times at most.
_LOG_SUSPECT, _MOST_REFITS = math.log(0.2), 2
# Evidence of which misfit may explain a smaller share than this stands without a warning.
_NOTABLE_MISFIT = 0.3
# The squared bias of a fit, as a multiple of its variance: measured on kinks in five dimensions.
_MOST_SQUARED_BIAS = 4


def covariance_test(
    sample: Sample, adjusted: tuple[Adjustment, Stepwise], n_resamples: int | None, run: Run
) -> RawTestResult:
    """`adjusted` comes from `adjust_in_sample`. Any groups' rows must be together."""
    adjustment, search = adjusted
    drafts = describe_sides(adjustment, search, run.generator("features"))
    weights = modifiers(adjustment.conditions)
    for refit in range(_MOST_REFITS + 1):
        x, y = (draft.cleaned(search.span) for draft in drafts)
        null = _null(sample, x, y, search.span)
        evidence = weigh(x, y, weights, null)
        probe = search.probe() if evidence.log_pvalue < _LOG_SUSPECT else None
        if probe is not None:
            evidence = weigh(x, y, weights, replace(null, probe=search.span.new_axes(probe)))
        if probe is None or not evidence.misfit or refit == _MOST_REFITS:
            break
        search.span.add(probe)

    name = ", sums by group" if sample.groups is not None else ", long-run variance" * null.serial
    result = RawTestResult(
        statistic=_statistic(evidence, sample.n_rows),
        pvalue=math.exp(evidence.log_pvalue),
        null="residual covariance" + name,
    )
    if n_resamples is not None:
        shifts = null.serial or sample.groups is not None
        task = partial(_resample, x, y, weights, replace(null, dof=sample.n_rows - 1), shifts)
        draws = np.concatenate(run.map(task, chunk_sizes(n_resamples, 25), "Resampling"))
        name = "circular shift of residuals" if shifts else "permutation of residuals"
        result = RawTestResult.resampled(result.statistic, draws, name)

    warnings, width = [], len(x.columns) + len(y.columns) + len(adjustment.conditions)
    # A smoother's squared bias is of the order of its variance, even where no probe can show it.
    reach = _MOST_SQUARED_BIAS * search.n_selected / math.sqrt(null.dof + 1)
    is_within_reach = result.pvalue <= 0.05 and 2 * sample.n_rows * result.statistic < reach**2
    if sample.z and (
        evidence.misfit > _NOTABLE_MISFIT
        or is_within_reach
        or (search.ran_out and result.pvalue <= 0.05)
    ):
        names = {
            role: listed(side)
            for role, side in (("x", sample.x), ("y", sample.y), ("conditions", sample.z))
        }
        warnings.append(_MISFIT.format(**names, n_rows=sample.n_rows))
    if result.pvalue > 0.05 and width > sample.n_rows / 2:
        warnings.append(_NO_POWER.format(sample.n_rows, width))
    return replace(
        result,
        components={family: math.exp(value) for family, value in evidence.by_family.items()},
        warnings=tuple(warnings),
        diagnostics={
            "serial": null.serial,
            "n_regressors": search.span.rank,
            "misfit": evidence.misfit,
        },
    )


def _null(sample: Sample, x: FeatureSets, y: FeatureSets, span: Span) -> Null:
    serial = is_serial(sample, np.vstack([x.linear, x.even]), np.vstack([y.linear, y.even]))
    if not serial:
        return Null(span.degrees_of_freedom, False)
    dof = max(_effective_rows(span, side.linear) for side in (x, y))
    if sample.groups is None:
        return Null(dof, True)
    return Null(dof, False, np.unique(sample.groups, return_index=True)[1])


def _effective_rows(span: Span, series: np.ndarray) -> float:
    """Slow regressors take more than a row each from a slow series: as much as from its shifts."""
    shifts = (span.n_rows * np.linspace(0.1, 0.9, 9)).astype(int)
    kept = np.mean([np.square(span.residuals(np.roll(series, by, axis=1))).sum() for by in shifts])
    return min(span.degrees_of_freedom, span.n_rows * kept / (np.square(series).sum() + 1e-300))


def _statistic(evidence: Evidence, n_rows: int) -> float:
    return equivalent_information(evidence.log_pvalue, n_rows)


def _resample(
    x: FeatureSets,
    y: FeatureSets,
    weights: np.ndarray,
    null: Null,
    shifts: bool,
    count: int,
    run: Run,
) -> np.ndarray:
    """The statistic is studentised, so it may be permuted though the spread varies with Z."""
    rng, n_rows, draws = run.generator(), x.linear.shape[1], np.empty(count)
    for draw in range(count):
        run.report(draw / count)
        rows = circular_shift(n_rows, rng) if shifts else rng.permutation(n_rows)
        draws[draw] = _statistic(weigh(x.take(rows), y, weights, null), n_rows)
    return draws
