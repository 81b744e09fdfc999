"""`infoflow mi`."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from infoflow._cli.options import estimator_options, output_options, run_options
from infoflow._cli.output import deliver, describe_estimate, formula
from infoflow._cli.rows import read_variables, variable_options
from infoflow._cli.table import Table, table_file
from infoflow._measures.mutual_information import mutual_information
from infoflow._results import Unit


@click.command("mi", short_help="How much X tells about Y, given Z.")
@variable_options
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
    """Estimate the mutual information I(X;Y|Z) from the table in FILE."""
    keywords = read_variables(table, options, "x", "y", "given")
    quantity = formula("I", [keywords["x"], keywords["y"]], keywords["given"])
    deliver(
        mutual_information(**keywords), partial(describe_estimate, quantity), unit, as_json, save
    )
