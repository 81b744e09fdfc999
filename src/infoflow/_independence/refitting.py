"""Tests that take any estimator as it is: from one fit, or from one fit per resample."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import ndtr

from infoflow._estimators import Estimator
from infoflow._estimators.protocol import standard_error
from infoflow._independence.stand_ins import StandIns
from infoflow._independence.verdict import Verdict
from infoflow._inputs import Sample
from infoflow._runtime import Run


def held_out_test(sample: Sample, estimator: Estimator, run: Run) -> Verdict:
    """One fit: does the model that sees x and y together score better on rows it has not seen?

    Under independence no such model can gain on the truth, so the mean gain is at most zero.
    """
    serial = sample.serial or StandIns.of(sample, run.child("null")).serial
    finding = estimator._estimate(replace(sample, serial=serial), run)
    stderr = max(finding.stderr or 0.0, 1 / sample.n_rows)
    if finding.pointwise is not None:
        stderr = max(stderr, standard_error(finding.pointwise, serial))
    return Verdict(
        statistic=finding.value,
        # Folds train on each other's rows, which can double the variance of their mean.
        pvalue=float(ndtr(-finding.value / (math.sqrt(2) * stderr))),
        null="held-out gain",
        warnings=finding.warnings,
        diagnostics={"serial": serial, "stderr": stderr},
    )


def refitted_test(sample: Sample, estimator: Estimator, n_resamples: int, run: Run) -> Verdict:
    stand_ins = StandIns.of(sample, run.child("null"))
    serial = sample.serial or stand_ins.serial
    stand_ins = replace(stand_ins, sample=replace(stand_ins.sample, serial=serial))
    finding = estimator._estimate(stand_ins.sample, run)
    draws = run.map(partial(_refit, stand_ins, estimator), range(n_resamples), "Refitting")
    verdict = Verdict.resampled(finding.value, np.array(draws), stand_ins.null)
    return replace(verdict, warnings=finding.warnings, diagnostics={"serial": stand_ins.serial})


def _refit(stand_ins: StandIns, estimator: Estimator, index: int, run: Run) -> float:
    return estimator._estimate(stand_ins.draw(run.generator("stand-in")), run).value
