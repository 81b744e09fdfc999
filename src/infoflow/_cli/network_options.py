"""What the commands on networks share."""

from pathlib import Path
from typing import Any

import click

from infoflow._cli.options import ColumnList, Decorator, together
from infoflow._results.by_layer import ResultByLayer, format_table

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


class FileOrName(click.ParamType):
    """What exists, or has an array file's suffix, is a file. Anything else is passed on as text."""

    name = "file|name"

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        is_file = Path(value).is_file() or Path(value).suffix in (".npy", ".npz", ".pt", ".pth")
        return FILE.convert(value, param, ctx) if is_file else value


def network_options(default_layers: str, takes_next_token: bool = False) -> Decorator:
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
        click.option(
            "--labels",
            type=FileOrName() if takes_next_token else FILE,
            help=f"Likewise{', or next_token' * takes_next_token}.  [default: any in --inputs]",
        ),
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
    rows = "tokens" if "n_tokens" in result.settings else "inputs"
    about = f"In {result.unit}; method: {result.estimator}; {rows}: {result.n_samples:,}"
    return "\n".join([*tables, f"{about}; seed: {result.seed}"])
