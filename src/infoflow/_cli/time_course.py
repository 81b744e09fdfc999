"""`infoflow time-course`."""

from pathlib import Path
from typing import Any

import click

from infoflow._cli.options import OutputFile, output_options, run_options
from infoflow._cli.output import deliver, describe_run
from infoflow._cli.series import (
    describe_lags,
    describe_link,
    lags_option,
    link_options,
    resamples_option,
    role_options,
    series_keywords,
    series_options,
)
from infoflow._cli.table import Table, table_file
from infoflow._results import TimeCourse, Unit
from infoflow._results.wording import format_range
from infoflow._series import time_course


@click.command("time-course", short_help="When one series acts on another.")
@role_options
@lags_option
@click.option("--window", type=int, required=True, help="The steps in each window.")
@click.option("--step", type=int, help="From one window to the next.  [default: half a window]")
@link_options
@resamples_option
@series_options
@table_file
@run_options
@output_options
@click.option("--csv", type=OutputFile(), help="Write every window here.")
def command(table: Table, unit: Unit, as_json: bool, save: Path | None, **options: Any) -> None:
    """Measure, window by window, what one series in FILE tells about another.

    With --groups, time counts from each trial's start, and a window pools the trials.
    """
    exports = [(TimeCourse.to_csv, options.pop("csv"))]
    roles: dict[str, Any] = {
        role: table.select(options.pop(role)) for role in ("source", "target", "given")
    }
    names = [name for own in roles.values() for name in own]
    options |= series_keywords(table, names, *map(options.pop, ("groups", "time", "discrete")))
    deliver(time_course(**roles, **options), _describe, unit, as_json, save, exports)


def _describe(course: TimeCourse) -> str:
    lines = [
        f"{describe_link(course.variables)} is {course._when}",
        f"{'steps':>14}  {course.unit:>7}  {'95% interval':18}  adjusted p",
    ]
    for i, (start, stop) in enumerate(zip(course.starts, course.stops, strict=True)):
        interval = format_range((course.lows[i], course.highs[i]))
        lines.append(
            f"{f'{start} to {stop - 1}':>14}  {course.values[i]:z7.4f}  "
            f"{interval:18}  {course.adjusted_pvalues[i]:.2g}"
        )
    return "\n".join([*lines, describe_lags(course.settings), describe_run(course)])
