"""`infoflow probe`."""

from pathlib import Path

import click

from infoflow._cli.network_options import FILE, describe_layers, network_options
from infoflow._cli.options import output_options, run_options
from infoflow._cli.output import deliver
from infoflow._results import Unit
from infoflow._runtime import Progress, Run, TaskExecutor


@click.command("probe", short_help="What each layer of a network knows about new data.")
@network_options("its blocks")
@click.option("--given", type=FILE, help="A file of conditions, with a row for each input.")
@click.option("--groups", type=FILE, help="A file of each input's speaker, patient or document.")
@click.option(
    "--pool",
    type=click.Choice(["auto", "mean", "first", "last", "none"]),
    default="auto",
    show_default=True,
    help="How the positions of a sequence or an image become one vector.",
)
@run_options
@output_options
def command(
    model: str,
    weights: tuple[Path, ...],
    step: tuple[int, ...],
    inputs: Path,
    labels: Path | None,
    layers: list[str],
    checkpoint: Path | None,
    given: Path | None,
    groups: Path | None,
    pool: str,
    rng: int | None,
    n_jobs: int,
    device: str,
    executor: TaskExecutor | None,
    progress: Progress,
    unit: Unit,
    as_json: bool,
    save: Path | None,
) -> None:
    """Estimate the held-out information about a label in each layer of a PyTorch network.

    MODEL is module:function or file.py:function. It is imported and called with no arguments,
    and must return the network.
    """
    from infoflow._cli.weights_sweep import Sweep

    options = {"layers": layers or None, "pool": pool}
    sweep = Sweep.of("probe", model, weights, step, device, options)
    run = Run.start(rng, n_jobs, device, executor, progress)
    beside = {"labels": labels, "given": given, "groups": groups}
    history = sweep.measure(inputs, beside, checkpoint, run, rng is not None)
    deliver(history, describe_layers, unit, as_json, save)
