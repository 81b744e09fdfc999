"""`infoflow test`."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from infoflow._cli.options import estimator_options, output_options, run_options
from infoflow._cli.output import deliver
from infoflow._cli.rows import read_variables, variable_options
from infoflow._cli.table import Table, table_file
from infoflow._independence import independence_test
from infoflow._results import IndependenceResult, Unit
from infoflow._results.wording import format_amount


@click.command("test", short_help="Whether X and Y are independent, given Z.")
@variable_options
@click.option(
    "--n-resamples",
    type=click.IntRange(min=1),
    help="Compare with this many resamples.  [default: as the estimator needs]",
)
@click.option(
    "--threshold",
    type=click.FloatRange(min=0),
    default=0.0,
    help="Test whether the information exceeds this many nats.",
)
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
    """Test whether X and Y are independent given Z, from the table in FILE."""
    keywords = read_variables(table, options, "x", "y", "given")
    result = independence_test(**keywords)
    x, y, given = (keywords[role] for role in ("x", "y", "given"))
    conditions = f" given {', '.join(given)}" if given else ""
    question = f"{', '.join(x)} and {', '.join(y)}{conditions}"
    deliver(result, partial(_describe, question), unit, as_json, save)


def _describe(question: str, result: IndependenceResult) -> str:
    found = result.pvalue <= 0.05
    n_resamples = result.settings["n_resamples"]
    subject, outcomes = "Independence", ("no dependence was found", "they are dependent")
    if threshold := result.settings.get("threshold"):
        subject = f"Information of at most {threshold:g} nats"
        outcomes = ("it is not shown to be more", "it is more")
    lines = [
        f"{subject} {'between' if threshold else 'of'} {question}: p = {result.pvalue:.3g}",
        f"At the 5% level, {outcomes[found]}.",
        f"Statistic: {format_amount(result.statistic)} {result.unit}",
        f"Null: {result.null}" + (f" ({n_resamples:,} resamples)" if n_resamples else ""),
        f"Estimator: {result.estimator}; rows: {result.n_samples:,}; seed: {result.seed}",
    ]
    if found and result.components:
        lines.insert(
            2, f"Clearest sign: {min(result.components, key=result.components.__getitem__)}"
        )
    return "\n".join(lines)
