"""The flags that describe a table's rows, and the reading of variables beside them."""

from typing import Any

import click

from infoflow._cli.options import ColumnList, given_option, together
from infoflow._cli.table import Table

row_options = together(
    click.option(
        "--groups",
        type=ColumnList(),
        default="",
        help="Columns that name each row's subject or site.",
    ),
    click.option(
        "--weights", type=ColumnList(), default="", help="The column of sampling weights."
    ),
    click.option(
        "--serial/--no-serial",
        default=None,
        callback=lambda ctx, param, serial: "auto" if serial is None else serial,
        help="Whether neighbouring rows depend on each other.  [default: detected]",
    ),
)

variable_options = together(
    click.option(
        "--x", type=ColumnList(), required=True, help="Columns of X, with commas between."
    ),
    click.option("--y", type=ColumnList(), required=True, help="Columns of Y."),
    given_option,
    row_options,
)


def assign(table: Table, options: dict[str, Any], *flags: str) -> list[str]:
    """Resolves these flags' patterns, and those of the rows, in `options`. Returns the names."""
    flags = (*flags, "groups", "weights")
    options.update(zip(flags, table.assign(**{flag: options[flag] for flag in flags}), strict=True))
    return [name for flag in flags for name in options[flag]]


def read_variables(table: Table, options: dict[str, Any], *flags: str) -> dict[str, Any]:
    """The library's keywords, with the data. Without a Y, an empty X takes all other columns."""
    options = dict(options)
    named = assign(table, options, *flags)
    if not options[flags[0]] and set(flags) <= {"x", "given"}:
        options[flags[0]] = [name for name in table.names if name not in named]
    variables = [name for flag in flags for name in options[flag]]
    discrete = table.select(options["discrete"])
    data = table.read(variables + options["groups"] + options["weights"], discrete)
    # A column of groups may be read as text, and is still no variable.
    discrete = [name for name in discrete if name in variables or name not in named]
    return options | {"data": data, "discrete": discrete, "missing": table.missing}
