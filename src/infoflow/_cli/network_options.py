"""What the commands on networks share."""

from pathlib import Path

import click

from infoflow._cli.options import ColumnList, Decorator, together
from infoflow._results.by_layer import ResultByLayer, format_table

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def network_options(default_layers: str) -> Decorator:
    return together(
        click.argument("model"),
        click.option(
            "--weights",
            type=FILE,
            multiple=True,
            help="A saved state_dict. Repeat the flag, in order, for a history.",
        ),
        click.option("--step", type=int, multiple=True, help="The step of each --weights."),
        click.option("--inputs", type=FILE, required=True, help="A .npy, .npz or .pt file."),
        click.option("--labels", type=FILE, help="Likewise.  [default: any labels in --inputs]"),
        click.option(
            "--layers",
            type=ColumnList(),
            default="",
            metavar="NAMES",
            help=f"Modules or patterns, with commas between.  [default: {default_layers}]",
        ),
        click.option(
            "--checkpoint",
            type=click.Path(path_type=Path),
            help="Keep each finished --weights in this file, and carry on from it.",
        ),
    )


def describe_layers(result: ResultByLayer) -> str:
    tables = [format_table(result)]
    if len(result.steps) > 1:
        tables = [f"Step {at}\n{format_table(result.select(step=at))}\n" for at in result.steps]
    about = f"In {result.unit}; method: {result.estimator}; inputs: {result.n_samples:,}"
    return "\n".join([*tables, f"{about}; seed: {result.seed}"])
