"""The default test: do features of X and of Y still covary once Z is regressed out of both?

This is the generalised covariance measure of Shah and Peters (2020), over several families of
features. Its bias is the product of the two regressions' errors, so one good fit is enough.
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from infoflow._independence.adjustment import adjust
from infoflow._independence.covariance.families import Evidence, weigh
from infoflow._independence.covariance.features import Features, describe_sides
from infoflow._independence.serial import is_serial
from infoflow._independence.tails import equivalent_information
from infoflow._independence.verdict import Verdict
from infoflow._inputs import Sample
from infoflow._resampling.surrogates import chunk_sizes, circular_shift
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


def covariance_test(sample: Sample, n_resamples: int | None, run: Run) -> Verdict:
    adjustment = adjust(sample, run.generator("regressors"))
    x, y, modifiers = describe_sides(adjustment, run.generator("features"))
    regression = adjustment.regression
    serial = is_serial(sample, np.vstack([x.linear, x.even]), np.vstack([y.linear, y.even]))
    freedom: float = regression.span.freedom
    if serial:
        freedom = max(regression.span.freedom_of(side.linear) for side in (x, y))
    evidence = weigh(x, y, modifiers, freedom, serial)
    verdict = Verdict(
        statistic=_statistic(evidence, sample.n_rows),
        pvalue=math.exp(evidence.log_pvalue),
        null="residual covariance" + ", long-run variance" * serial,
    )
    if n_resamples is not None:
        task = partial(_resample, x, y, modifiers, serial)
        draws = np.concatenate(run.map(task, chunk_sizes(n_resamples, 25), "Resampling"))
        null = "circular shift of residuals" if serial else "permutation of residuals"
        verdict = Verdict.resampled(verdict.statistic, draws, null)
    doubts = (_UNFINISHED.format(sample.n_rows),) * regression.ran_out
    if verdict.pvalue <= 0.05 and adjustment.log_spreads() is not None:
        strongest = min(evidence.by_family, key=evidence.by_family.__getitem__, default=None)
        doubts += (_SHARED_SPREAD,) * (strongest in _SENSITIVE_TO_SPREAD)
    return replace(
        verdict,
        components={name: math.exp(value) for name, value in evidence.by_family.items()},
        warnings=doubts,
        diagnostics={"serial": serial, "n_regressors": regression.span.rank},
    )


def _statistic(evidence: Evidence, n_rows: int) -> float:
    return equivalent_information(evidence.log_pvalue, n_rows)


def _resample(
    x: Features, y: Features, modifiers: np.ndarray, serial: bool, count: int, run: Run
) -> np.ndarray:
    """The statistic is studentised, so it may be permuted though the spread varies with Z."""
    rng, n_rows, draws = run.generator(), x.linear.shape[1], np.empty(count)
    for draw in range(count):
        run.report(draw / count)
        rows = circular_shift(n_rows, rng) if serial else rng.permutation(n_rows)
        draws[draw] = _statistic(weigh(x.take(rows), y, modifiers, n_rows - 1, serial), n_rows)
    return draws
