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
@screening_options
@table_file
@run_options
@output_options
def command(
    table: Table,
    target: list[str],
    given: list[str],
    columns: list[str],
    discrete: list[str],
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
    target, given, columns = table.assign(target=target, given=given, columns=columns)
    keywords = read_columns(table, columns, target + given, discrete)
    ranking = rank(target=target, given=given, **keywords, **options)
    verb = "What each column adds" if options["method"] == "forward" else "Information"
    heading = f"{verb} about {', '.join(target)}{given_phrase(given)}"
    describe = partial(describe_screened, heading=heading, top=top)
    deliver(ranking, describe, unit, as_json, save, [(Ranking.to_csv, csv)])
