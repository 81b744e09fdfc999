"""`infoflow total-correlation`."""

from dataclasses import replace
from functools import partial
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
from infoflow._cli.output import deliver, describe_estimate, formula
from infoflow._cli.rows import read_variables, row_options
from infoflow._cli.table import Table, table_file
from infoflow._measures.chain_rule import total_correlation
from infoflow._results import Estimate, Unit

_OTHERS = {"dual": "Dual total correlation", "o_information": "O-information"}


@click.command("total-correlation", short_help="How far several columns are from independent.")
@click.option("--x", type=ColumnList(), default="", help="Two columns or more.  [default: all]")
@given_option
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
    """Estimate the total correlation of columns of FILE, its dual and the O-information."""
    keywords = read_variables(table, options, "x", "given")
    quantity = formula("TC", [keywords["x"]], keywords["given"])
    deliver(total_correlation(**keywords), partial(_describe, quantity), unit, as_json, save)


def _describe(quantity: str, estimate: Estimate) -> str:
    figures = estimate.alternatives
    *lines, tail = describe_estimate(quantity, replace(estimate, alternatives={})).splitlines()
    for key, name in _OTHERS.items():
        lines.append(f"{name}: {figures[key]:z.4f}")
        if f"{key}_low" in figures:
            lines[-1] += f" ({figures[f'{key}_low']:z.4f} to {figures[f'{key}_high']:z.4f})"
    return "\n".join([*lines, tail])
