"""The flags and the reading that the commands on series share."""

import contextlib
import re
from collections.abc import Mapping, Sequence
from typing import Any

import click
import numpy as np

from infoflow._cli.options import ColumnList, estimator_options, together
from infoflow._cli.table import Table
from infoflow._errors import InputError
from infoflow._inputs.date_parts import named_date_parts
from infoflow._series.timestamps import NAME_OF_TIMES

_NAME_OF_TIMES = re.compile("time|date", re.IGNORECASE)


class _Steps(click.ParamType):
    """A number L for steps 1 to L, or steps with commas between. "7," is step 7 alone."""

    def __init__(self, *words: str) -> None:
        self.words, self.name = words, "|".join(["l", "steps", *words])

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        if value in self.words:
            return value
        parts = [part.strip() for part in str(value).removesuffix(",").split(",")]
        if not all(map(str.isdecimal, parts)):
            words = "".join(f" or {word!r}" for word in self.words)
            self.fail(
                f"give a whole number{words}, or steps with commas between, not {value!r}",
                param,
                ctx,
            )
        return list(map(int, parts)) if "," in str(value) else int(value)


def _read_adjustments(ctx: click.Context, param: click.Parameter, words: list[str]) -> Any:
    if words in (["auto"], ["none"]):
        return "auto" if words == ["auto"] else None
    try:
        return [word if word in ("trend", "groups") else float(word) for word in words]
    except ValueError:
        raise click.BadParameter("give auto, none, or trend, groups or a period in steps") from None


lags_option = click.option(
    "--lags",
    type=_Steps("auto"),
    required=True,
    help="L uses steps 1 to L back; 6,7 only those steps, and 7, that one.",
)

link_options = together(
    click.option("--target-lags", type=_Steps(), help="The steps of a target's own past."),
    click.option("--instantaneous", is_flag=True, help="Add the present of the other series."),
)

role_options = together(
    click.option("--source", type=ColumnList(), required=True, help="Columns of the source."),
    click.option("--target", type=ColumnList(), required=True, help="Columns of the target."),
    click.option("--given", type=ColumnList(), default="", help="Other series to condition on."),
)

resamples_option = click.option(
    "--n-resamples", type=int, help="For tests that resample.  [default: enough]"
)

time_options = together(
    click.option("--time", help="Sort by this column, or year,month,day, and stop lags at gaps."),
    click.option(
        "--adjust-for",
        type=ColumnList(),
        default="auto",
        show_default=True,
        metavar="WHAT",
        callback=_read_adjustments,
        help="What to take out: all that is found, none, or as in trend,groups,12.",
    ),
)

series_options = together(
    click.option(
        "--groups", type=ColumnList(), default="", help="Keep lags inside one trial or day."
    ),
    time_options,
    estimator_options("each step whose lags include one", may_keep=False),
)


def series_keywords(
    table: Table, names: Sequence[str], groups: list[str], time: str | None, discrete: list[str]
) -> dict[str, Any]:
    """The library's keywords that need the file, with `data` holding the series `names`."""
    groups, discrete = table.select(groups), table.select(discrete)
    data: dict[str, Any] = dict(table.read([*names, *groups], discrete))
    parts = table.select_times(time)
    return {
        "data": data if parts else data | _likely_times(table, names),
        "missing": table.missing,
        "groups": groups or None,
        "time": table.times(*parts) if parts else None,
        "discrete": [name for name in discrete if name not in groups],
    }


def describe_link(names: Mapping[str, Sequence[str]]) -> str:
    source, target, given = (", ".join(names[role]) for role in ("source", "target", "given"))
    return f"I({source} -> {target}{f' || {given}' * bool(given)})"


def _likely_times(table: Table, names: Sequence[str]) -> dict[str, np.ndarray]:
    """What may be the file's time, so that gaps and rows that run backwards are noticed."""
    found = {}
    suspects = [*table.unnamed, *table.names[:1], *table.dated[:2]]
    suspects += filter(_NAME_OF_TIMES.search, table.names)
    for name in dict.fromkeys([*suspects, *(it for it in names if table.kinds[it] == "dates")]):
        if table.kinds.get(name, "dates") == "dates":
            with contextlib.suppress(InputError):
                times = table.times(name)
                if times.dtype.kind == "M" or NAME_OF_TIMES.fullmatch(name):
                    found[name] = times
    parts = named_date_parts(table.names)
    if parts and ",".join(parts) not in table.kinds:
        with contextlib.suppress(InputError):
            found[",".join(parts)] = table.times(*parts)
    return found


def describe_lags(settings: Any) -> str:
    first = 0 if settings["instantaneous"] else 1
    steps = " to ".join(map(str, np.unique([first, settings["lags"]])))
    if "lags_used" in settings:
        steps = ", ".join(map(str, [0] * settings["instantaneous"] + settings["lags_used"]))
    if "target_lags" in settings:
        own = ", ".join(map(str, settings["target_lags"]))
        steps += f"; of the target's own past: {own or 'none'}"
    if "lags_chosen_by" not in settings:
        return f"Lags: {steps}"
    return f"Lags: {steps} (chosen from the data; searched up to {settings['lags_searched']})"
