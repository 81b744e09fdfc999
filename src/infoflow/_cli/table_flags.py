"""The FILE argument, and the flags that settle how to read it."""

from typing import Any

import click

from infoflow._cli.options import together

_SPELLED_OUT = {"tab": "\t", "\\t": "\t", "space": " "}


def _one_character(ctx: click.Context, param: click.Parameter, typed: str | None) -> Any:
    mark = typed and _SPELLED_OUT.get(typed, typed)
    if mark is not None and (len(mark.encode()) != 1 or mark in '"\r\n'):
        raise click.BadParameter("give one ASCII character, or 'tab' or 'space'")
    return mark


def _text_encoding(ctx: click.Context, param: click.Parameter, name: str | None) -> Any:
    try:
        "a".encode("utf-8" if name is None else name)
    except (LookupError, UnicodeError):
        raise click.BadParameter(f"{name!r} is not an encoding that Python knows") from None
    return name


table_flags = together(
    click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True)),
    click.option("--delimiter", callback=_one_character, help="What separates FILE's cells."),
    click.option("--decimal", type=click.Choice([".", ","]), help="FILE's decimal mark."),
    click.option(
        "--date-order", type=click.Choice(["dmy", "mdy", "ymd"]), help="How to read 01/02/03."
    ),
    click.option("--missing", multiple=True, help="A cell that marks a gap; may be repeated."),
    click.option("--not-missing", multiple=True, help="A value spelled like a gap: NA, or 999."),
    click.option("--header", type=click.IntRange(min=0), help="The line of names; 0 for none."),
    click.option("--footer", type=click.IntRange(min=0), help="How many last rows are not data."),
    click.option("--sheet", help="The sheet of a workbook.  [default: the first visible]"),
    click.option("--member", help="The file to read from an archive of several."),
    click.option("--encoding", callback=_text_encoding, help="FILE's encoding, such as cp1251."),
)
