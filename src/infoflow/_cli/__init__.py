"""The command line. Each command is one file."""

import warnings
from typing import Any

import click

from infoflow._cli import directed, entropy, flow, graph, mi, report, test
from infoflow._cli.interrupt import stopping_at_once
from infoflow._errors import EstimationWarning, InputError
from infoflow._version import __version__


class _BadInput(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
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


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="infoflow")
def main() -> None:
    """Measure information in data and in neural networks."""


main.add_command(mi.command)
main.add_command(test.command)
main.add_command(directed.command)
main.add_command(graph.command)
main.add_command(entropy.command)
main.add_command(flow.command)
main.add_command(report.command)
