"""What holds for every command: how it starts, and how it fails."""

import importlib
import io
import sys
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import click

from infoflow._cli.interrupt import stopping_at_once
from infoflow._cli.process_limit import check_imports_against_limit
from infoflow._errors import EstimationWarning, InputError
from infoflow._version import __version__

_NAMES = (
    *("mi", "test", "rank", "matrix", "entropy", "divergence", "total-correlation", "decompose"),
    *("discover", "directed", "graph", "lag-scan", "time-course", "storage"),
    *("probe", "flow", "compare", "report"),
)


class _CommandFiles(Mapping[str, click.Command]):
    """A command's file is imported when it is asked for, so that none pays for the others."""

    def __getitem__(self, name: str) -> click.Command:
        if name not in _NAMES:
            raise KeyError(name)
        return importlib.import_module(f"infoflow._cli.{name.replace('-', '_')}").command

    def __iter__(self) -> Iterator[str]:
        return iter(_NAMES)

    def __len__(self) -> int:
        return len(_NAMES)


class _BadInput(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def main(self, *args: Any, **options: Any) -> Any:
        # On Windows, Click would turn a pattern of columns into the names of files.
        options.setdefault("windows_expand_args", False)
        return super().main(*args, **options)

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack a name's letters
            sys.stdout.reconfigure(errors="backslashreplace")
        check_imports_against_limit()
        try:
            with stopping_at_once(), warnings.catch_warnings():
                warnings.simplefilter("ignore", EstimationWarning)  # `deliver` prints them plainly
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on this one
        except (InputError, OSError) as error:
            raise _BadInput(str(error)) from None
        except MemoryError as error:
            detail = f" ({error})" if str(error) else ""
            raise _BadInput(
                f"out of memory{detail}. Use fewer rows or columns, a smaller --n-jobs, or allow "
                "more memory."
            ) from None


@click.group(
    cls=_Commands,
    commands=_CommandFiles(),
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="infoflow")
def main() -> None:
    """Measure information in data and in neural networks."""
