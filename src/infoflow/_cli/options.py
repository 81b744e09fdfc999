"""Flags that several commands share."""

import csv
import logging
from collections.abc import Callable
from functools import wraps
from itertools import permutations
from pathlib import Path
from typing import Any, cast

import click

from infoflow._core import ESTIMATOR_NAMES
from infoflow._results.plain import require_writable
from infoflow._runtime.cluster import connect

Decorator = Callable[[Any], Any]


class ColumnList(click.ParamType):
    """Names with commas between; a name that holds a comma goes in double quotes."""

    name = "cols"

    def convert(self, value: Any, param: Any, ctx: Any) -> list[str]:
        names = next(csv.reader([value.replace("\n", " ")], skipinitialspace=True))
        return [name.strip() for name in names if name.strip()]


def together(*decorators: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


class OutputFile(click.Path):
    """Checked before the work, which may take hours."""

    def __init__(self) -> None:
        super().__init__(dir_okay=False, readable=False, writable=True, path_type=Path)

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        path = cast(Path, super().convert(value, param, ctx))
        try:
            require_writable(path)
        except FileNotFoundError:
            self.fail(f"the folder of {path} does not exist, or takes no files", param, ctx)
        except OSError as error:
            self.fail(f"{path} cannot be written: {error.strerror}", param, ctx)
        return path


def _with_separate_files(command: Callable[..., None]) -> Callable[..., None]:
    """No output may replace an input, a checkpoint or another output."""

    @wraps(command)
    def checked(**arguments: Any) -> None:
        ctx = click.get_current_context()
        files = [
            (param, Path(path).resolve())
            for param in ctx.command.params
            if isinstance(param.type, click.Path) and (value := ctx.params[str(param.name)])
            for path in (value if isinstance(value, tuple) else [value])
        ]
        for (output, path), (other, other_path) in permutations(files, 2):
            is_stream = path.exists() and not path.is_file()
            if isinstance(output.type, OutputFile) and path == other_path and not is_stream:
                message = f"it would replace the file of {other.get_error_hint(ctx)}"
                raise click.BadParameter(message, ctx, output)
        command(**arguments)

    return checked


def _connected(ctx: click.Context, param: click.Parameter, address: str | None) -> Any:
    if address is None:
        return None
    client = connect(address)
    # A lost scheduler gets one message of ours. Dask would log tracebacks until the process ends.
    for name in ("distributed", "distributed.client"):  # the second has a level of its own
        logging.getLogger(name).setLevel(logging.CRITICAL)
    ctx.call_on_close(client.close)
    return client


def estimator_options(
    what_is_omitted: str, nan_policy: str = "raise", may_keep: bool = True
) -> Decorator:
    return together(
        click.option(
            "--estimator",
            type=click.Choice(ESTIMATOR_NAMES),
            default="auto",
            show_default=True,
            help="auto chooses from the data.",
        ),
        click.option(
            "--discrete",
            type=ColumnList(),
            default="",
            help="Numeric columns that are unordered categories.",
        ),
        click.option(
            "--nan-policy",
            type=click.Choice(["raise", "omit", *["keep"] * may_keep]),
            default=nan_policy,
            show_default=True,
            help=f"Stop at a missing value, or omit {what_is_omitted}"
            f"{', or keep it as a value of its own' * may_keep}.",
        ),
    )


given_option = click.option(
    "--given", type=ColumnList(), default="", help="Columns of the conditions Z."
)
# These reach the command under the names of the library's keywords.
run_options = together(
    click.option(
        "--seed", "rng", type=click.IntRange(min=0), help="Replays a run.  [default: random]"
    ),
    click.option("--n-jobs", default=-1, show_default=True, help="Threads; -1 is all cores."),
    click.option("--device", default="auto", show_default=True, help="auto, cpu, cuda or cuda:N."),
    click.option(
        "--scheduler",
        "executor",
        metavar="ADDRESS",
        callback=_connected,
        help="Run on the Dask cluster at tcp://HOST:PORT or tls://HOST:PORT, or in this scheduler "
        "file. The key for TLS comes from Dask's settings.",
    ),
    click.option(
        "--progress/--no-progress",
        default=None,
        callback=lambda ctx, param, shown: "auto" if shown is None else shown,
        help="Show progress and the time left.  [default: on long runs]",
    ),
)

# These go to `deliver`.
output_options = together(
    click.option("--unit", type=click.Choice(["nats", "bits"]), default="nats", show_default=True),
    click.option("--json", "as_json", is_flag=True, help="Print the whole result as JSON."),
    click.option("--save", type=OutputFile(), help="Also write the result to this JSON file."),
    _with_separate_files,
)
