"""`infoflow entropy`."""

from pathlib import Path

import click

from infoflow._cli.options import ColumnList, output_options, run_options
from infoflow._cli.output import deliver, describe_estimate
from infoflow._cli.table import Table, table_file
from infoflow._errors import require_positive
from infoflow._results import Estimate, Unit
from infoflow._runtime import Progress, TaskExecutor
from infoflow._smoothed_entropy import smoothed_entropy


@click.command("entropy", short_help="The entropy of rows plus Gaussian noise.")
@click.option("--x", type=ColumnList(), default="", help="Columns of X.  [default: all]")
@click.option("--sigma", type=float, required=True, help="The noise's standard deviation.")
@click.option(
    "--n-draws", type=int, help="Noise draws per row.  [default: enough for an error under 0.01]"
)
@table_file
@run_options
@output_options
def command(
    table: Table,
    x: list[str],
    sigma: float,
    n_draws: int | None,
    rng: int | None,
    n_jobs: int,
    device: str,
    executor: TaskExecutor | None,
    progress: Progress,
    unit: Unit,
    as_json: bool,
    save: Path | None,
) -> None:
    """Estimate the entropy of a random row of FILE plus Gaussian noise."""
    require_positive("sigma", sigma)
    estimate = smoothed_entropy(
        table.matrix(x),
        sigma=sigma,
        n_draws=n_draws,
        rng=rng,
        n_jobs=n_jobs,
        device=device,
        executor=executor,
        progress=progress,
    )
    deliver(estimate, _describe, unit, as_json, save)


def _describe(estimate: Estimate) -> str:
    quantity = f"h(X + noise of sigma {estimate.settings['sigma']:g})"
    *head, tail = describe_estimate(quantity, estimate).splitlines()
    bounds = "Analytic bounds: {:z.4f} to {:z.4f}".format(*estimate.bounds or ())
    return "\n".join([*head, bounds, tail])
