"""The front door for tests."""

import math
from dataclasses import replace
from typing import Any

from infoflow._errors import InputError, require_count, require_positive
from infoflow._estimators import (
    Density,
    Discrete,
    Estimator,
    choose_estimator,
    resolve_estimator,
    screen,
)
from infoflow._independence.choice import run_test
from infoflow._independence.raw_result import RawTestResult
from infoflow._independence.threshold import threshold_test
from infoflow._inputs import DiscreteSpec, NanPolicy, Sample, Serial, read_sample
from infoflow._inputs.rows import arrange_rows
from infoflow._measures.mutual_information import (
    encoded_width,
    omission_notes,
    require_rows,
    row_settings,
    usable_rows,
)
from infoflow._models.regressor import require_regressor
from infoflow._results import IndependenceResult, emit_warnings
from infoflow._runtime import (
    Progress,
    Run,
    Seed,
    TaskExecutor,
    require_memory,
    single_threaded_blas,
)

# Near the leanest test's peak, so that work which would fit is not refused.
_BYTES_PER_CELL = 60
_SERIES = (
    "Neighbouring rows are alike on both sides, so the null treats them as a series, which raises "
    "the p-value. For repeated measures give groups=, and if the rows are only sorted pass "
    "serial=False."
)


def independence_test(
    x: Any,
    y: Any,
    *,
    given: Any = None,
    groups: Any = None,
    serial: Serial = "auto",
    threshold: float = 0.0,
    n_resamples: int | None = None,
    regressor: Any = None,
    data: Any = None,
    estimator: str | Estimator = "auto",
    discrete: DiscreteSpec = None,
    nan_policy: NanPolicy = "raise",
    rng: Seed = None,
    n_jobs: int = -1,
    device: str = "auto",
    executor: TaskExecutor | None = None,
    progress: Progress = "auto",
) -> IndependenceResult:
    """Test whether `x` and `y` are independent once `given` is known.

    A small p-value is evidence of dependence.

    Args:
        x, y, given, data, discrete, nan_policy: As in `mutual_information`.
        groups: A label for each row, or with `data` a column: the subject, site or trial that
            the row belongs to. The null then takes only the groups as independent.
        serial: Whether the null allows for dependence between neighbouring rows. "auto" does so,
            with a warning, where both sides look like series in the order of the rows.
        threshold: In nats. Above 0, the null is that the information is at most this much, and
            the statistic is its estimate.
        n_resamples: Compare with this many resamples, for a p-value of (b + 1) / (B + 1). By
            default only "ksg" does so, with 199; the others give p-values as small as the
            evidence warrants.
        regressor: A scikit-learn regressor for each column's mean given the conditions, for
            estimator "auto". Its cross-fitted predictions join the conditions.
        estimator: "auto" tests covariances between features of the residuals given Z, or counts
            where the data are discrete. Any other name or option object of `mutual_information`
            makes its estimate the statistic.
        rng, n_jobs, device, executor, progress: As in `mutual_information`.

    Returns:
        An `IndependenceResult`, with a `pvalue`, a `statistic` and the name of its `null`.

    Raises:
        InputError: The data or an argument cannot be used.

    Warns:
        EstimationWarning: The data may not support the p-value. The result keeps each message.

    References:
        Shah and Peters (2020), The hardness of conditional independence testing and the generalised
        covariance measure. Liu and Xie (2020), Cauchy combination test.

    Example:
        >>> from infoflow import datasets
        >>> chain = datasets.gaussian_chain(1000, dim=1, rng=0)
        >>> independence_test(chain.x, chain.z, rng=0).pvalue < 1e-10
        True
        >>> independence_test(chain.x, chain.z, given=chain.y, rng=0).pvalue > 0.05
        True
    """
    named = resolve_estimator(estimator)
    require_regressor(regressor)
    if regressor is not None and named is not None:
        raise InputError(
            "regressor= serves estimator='auto'. For the density test, pass "
            "estimator=Density(regressor=...)."
        )
    if threshold != 0:
        require_positive("threshold", threshold)
    run = Run.start(rng, n_jobs, device, executor, progress)
    sample = read_sample(x, y, given, data, discrete, nan_policy, groups)
    sample, _, notes = arrange_rows(sample, serial)
    with single_threaded_blas():
        result = decide_sample(sample, named, n_resamples, run, regressor, threshold)
    notes += (_SERIES,) * (serial == "auto" and "serial" in result.settings)
    result = replace(result, warnings=notes + result.warnings)
    emit_warnings(result)
    return result


def decide_sample(
    sample: Sample,
    estimator: Estimator | None,
    n_resamples: int | None,
    run: Run,
    regressor: Any = None,
    threshold: float = 0.0,
) -> IndependenceResult:
    """`estimator=None` lets the data choose the test. Warnings are recorded, not emitted."""
    if n_resamples is not None:
        require_count("n_resamples", n_resamples)
    names, notes = sample.names, omission_notes(sample.n_omitted, sample.n_rows)
    sample, dropped = usable_rows(sample, estimator)
    require_rows(sample, estimator, "the {!r} test")
    _require_memory(sample, len(sample.columns))
    screening = screen(sample)
    sample = screening.sample
    if screening.settled is None:
        width = 1 if isinstance(estimator, Discrete) else encoded_width(sample, estimator)
        _require_memory(sample, width)
        result = run_test(sample, estimator, n_resamples, regressor, run)
        if threshold:
            measure = estimator or choose_estimator(sample)[0]
            measure = Density(regressor=regressor) if regressor is not None else measure
            sample = replace(sample, serial=sample.serial or result.diagnostics["serial"])
            result = threshold_test(sample, measure, threshold, result, run.child("threshold"))
    else:
        value = screening.settled.value
        result = RawTestResult(statistic=value, pvalue=float(math.isfinite(value)), null="exact")

    draws = result.null_distribution
    settings = {} if estimator is None else estimator._settings()
    settings |= {"n_resamples": None if draws is None else len(draws)}
    settings |= {} if regressor is None else {"regressor": repr(regressor)}
    settings |= {"threshold": float(threshold)} if threshold else {}
    diagnostics = {"n_omitted": sample.n_omitted, "ignored_columns": screening.ignored}
    notes += dropped + screening.warnings + result.warnings
    return IndependenceResult(
        estimator="auto" if estimator is None else estimator._name,
        settings=settings | row_settings(sample, result.diagnostics.get("serial", False)),
        n_samples=sample.n_rows,
        seed=run.seed,
        variables=names,
        **vars(replace(result, warnings=notes, diagnostics=diagnostics | result.diagnostics)),
    )


def _require_memory(sample: Sample, width: int) -> None:
    require_memory(
        sample.n_rows * width * _BYTES_PER_CELL,
        f"testing {sample.n_rows:,} rows of {len(sample.columns):,} columns",
        "Use a random subset of the rows, fewer columns or categories, or allow more memory.",
    )
