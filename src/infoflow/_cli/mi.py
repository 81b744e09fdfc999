"""`infoflow mi`."""

from functools import partial
from pathlib import Path

import click

from infoflow._cli.options import estimator_options, output_options, run_options, variable_options
from infoflow._cli.output import deliver, describe_estimate, formula
from infoflow._cli.table import Table, table_file
from infoflow._inputs import NanPolicy, Serial
from infoflow._measures.mutual_information import mutual_information
from infoflow._results import Unit
from infoflow._runtime import Progress, TaskExecutor


@click.command("mi", short_help="How much X tells about Y, given Z.")
@variable_options
@estimator_options("its row")
@table_file
@run_options
@output_options
def command(
    table: Table,
    x: list[str],
    y: list[str],
    given: list[str],
    groups: list[str],
    serial: Serial,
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
    """Estimate the mutual information I(X;Y|Z) from the table in FILE."""
    x, y, given, groups = table.assign(x=x, y=y, given=given, groups=groups)
    discrete = table.select(discrete)
    estimate = mutual_information(
        x,
        y,
        given=given,
        groups=groups or None,
        serial=serial,
        data=table.read(x + y + given + groups, discrete),
        estimator=estimator,
        discrete=[name for name in discrete if name in x + y + given or name not in groups],
        nan_policy=nan_policy,
        rng=rng,
        n_jobs=n_jobs,
        device=device,
        executor=executor,
        progress=progress,
    )
    deliver(estimate, partial(describe_estimate, formula("I", [x, y], given)), unit, as_json, save)
