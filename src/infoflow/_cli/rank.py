"""`infoflow rank`."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from infoflow._cli.options import ColumnList, given_option, output_options, run_options
from infoflow._cli.output import deliver
from infoflow._cli.screening import describe_screened, given_phrase, read_columns, screening_options
from infoflow._cli.table import Table, table_file
from infoflow._results import Ranking, Unit
from infoflow._screening import METHODS, rank


@click.command("rank", short_help="Which columns matter for a target.")
@click.option("--target", type=ColumnList(), required=True, help="The column to tell about.")
@given_option
@click.option(
    "--method",
    type=click.Choice(METHODS),
    default="marginal",
    show_default=True,
    help="forward adds the column that tells most beyond those chosen, until none does.",
)
@click.option("--max-features", type=int, help="With forward, stop after this many.")
@screening_options(nan_policy="keep")
@table_file
@run_options
@output_options
def command(
    table: Table,
    top: int,
    csv: Path | None,
    unit: Unit,
    as_json: bool,
    save: Path | None,
    **options: Any,
) -> None:
    """Rank the columns of FILE by their information about the target, best first.

    Text, dates and gaps are taken as they come, and IDs and constants are skipped.
    """
    keywords = read_columns(table, options, "target", "given")
    ranking, target, given = rank(**keywords), keywords["target"], keywords["given"]
    verb = "What each column adds" if options["method"] == "forward" else "Information"
    heading = f"{verb} about {', '.join(target)}{given_phrase(given)}"
    describe = partial(describe_screened, heading=heading, top=top)
    deliver(ranking, describe, unit, as_json, save, [(Ranking.to_csv, csv)])
