"""`infoflow graph`."""

import warnings
from pathlib import Path

import click

from infoflow._cli.options import ColumnList, OutputFile, output_options, run_options
from infoflow._cli.output import deliver, warn_once
from infoflow._cli.series import describe_lags, read_series, series_options
from infoflow._cli.table import Table, table_file
from infoflow._errors import EstimationWarning
from infoflow._inputs import NanPolicy
from infoflow._results import InformationGraph, Unit
from infoflow._runtime import Progress, TaskExecutor
from infoflow._series import CORRECTIONS, Correction, Lags, directed_information_graph


@click.command("graph", short_help="Which series drive which.")
@click.option("--columns", type=ColumnList(), default="", help="The series.  [default: all]")
@series_options
@click.option("--alpha", default=0.05, show_default=True, help="The level at which links are kept.")
@click.option(
    "--correction",
    type=click.Choice(CORRECTIONS),
    default="bh",
    show_default=True,
    help="bh limits the share of false links, and holm the chance of any.",
)
@click.option("--n-resamples", type=int, help="For tests that resample.  [default: enough]")
@click.option("--prune/--no-prune", default=True, help="Condition only on columns that matter.")
@click.option(
    "--checkpoint",
    type=click.Path(path_type=Path),
    help="Keep finished work in this file, and carry on from it.",
)
@table_file
@run_options
@output_options
@click.option("--csv", type=OutputFile(), help="Write every link here.")
@click.option("--graphml", type=OutputFile(), help="Write the graph here.")
def command(
    table: Table,
    columns: list[str],
    lags: Lags,
    instantaneous: bool,
    time: str | None,
    groups: list[str],
    adjust_for: list[str | float],
    estimator: str,
    discrete: list[str],
    nan_policy: NanPolicy,
    alpha: float,
    correction: Correction,
    n_resamples: int | None,
    prune: bool,
    checkpoint: Path | None,
    rng: int | None,
    n_jobs: int,
    device: str,
    executor: TaskExecutor | None,
    progress: Progress,
    unit: Unit,
    as_json: bool,
    save: Path | None,
    csv: Path | None,
    graphml: Path | None,
) -> None:
    """Find which series in FILE drive which, each link given all the other series."""
    columns, groups, discrete = map(table.select, (columns, groups, discrete))
    time = None if time is None else table.select_one(time)
    names = columns or [name for name in table.names if name not in (time, *groups)]
    data = read_series(table, names, groups, time, discrete)
    _say_warnings_at_once()
    graph = directed_information_graph(
        data,
        lags=lags,
        columns=columns or [name for name in names if table.kinds[name] != "dates"],
        instantaneous=instantaneous,
        groups=groups or None,
        time=time,
        adjust_for=adjust_for,
        alpha=alpha,
        correction=correction,
        n_resamples=n_resamples,
        prune=prune,
        checkpoint=checkpoint,
        estimator=estimator,
        discrete=[name for name in discrete if name not in groups],
        nan_policy=nan_policy,
        rng=rng,
        n_jobs=n_jobs,
        device=device,
        executor=executor,
        progress=progress,
    )
    exports = [(InformationGraph.to_csv, csv), (InformationGraph.to_graphml, graphml)]
    deliver(graph, _describe, unit, as_json, save, exports)


def _say_warnings_at_once() -> None:
    """A graph can take long, and some warnings are reasons to stop it. `main` undoes this."""

    def say(message: Warning | str, *origin: object, **details: object) -> None:
        warn_once(str(message))

    warnings.simplefilter("always", EstimationWarning)
    warnings.showwarning = say


def _describe(graph: InformationGraph) -> str:
    count, settings, edges = len(graph.nodes), graph.settings, graph.edges
    lines = [
        f"Significant links: {len(edges)} of {count * (count - 1)} "
        f"(alpha {settings['alpha']:g}, correction {settings['correction']})"
    ]
    width = max((len(source + target) for source, target in edges), default=0)
    for source, target in edges:
        place = graph.nodes.index(source), graph.nodes.index(target)
        lines.append(
            f"  {f'{source} -> {target}':{width + 4}}  {graph.values[place]:z7.4f} {graph.unit}  "
            f"adjusted p = {graph.adjusted_pvalues[place]:.2g}"
        )
    lines.append(describe_lags(settings))
    lines.append(f"Estimator: {graph.estimator}; rows: {graph.n_samples:,}; seed: {graph.seed}")
    return "\n".join(lines)
