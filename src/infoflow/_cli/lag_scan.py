"""`infoflow lag-scan`."""

from pathlib import Path
from typing import Any

import click

from infoflow._cli.options import OutputFile, output_options, run_options
from infoflow._cli.output import deliver
from infoflow._cli.series import (
    describe_link,
    link_options,
    resamples_option,
    role_options,
    series_keywords,
    series_options,
)
from infoflow._cli.table import Table, table_file
from infoflow._results import LagScan, Unit
from infoflow._series import lag_scan

_BAR_WIDTH = 30


@click.command("lag-scan", short_help="At which lag one series acts on another.")
@role_options
@click.option("--max-lag", type=int, required=True, help="Scan steps 1 to this one.")
@link_options
@resamples_option
@series_options
@table_file
@run_options
@output_options
@click.option("--csv", type=OutputFile(), help="Write every lag here.")
def command(
    table: Table,
    source: list[str],
    target: list[str],
    given: list[str],
    time: str | None,
    groups: list[str],
    discrete: list[str],
    unit: Unit,
    as_json: bool,
    save: Path | None,
    csv: Path | None,
    **options: Any,
) -> None:
    """Measure, lag by lag, what one series in FILE tells about another."""
    source, target, given = map(table.select, (source, target, given))
    options |= series_keywords(table, source + target + given, groups, time, discrete)
    scan = lag_scan(source, target, given=given, **options)
    deliver(scan, _describe, unit, as_json, save, [(LagScan.to_csv, csv)])


def _describe(scan: LagScan) -> str:
    top, link = scan.values.max(), describe_link(scan.variables)
    lines = [
        f"{link} peaks at lag {scan.best_lag}, with {top:z.4f} {scan.unit}",
        f"p = {scan.pvalue:.2g} for a link at any lag, corrected for the scan",
        f"{'lag':>6}  {scan.unit:>7}  adjusted p",
    ]
    for lag, value, pvalue in zip(scan.lags, scan.values, scan.adjusted_pvalues, strict=True):
        share = 1 if value == top else value / top
        bar = "#" * round(_BAR_WIDTH * share) if value > 0 and pvalue <= 0.05 else ""
        lines.append(f"{lag:6}  {value:z7.4f}  {pvalue:<10.2g}  {bar}".rstrip())
    lines.append(f"Estimator: {scan.estimator}; rows: {scan.n_samples:,}; seed: {scan.seed}")
    return "\n".join(lines)
