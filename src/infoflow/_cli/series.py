"""The flags and the reading that `directed` and `graph` share."""

import contextlib
import re
from collections.abc import Sequence
from typing import Any

import click
import numpy as np

from infoflow._cli.options import ColumnList, estimator_options, together
from infoflow._cli.table import Table
from infoflow._errors import InputError
from infoflow._series import Lags

_NAME_OF_TIMES = re.compile("time|date", re.IGNORECASE)


class _LagCount(click.ParamType):
    name = "l|auto"

    def convert(self, value: Any, param: Any, ctx: Any) -> Lags:
        if value != "auto" and not str(value).isdecimal():
            self.fail(f"give a whole number or 'auto', not {value!r}", param, ctx)
        return "auto" if value == "auto" else int(value)


def _read_adjustments(ctx: click.Context, param: click.Parameter, words: list[str]) -> list[Any]:
    try:
        return [word if word in ("trend", "groups") else float(word) for word in words]
    except ValueError:
        raise click.BadParameter("give trend, groups or a period in steps") from None


series_options = together(
    click.option("--lags", type=_LagCount(), required=True, help="Use steps 1 to L back."),
    click.option("--instantaneous", is_flag=True, help="Add the present of the other series."),
    click.option("--time", help="Sort by this column, and stop lags at its gaps."),
    click.option(
        "--groups", type=ColumnList(), default="", help="Keep lags inside one trial or day."
    ),
    click.option(
        "--adjust-for",
        type=ColumnList(),
        default="",
        metavar="WHAT",
        callback=_read_adjustments,
        help="Take out a trend, the levels of groups, or a cycle: trend,groups,12.",
    ),
    estimator_options("each step whose lags include one"),
)


def read_series(
    table: Table, names: Sequence[str], groups: Sequence[str], time: str | None, discrete: list[str]
) -> dict[str, Any]:
    """The columns, and beside them the file's dates, so that unmentioned gaps are noticed."""
    data: dict[str, Any] = dict(table.read([*names, *groups], discrete))
    if time is not None:
        return data | {time: table.times(time)}
    suspects = [*table.unnamed, *table.names[:1], *filter(_NAME_OF_TIMES.search, table.names)]
    for name in dict.fromkeys(
        [*suspects, *(name for name in names if table.kinds[name] == "dates")]
    ):
        if name not in data or table.kinds[name] == "dates":
            with contextlib.suppress(InputError):
                if (times := table.times(name)).dtype.kind == "M":
                    data[name] = times
    return data


def describe_lags(settings: Any) -> str:
    first = 0 if settings["instantaneous"] else 1
    steps = " to ".join(map(str, np.unique([first, settings["lags"]])))
    if "lags_used" in settings:
        steps = ", ".join(map(str, np.unique([first, *settings["lags_used"]])))
    if "lags_chosen_by" not in settings:
        return f"Lags: {steps}"
    return f"Lags: {steps} (chosen from the data; searched up to {settings['lags_searched']})"
