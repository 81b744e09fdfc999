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
from infoflow._cli.table import Table, table_file
from infoflow._measures.chain_rule import total_correlation
from infoflow._results import Estimate, Unit

_OTHERS = {"dual": "Dual total correlation", "o_information": "O-information"}


@click.command("total-correlation", short_help="How far several columns are from independent.")
@click.option("--x", type=ColumnList(), default="", help="Two columns or more.  [default: all]")
@given_option
@estimator_options("its row")
@table_file
@run_options
@output_options
def command(
    table: Table,
    x: list[str],
    given: list[str],
    discrete: list[str],
    unit: Unit,
    as_json: bool,
    save: Path | None,
    **options: Any,
) -> None:
    """Estimate the total correlation of columns of FILE, its dual and the O-information."""
    x, given = table.assign(x=x, given=given)
    x = x or [name for name in table.names if name not in given]
    data = table.read(x + given, discrete)
    found = total_correlation(x, given=given, data=data, discrete=table.select(discrete), **options)
    deliver(found, partial(_describe, formula("TC", [x], given)), unit, as_json, save)


def _describe(quantity: str, estimate: Estimate) -> str:
    figures = estimate.alternatives
    *lines, tail = describe_estimate(quantity, replace(estimate, alternatives={})).splitlines()
    for key, name in _OTHERS.items():
        lines.append(f"{name}: {figures[key]:z.4f}")
        if f"{key}_low" in figures:
            lines[-1] += f" ({figures[f'{key}_low']:z.4f} to {figures[f'{key}_high']:z.4f})"
    return "\n".join([*lines, tail])
