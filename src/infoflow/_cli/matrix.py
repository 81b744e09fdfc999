"""`infoflow matrix`."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from infoflow._cli.options import ColumnList, output_options, run_options
from infoflow._cli.output import deliver
from infoflow._cli.screening import describe_screened, given_phrase, read_columns, screening_options
from infoflow._cli.table import Table, table_file_within
from infoflow._inputs.limits import MATRIX_COLUMNS
from infoflow._results import InformationMatrix, Unit
from infoflow._screening import pairwise


@click.command("matrix", short_help="Which pairs of columns depend on each other.")
@click.option(
    "--given",
    type=ColumnList(),
    default="",
    help="Columns of the conditions, or 'rest' for all but the pair.",
)
@screening_options(nan_policy="omit")
@table_file_within(MATRIX_COLUMNS)
@run_options
@output_options
def command(
    table: Table,
    given: list[str],
    top: int,
    csv: Path | None,
    unit: Unit,
    as_json: bool,
    save: Path | None,
    **options: Any,
) -> None:
    """Measure every pair of the columns of FILE, strongest first.

    For the clustered heat map, --save the result and give it to `infoflow report`.
    """
    is_rest = given == ["rest"]
    keywords = read_columns(table, options | {"given": [] if is_rest else given}, "given")
    given = keywords.pop("given")
    matrix = pairwise(given="rest" if is_rest else given, **keywords)
    heading = f"Pairs{given_phrase(['the other columns'] if is_rest else given)}"
    describe = partial(describe_screened, heading=heading, top=top)
    deliver(matrix, describe, unit, as_json, save, [(InformationMatrix.to_csv, csv)])
