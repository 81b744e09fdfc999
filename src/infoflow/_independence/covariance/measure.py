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
from infoflow._independence.serial import is_serial
from infoflow._independence.tails import equivalent_information
from infoflow._independence.verdict import Verdict
from infoflow._inputs import Sample
from infoflow._models.adjustment import Adjustment
from infoflow._models.least_squares import Span
from infoflow._models.stepwise import Stepwise
from infoflow._resampling.strata import chunk_sizes, circular_shift
from infoflow._runtime import Run

_UNFINISHED = (
    "The conditions act on x or y in more ways than {:,} rows can fit, so the p-value may be too "
    "small. Use more rows, or fewer conditions."
)
_SHARED_SPREAD = (
    "The evidence is mainly that x and y are large in the same rows, and the conditions set the "
    "spread of both. Error in fitting that spread looks the same, so the p-value may be too small."
)
_SENSITIVE_TO_SPREAD = ("both sizes", "smooth", "fine")


def covariance_test(
    sample: Sample, adjusted: tuple[Adjustment, Stepwise], n_resamples: int | None, run: Run
) -> Verdict:
    """`adjusted` comes from `adjust_in_sample`."""
    adjustment, search = adjusted
    x, y = describe_sides(adjustment, search, run.generator("features"))
    weights = modifiers(adjustment.conditions)
    serial = is_serial(sample, np.vstack([x.linear, x.even]), np.vstack([y.linear, y.even]))
    freedom: float = search.span.degrees_of_freedom
    if serial:
        freedom = max(_effective_rows(search.span, side.linear) for side in (x, y))
    evidence = weigh(x, y, weights, freedom, serial)
    verdict = Verdict(
        statistic=_statistic(evidence, sample.n_rows),
        pvalue=math.exp(evidence.log_pvalue),
        null="residual covariance" + ", long-run variance" * serial,
    )
    if n_resamples is not None:
        task = partial(_resample, x, y, weights, serial)
        draws = np.concatenate(run.map(task, chunk_sizes(n_resamples, 25), "Resampling"))
        null = "circular shift of residuals" if serial else "permutation of residuals"
        verdict = Verdict.resampled(verdict.statistic, draws, null)
    doubts = (_UNFINISHED.format(sample.n_rows),) * search.ran_out
    sides = (adjustment.x, adjustment.y)
    if verdict.pvalue <= 0.05 and all(
        any(np.ptp(part.scale, axis=1).any() for part in side) for side in sides
    ):
        strongest = min(evidence.by_family, key=evidence.by_family.__getitem__, default=None)
        doubts += (_SHARED_SPREAD,) * (strongest in _SENSITIVE_TO_SPREAD)
    return replace(
        verdict,
        components={name: math.exp(value) for name, value in evidence.by_family.items()},
        warnings=doubts,
        diagnostics={"serial": serial, "n_regressors": search.span.rank},
    )


def _effective_rows(span: Span, series: np.ndarray) -> float:
    """Slow regressors take more than a row each from a slow series: as much as from its shifts."""
    shifts = (span.n_rows * np.linspace(0.1, 0.9, 9)).astype(int)
    kept = np.mean([np.square(span.residuals(np.roll(series, by, axis=1))).sum() for by in shifts])
    return min(span.degrees_of_freedom, span.n_rows * kept / (np.square(series).sum() + 1e-300))


def _statistic(evidence: Evidence, n_rows: int) -> float:
    return equivalent_information(evidence.log_pvalue, n_rows)


def _resample(
    x: FeatureSets, y: FeatureSets, weights: np.ndarray, serial: bool, count: int, run: Run
) -> np.ndarray:
    """The statistic is studentised, so it may be permuted though the spread varies with Z."""
    rng, n_rows, draws = run.generator(), x.linear.shape[1], np.empty(count)
    for draw in range(count):
        run.report(draw / count)
        rows = circular_shift(n_rows, rng) if serial else rng.permutation(n_rows)
        draws[draw] = _statistic(weigh(x.take(rows), y, weights, n_rows - 1, serial), n_rows)
    return draws
