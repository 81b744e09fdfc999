"""Tests that take any estimator as it is: from one fit, or from one fit per resample."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import ndtr

from infoflow._estimators import Estimator
from infoflow._estimators.protocol import standard_error
from infoflow._independence.surrogates import Surrogates
from infoflow._independence.verdict import Verdict
from infoflow._inputs import Sample
from infoflow._runtime import Run


def held_out_test(sample: Sample, estimator: Estimator, run: Run) -> Verdict:
    """One fit: does the model that sees x and y together score better on rows it has not seen?

    Under independence no such model can gain on the truth, so the mean gain is at most zero.
    """
    serial = sample.serial or Surrogates.of(sample, run.child("null")).serial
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
    surrogates = Surrogates.of(sample, run.child("null"))
    serial = sample.serial or surrogates.serial
    surrogates = replace(surrogates, sample=replace(surrogates.sample, serial=serial))
    finding = estimator._estimate(surrogates.sample, run)
    draws = run.map(partial(_refit, surrogates, estimator), range(n_resamples), "Refitting")
    verdict = Verdict.resampled(finding.value, np.array(draws), surrogates.null)
    return replace(verdict, warnings=finding.warnings, diagnostics={"serial": surrogates.serial})


def _refit(surrogates: Surrogates, estimator: Estimator, index: int, run: Run) -> float:
    return estimator._estimate(surrogates.draw(run.generator("surrogate")), run).value
