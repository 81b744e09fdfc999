"""`infoflow flow`."""

from pathlib import Path
from typing import Any

import click

from infoflow._cli.network_options import describe_layers, network_options
from infoflow._cli.options import ColumnList, output_options, run_options
from infoflow._cli.output import deliver
from infoflow._errors import InputError
from infoflow._results import Unit
from infoflow._runtime import Progress, Run, TaskExecutor


@click.command("flow", short_help="What each layer of a PyTorch network keeps.")
@network_options("all noisy ones")
@click.option(
    "--sigma",
    type=ColumnList(),
    default="",
    metavar="SIZES",
    help="Add noise to --layers: one standard deviation, or one each.",
)
@click.option(
    "--relative", is_flag=True, help="--sigma is a share of each layer's own standard deviation."
)
@click.option(
    "--method",
    type=click.Choice(["auto", "propagation"]),
    default="auto",
    show_default=True,
    help="auto gives bounds; propagation is the published estimator.",
)
@click.option("--bin-width", type=float, help="For the binned entropy.  [default: 10 sigma]")
@run_options
@output_options
def command(
    model: str,
    weights: tuple[Path, ...],
    inputs: Path,
    labels: Path | None,
    layers: list[str],
    sigma: list[str],
    relative: bool,
    step: tuple[int, ...],
    method: Any,
    bin_width: float | None,
    checkpoint: Path | None,
    rng: int | None,
    n_jobs: int,
    device: str,
    executor: TaskExecutor | None,
    progress: Progress,
    unit: Unit,
    as_json: bool,
    save: Path | None,
) -> None:
    """Measure the information in each layer of a PyTorch network.

    MODEL is module:function or file.py:function. It is imported and called with no arguments,
    and must return the network.
    """
    from infoflow._cli.weights_sweep import Sweep

    if sigma and not layers:
        raise InputError("--sigma needs --layers, to say where the noise goes")
    if relative and not sigma:
        raise InputError("--relative needs --sigma")
    options = {"layers": layers or None, "method": method, "bin_width": bin_width}
    sweep = Sweep.of("flow", model, weights, step, device, options, _numbers(sigma), relative)
    run = Run.start(rng, n_jobs, device, executor, progress)
    history = sweep.measure(inputs, {"labels": labels}, checkpoint, run, rng is not None)
    deliver(history, describe_layers, unit, as_json, save)


def _numbers(typed: list[str]) -> list[float]:
    try:
        return [float(word) for word in typed]
    except ValueError:
        raise InputError(f"--sigma must be a number, or one per layer, not {typed}") from None
