"""`infoflow directed`."""

from functools import partial
from pathlib import Path

import click

from infoflow._cli.options import ColumnList, output_options, run_options
from infoflow._cli.output import deliver, describe_estimate
from infoflow._cli.series import describe_lags, read_series, series_options
from infoflow._cli.table import Table, table_file
from infoflow._inputs import NanPolicy
from infoflow._results import Estimate, Unit
from infoflow._runtime import Progress, TaskExecutor
from infoflow._series import Lags, directed_information


@click.command("directed", short_help="How much one series tells about the next step of another.")
@click.option("--source", type=ColumnList(), required=True, help="Columns of the source.")
@click.option("--target", type=ColumnList(), required=True, help="Columns of the target.")
@click.option("--given", type=ColumnList(), default="", help="Other series to condition on.")
@series_options
@table_file
@run_options
@output_options
def command(
    table: Table,
    source: list[str],
    target: list[str],
    given: list[str],
    lags: Lags,
    instantaneous: bool,
    time: str | None,
    groups: list[str],
    adjust_for: list[str | float],
    estimator: str,
    discrete: list[str],
    nan_policy: NanPolicy,
    rng: int | None,
    n_jobs: int,
    device: str,
    executor: TaskExecutor | None,
    progress: Progress,
    unit: Unit,
    as_json: bool,
    save: Path | None,
) -> None:
    """Estimate the directed information from one series in FILE to another."""
    source, target, given, groups, discrete = map(
        table.select, (source, target, given, groups, discrete)
    )
    time = None if time is None else table.select_one(time)
    estimate = directed_information(
        source,
        target,
        lags=lags,
        given=given,
        instantaneous=instantaneous,
        groups=groups or None,
        time=time,
        adjust_for=adjust_for,
        data=read_series(table, source + target + given, groups, time, discrete),
        estimator=estimator,
        discrete=[name for name in discrete if name not in groups],
        nan_policy=nan_policy,
        rng=rng,
        n_jobs=n_jobs,
        device=device,
        executor=executor,
        progress=progress,
    )
    conditions = f" || {', '.join(given)}" if given else ""
    quantity = f"I({', '.join(source)} -> {', '.join(target)}{conditions})"
    deliver(estimate, partial(_describe, quantity), unit, as_json, save)


def _describe(quantity: str, estimate: Estimate) -> str:
    return f"{describe_estimate(quantity, estimate)}\n{describe_lags(estimate.settings)}"
