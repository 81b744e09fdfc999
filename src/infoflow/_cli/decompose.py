"""`infoflow decompose`."""

from pathlib import Path
from typing import Any

import click

from infoflow._cli.options import (
    ColumnList,
    estimator_options,
    given_option,
    output_options,
    run_options,
)
from infoflow._cli.output import deliver, describe_run, formula
from infoflow._cli.rows import read_variables, row_options
from infoflow._cli.table import Table, table_file
from infoflow._measures.partial_information import RULES, decompose
from infoflow._results import Decomposition, Unit


@click.command("decompose", short_help="What two sources tell alone, alike and only together.")
@click.option("--first", type=ColumnList(), required=True, help="Columns of the first source.")
@click.option("--second", type=ColumnList(), required=True, help="Columns of the second source.")
@click.option("--target", type=ColumnList(), required=True, help="Columns of the target.")
@given_option
@click.option(
    "--redundancy",
    type=click.Choice(RULES),
    default="auto",
    show_default=True,
    help="The rule. auto is broja for discrete columns, and else minimum.",
)
@row_options
@estimator_options("its row")
@table_file
@run_options
@output_options
def command(
    table: Table,
    unit: Unit,
    as_json: bool,
    save: Path | None,
    **options: Any,
) -> None:
    """Split what two sources in FILE tell about a target into redundancy, unique parts, synergy."""
    parts = decompose(**read_variables(table, options, "first", "second", "target", "given"))
    deliver(parts, _describe, unit, as_json, save)


def _describe(parts: Decomposition) -> str:
    first, second, target, given = parts.variables.values()
    lines = [f"{formula('I', [first + second, target], given)} in {parts.unit}, with 95% intervals"]
    width = max(map(len, parts._named_parts))
    for name, part in parts._named_parts.items():
        interval = "  {:z.4f} to {:z.4f}".format(*part.interval) if part.interval else ""
        lines.append(f"  {name:{width}}  {part.value:z7.4f}{interval}")
    return "\n".join([*lines, f"Rule: {parts._rule}", describe_run(parts)])
