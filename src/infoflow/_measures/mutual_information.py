"""The front door for I(X;Y|Z)."""

from dataclasses import replace
from typing import Any

import numpy as np

from infoflow._errors import InputError
from infoflow._estimators import (
    Density,
    Discrete,
    Estimator,
    choose_estimator,
    resolve_estimator,
    screen,
)
from infoflow._estimators.ceiling import within_range
from infoflow._estimators.protocol import Z_95, RawEstimate, clustered_error
from infoflow._inputs import DiscreteSpec, NanPolicy, Sample, Serial, read_sample
from infoflow._inputs.rows import arrange_rows, looks_serial, without_lone_levels, without_repeats
from infoflow._models.variables import MOST_INDICATORS
from infoflow._results import Estimate, emit_warnings
from infoflow._runtime import (
    Progress,
    Run,
    Seed,
    TaskExecutor,
    require_memory,
    single_threaded_blas,
)

_FEWEST_ROWS_FOR_AUTO = 10
# Near the leanest estimators' peaks, so that work which would fit is not refused.
_SCREENING_BYTES_PER_CELL = 16
_FITTING_BYTES_PER_CELL = 30
_SERIES = (
    "Neighbouring rows are alike, so they were treated as a series, which widens the interval. For "
    "repeated measures give groups=, for what drives what use directed_information, and if the "
    "rows are only sorted pass serial=False."
)


def mutual_information(
    x: Any,
    y: Any,
    *,
    given: Any = None,
    groups: Any = None,
    serial: Serial = "auto",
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
    """How much `x` tells about `y` once `given` is known: I(X;Y|Z), in nats.

    Args:
        x, y: Arrays, tensors, series or frames with one row per sample; with `data`, column
            labels or lists of them. An input of two or more dimensions is one vector variable.
        given: The conditions, in the same forms. None or [] gives plain mutual information.
        groups: A label for each row, or with `data` a column: the subject, site or trial that
            the row belongs to. A group is held out whole, and errors are based on the groups.
        serial: Whether neighbouring rows depend on each other, as in a series. Rows are then held
            out in stretches, and errors allow for it. "auto" looks, and warns if it finds so.
        data: A data frame, or a mapping from labels to columns.
        estimator: "auto", "density", "classifier", "midiff", "ksg", "gaussian", "discrete", or
            an option object such as `KSG(k=10)`.
        discrete: Which columns are unordered categories. By default strings, booleans and
            categoricals are, and integers are read like floats: ordered numbers that may repeat.
            Give True or False for all columns, a list of labels (or of "x", "y" and "given"), or
            a mapping from those to True or False.
        nan_policy: "raise" on a missing value, or "omit" its row.
        rng: A seed or a NumPy Generator. The result's `seed` replays the call.
        n_jobs: Threads; -1 uses every core. The result does not depend on it.
        device: For networks and neighbours: "auto" (the CPU), "cpu", "cuda" or "cuda:N".
        executor: A `concurrent.futures.Executor` to train on in place of local threads.
        progress: Whether to show a bar; "auto" does so for long work that someone is watching.

    Returns:
        An `Estimate`, with a `value`, a 95% `interval` and any `warnings`.

    Raises:
        InputError: The data or an argument cannot be used.

    Warns:
        EstimationWarning: The data may not support the number. The result keeps each message.

    References:
        Chernozhukov et al. (2018), Double/debiased machine learning for treatment and structural
        parameters, for the cross-fitting. The result's `methods()` cites all that was run.

    Example:
        >>> from infoflow import datasets
        >>> chain = datasets.gaussian_chain(5000, dim=1, rng=0)
        >>> found = mutual_information(chain.x, chain.y, given=chain.z, rng=0)
        >>> round(chain.truth, 1), round(found.value, 1)
        (1.5, 1.5)
    """
    named = resolve_estimator(estimator)
    run = Run.start(rng, n_jobs, device, executor, progress)
    sample = read_sample(x, y, given, data, discrete, nan_policy, groups)
    sample, order, notes = arrange_rows(sample, serial)
    with single_threaded_blas():
        estimate = estimate_sample(sample, named, run)
    pointwise = estimate.pointwise
    if pointwise is not None and len(pointwise) == len(order):
        pointwise = pointwise[np.argsort(order)]
    estimate = replace(estimate, pointwise=pointwise, warnings=notes + estimate.warnings)
    emit_warnings(estimate)
    return estimate


def estimate_sample(sample: Sample, estimator: Estimator | None, run: Run) -> Estimate:
    """`estimator=None` lets the data choose one."""
    names, notes = sample.names, omission_notes(sample.n_omitted, sample.n_rows)
    sample, dropped = usable_rows(sample, estimator)
    require_rows(sample, estimator, "estimator {!r}")
    _require_memory(sample, len(sample.columns) * _SCREENING_BYTES_PER_CELL)
    screening = screen(sample)
    sample, settings = screening.sample, {}
    notes += dropped + screening.warnings
    if not (sample.serial or sample.is_serial_known or screening.settled) and looks_serial(sample):
        sample, notes = replace(sample, serial=True), (*notes, _SERIES)
    is_default = estimator is None or isinstance(estimator, Density)
    if estimator is None:
        estimator, reason = choose_estimator(sample)
        settings = {"chosen_by": "auto", "reason": reason}
    found = screening.settled or raw_estimate(sample, estimator, run)
    found = within_range(found, sample) if is_default else found

    diagnostics = {"n_omitted": sample.n_omitted, "ignored_columns": screening.ignored}
    found = replace(
        found, warnings=notes + found.warnings, diagnostics=diagnostics | found.diagnostics
    )
    return Estimate(
        estimator=estimator._name,
        settings=estimator._settings() | settings | row_settings(sample, sample.serial),
        n_samples=sample.n_rows,
        seed=run.seed,
        variables=names,
        **vars(found),
    )


def raw_estimate(sample: Sample, estimator: Estimator, run: Run) -> RawEstimate:
    """Of a screened sample, with an error that allows for its groups."""
    if not isinstance(estimator, Discrete):
        _require_memory(sample, encoded_width(sample, estimator) * _FITTING_BYTES_PER_CELL)
    found = estimator._estimate(sample, run)
    if sample.groups is None or found.pointwise is None or found.stderr is None:
        return found
    stderr = max(found.stderr, clustered_error(found.pointwise, sample.groups))
    extra, interval = Z_95 * (stderr - found.stderr), found.interval
    return replace(
        found, stderr=stderr, interval=interval and (interval[0] - extra, interval[1] + extra)
    )


def usable_rows(sample: Sample, estimator: Estimator | None) -> tuple[Sample, tuple[str, ...]]:
    """Whoever names the counting estimator has said that every value is a category."""
    if isinstance(estimator, Discrete) or not sample.n_rows:
        return sample, ()
    sample, notes = without_repeats(sample)
    sample, more = without_lone_levels(sample)
    return sample, notes + more


def row_settings(sample: Sample, serial: bool) -> dict[str, Any]:
    if sample.groups is not None:
        return {"n_groups": len(np.unique(sample.groups))}
    return {"serial": True} if serial else {}


def encoded_width(sample: Sample, estimator: Estimator | None) -> int:
    """The conditional model absorbs a factor of many levels; others give each an indicator."""
    most = MOST_INDICATORS if estimator is None or isinstance(estimator, Density) else sample.n_rows
    return sum(min(c.n_levels, most) if c.nominal else 1 for c in sample.columns)


def _require_memory(sample: Sample, bytes_per_row: int) -> None:
    require_memory(
        sample.n_rows * bytes_per_row,
        f"estimating from {sample.n_rows:,} rows of {len(sample.columns):,} columns",
        "Use a random subset of the rows, fewer columns or categories, or allow more memory.",
    )


def require_rows(sample: Sample, estimator: Estimator | None, subject: str) -> None:
    """`subject` words what needs the rows, with a place for the estimator's name."""
    name, fewest = "auto", _FEWEST_ROWS_FOR_AUTO
    if estimator is not None:
        name, fewest = estimator._name, estimator._fewest_rows(sample) if sample.n_rows else 1
    if sample.n_rows < fewest:
        omitted = f" once {sample.n_omitted} with gaps are omitted" if sample.n_omitted else ""
        raise InputError(
            f"too few rows: {subject.format(name)} needs at least {fewest} here, and there are "
            f"{sample.n_rows}{omitted}"
        )


def omission_notes(n_omitted: int, n_kept: int) -> tuple[str, ...]:
    note = f"Omitted {n_omitted:,} of {n_omitted + n_kept:,} rows for missing values."
    return (note,) if n_omitted else ()
