"""`infoflow mi`."""

from functools import partial
from pathlib import Path

import click

from infoflow._cli.options import ColumnList, output_options, run_options
from infoflow._cli.output import deliver, describe_estimate
from infoflow._cli.table import Table, table_file
from infoflow._estimators import ESTIMATOR_NAMES
from infoflow._inputs import NanPolicy
from infoflow._mutual_information import mutual_information
from infoflow._results import Unit
from infoflow._runtime import Progress, TaskExecutor


@click.command("mi")
@table_file
@click.option("--x", type=ColumnList(), required=True, help="Columns of X, with commas between.")
@click.option("--y", type=ColumnList(), required=True, help="Columns of Y.")
@click.option("--given", type=ColumnList(), default="", help="Columns of the conditions Z.")
@click.option("--estimator", type=click.Choice(ESTIMATOR_NAMES), default="auto", show_default=True)
@click.option(
    "--discrete",
    type=ColumnList(),
    default="",
    help="Numeric columns that are unordered categories.",
)
@click.option(
    "--nan-policy",
    type=click.Choice(["raise", "omit"]),
    default="raise",
    show_default=True,
    help="Stop at a missing value, or omit its row.",
)
@run_options
@output_options
def command(
    table: Table,
    x: list[str],
    y: list[str],
    given: list[str],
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
    x, y, given, discrete = map(table.select, (x, y, given, discrete))
    estimate = mutual_information(
        x,
        y,
        given=given,
        data=table.read(x + y + given, discrete),
        estimator=estimator,
        discrete=discrete,
        nan_policy=nan_policy,
        rng=rng,
        n_jobs=n_jobs,
        device=device,
        executor=executor,
        progress=progress,
    )
    conditions = f" | {', '.join(given)}" if given else ""
    quantity = f"I({', '.join(x)} ; {', '.join(y)}{conditions})"
    deliver(estimate, partial(describe_estimate, quantity), unit, as_json, save)
