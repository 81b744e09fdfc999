"""The front door for I(X;Y|Z)."""

from dataclasses import replace
from typing import Any

from infoflow._errors import InputError
from infoflow._estimators import Estimator, choose_estimator, resolve_estimator, screen
from infoflow._estimators.row_order import row_order_doubts
from infoflow._inputs import DiscreteSpec, NanPolicy, Sample, read_sample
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


def mutual_information(
    x: Any,
    y: Any,
    *,
    given: Any = None,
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
            labels or lists of them. A 2-D input is one vector variable.
        given: The conditions, in the same forms. None or [] gives plain mutual information.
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

    Raises:
        InputError: The data or an argument cannot be used.

    Warns:
        EstimationWarning: The data may not support the number. The result keeps each message.

    >>> from infoflow import datasets
    >>> chain = datasets.gaussian_chain(5000, dim=1, rng=0)
    >>> found = mutual_information(chain.x, chain.y, given=chain.z, rng=0)
    >>> round(chain.truth, 1), round(found.value, 1)
    (1.5, 1.5)
    """
    named = resolve_estimator(estimator)
    run = Run.start(rng, n_jobs, device, executor, progress)
    sample = read_sample(x, y, given, data, discrete, nan_policy)
    with single_threaded_blas():
        estimate = estimate_sample(sample, named, run)
    emit_warnings(estimate)
    return estimate


def estimate_sample(sample: Sample, estimator: Estimator | None, run: Run) -> Estimate:
    """`estimator=None` lets the data choose one."""
    require_rows(sample, estimator, "estimator {!r}")
    _require_memory(sample, len(sample.columns) * _SCREENING_BYTES_PER_CELL)
    screening = screen(sample)
    choice = {}
    if estimator is None:
        estimator, reason = choose_estimator(screening.sample)
        choice = {"chosen_by": "auto", "reason": reason}
    if screening.settled is None and estimator._name != "discrete":
        width = sum(c.n_levels if c.nominal else 1 for c in screening.sample.columns)
        _require_memory(sample, width * _FITTING_BYTES_PER_CELL)
    finding = screening.settled or estimator._estimate(screening.sample, run)

    notes = omission_notes(sample.n_omitted, sample.n_rows) + screening.warnings + finding.warnings
    if screening.settled is None:
        notes += row_order_doubts(screening.sample)
    diagnostics = {"n_omitted": sample.n_omitted, "ignored_columns": screening.ignored}
    finding = replace(finding, warnings=notes, diagnostics=diagnostics | finding.diagnostics)
    return Estimate(
        estimator=estimator._name,
        settings=estimator._settings() | choice,
        n_samples=sample.n_rows,
        seed=run.seed,
        **vars(finding),
    )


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
