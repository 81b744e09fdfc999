"""`infoflow storage`."""

from pathlib import Path
from typing import Any

import click

from infoflow._cli.options import ColumnList, output_options, run_options
from infoflow._cli.output import deliver, describe_estimate
from infoflow._cli.series import (
    describe_lags,
    lags_option,
    series_keywords,
    series_options,
)
from infoflow._cli.table import Table, table_file
from infoflow._results import Estimate, Unit
from infoflow._series import information_storage


@click.command("storage", short_help="How much the past of a series tells about its next step.")
@click.option("--x", type=ColumnList(), required=True, help="Columns of the series.")
@lags_option
@series_options
@table_file
@run_options
@output_options
def command(
    table: Table,
    x: list[str],
    time: str | None,
    groups: list[str],
    discrete: list[str],
    unit: Unit,
    as_json: bool,
    save: Path | None,
    **options: Any,
) -> None:
    """Estimate the active information storage of a series in FILE."""
    x = table.select(x)
    options |= series_keywords(table, x, groups, time, discrete)
    deliver(information_storage(x, **options), _describe, unit, as_json, save)


def _describe(estimate: Estimate) -> str:
    lines = describe_estimate(f"Storage of {', '.join(estimate.variables['x'])}", estimate)
    return f"{lines}\n{describe_lags(estimate.settings)}"
