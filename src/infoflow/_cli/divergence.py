"""`infoflow divergence`."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from infoflow._cli.options import ColumnList, estimator_options, output_options, run_options
from infoflow._cli.output import deliver, describe_estimate
from infoflow._cli.rows import row_options
from infoflow._cli.table import Table, open_table, table_file
from infoflow._errors import InputError
from infoflow._inputs import fold
from infoflow._measures.relative_entropy import divergence
from infoflow._results import Unit


@click.command("divergence", short_help="How far one sample is from another.")
@click.option("--p", type=ColumnList(), default="", help="Columns of FILE.  [default: all]")
@click.option("--q", type=ColumnList(), default="", help="The other columns.  [default: as --p]")
@click.option(
    "--reference",
    type=click.Path(exists=True, dir_okay=False),
    help="The file that holds q, read with the same flags.  [default: FILE]",
)
@row_options
@estimator_options("its row from that sample")
@table_file
@run_options
@output_options
def command(
    table: Table,
    p: list[str],
    q: list[str],
    reference: str | None,
    groups: list[str],
    weights: list[str],
    discrete: list[str],
    unit: Unit,
    as_json: bool,
    save: Path | None,
    **options: Any,
) -> None:
    """Estimate the divergence KL(p || q) of columns of FILE from others, or from a reference.

    The columns of --groups and --weights serve both samples, so a reference must have them too.
    """
    groups, weights = table.select(groups), table.select(weights)
    rows, is_chosen = groups + weights, bool(q)
    if reference is None:
        if not (p and q):
            raise InputError("give both --p and --q, or a second file with --reference")
        p, q = table.assign(p=p, q=q)
        first = second = table.read_unencoded(p + q + rows, discrete)
    else:
        p = table.select(p) or [name for name in table.names if name not in rows]
        first = table.read_unencoded(p + rows, discrete)
        with open_table(reference, table.form) as other:
            q = other.select(q or p)
            paired = [b for a, b in zip(p, q, strict=False) if a in table.select(discrete)]
            theirs = dict(zip(rows, other.select(rows), strict=True))
            second = other.read_unencoded([*q, *theirs.values()], paired)
            second = {name: second[own] for name, own in theirs.items()} | second
    # Other columns that --q names go by position, as the library pairs those that share no name.
    is_placed = is_chosen and set(map(fold, p)) != set(map(fold, q))
    of_p = set(map(fold, p)) if is_placed else ()
    estimate = divergence(
        {name: first[name] for name in p},
        {name + " of q" * (fold(name) in of_p): second[name] for name in q},
        groups=[{name: own[name] for name in groups} for own in (first, second)],
        weights=[{name: own[name] for name in weights} for own in (first, second)],
        discrete=[name for name in table.select(discrete) if name in p or name not in q],
        missing=table.missing,
        **options,
    )
    quantity = f"KL({', '.join(p)} || {', '.join(q)}{' of the reference' if reference else ''})"
    deliver(estimate, partial(describe_estimate, quantity), unit, as_json, save)
