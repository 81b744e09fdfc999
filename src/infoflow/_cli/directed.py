"""`infoflow directed`."""

from pathlib import Path
from typing import Any

import click

from infoflow._cli.options import output_options, run_options
from infoflow._cli.output import deliver, describe_estimate
from infoflow._cli.series import (
    describe_lags,
    describe_link,
    lags_option,
    link_options,
    role_options,
    series_keywords,
    series_options,
)
from infoflow._cli.table import Table, table_file
from infoflow._results import Estimate, Unit
from infoflow._series import directed_information


@click.command("directed", short_help="How much one series tells about the next step of another.")
@role_options
@lags_option
@link_options
@series_options
@table_file
@run_options
@output_options
def command(
    table: Table,
    source: list[str],
    target: list[str],
    given: list[str],
    time: str | None,
    groups: list[str],
    discrete: list[str],
    unit: Unit,
    as_json: bool,
    save: Path | None,
    **options: Any,
) -> None:
    """Estimate the directed information from one series in FILE to another."""
    source, target, given = map(table.select, (source, target, given))
    options |= series_keywords(table, source + target + given, groups, time, discrete)
    deliver(
        directed_information(source, target, given=given, **options), _describe, unit, as_json, save
    )


def _describe(estimate: Estimate) -> str:
    lines = describe_estimate(describe_link(estimate.variables), estimate)
    return f"{lines}\n{describe_lags(estimate.settings)}"
