"""`infoflow flow`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

from infoflow._cli.options import ColumnList, output_options, run_options
from infoflow._cli.output import deliver
from infoflow._errors import InputError
from infoflow._results import InformationFlow, Unit
from infoflow._results.flow import format_table
from infoflow._runtime import Progress, Run, TaskExecutor

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command("flow", short_help="What each layer of a PyTorch network keeps.")
@click.argument("model")
@click.option(
    "--weights",
    type=_FILE,
    multiple=True,
    help="A saved state_dict. Repeat the flag, in order, for a history.",
)
@click.option("--inputs", type=_FILE, required=True, help="A .npy, .npz or .pt file.")
@click.option("--labels", type=_FILE, help="Likewise.  [default: any labels in --inputs]")
@click.option(
    "--layers",
    type=ColumnList(),
    default="",
    metavar="NAMES",
    help="Modules, with commas between.  [default: all noisy ones]",
)
@click.option(
    "--sigma",
    type=ColumnList(),
    default="",
    metavar="SIZES",
    help="Add noise to --layers: one standard deviation, or one each.",
)
@click.option("--step", type=int, multiple=True, help="The step of each --weights.")
@click.option(
    "--method",
    type=click.Choice(["auto", "propagation"]),
    default="auto",
    show_default=True,
    help="auto gives bounds; propagation is the published estimator.",
)
@click.option("--bin-width", type=float, help="For the binned entropy.  [default: 10 sigma]")
@click.option(
    "--checkpoint",
    type=click.Path(path_type=Path),
    help="Keep each finished --weights in this file, and carry on from it.",
)
@run_options
@output_options
def command(
    model: str,
    weights: tuple[Path, ...],
    inputs: Path,
    labels: Path | None,
    layers: list[str],
    sigma: list[str],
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
    from infoflow._cli.flow_files import ModelSource, file_digest
    from infoflow._cli.flow_sweep import Sweep

    if step and len(step) != max(len(weights), 1):
        raise InputError(f"--step is given {len(step)} times, and --weights {len(weights)} times")
    if sigma and not layers:
        raise InputError("--sigma needs --layers, to say where the noise goes")
    sweep = Sweep(
        ModelSource.find(model),
        [(path.resolve(), file_digest(path)) for path in weights],
        step,
        _numbers(sigma),
        device,
        {"layers": layers or None, "method": method, "bin_width": bin_width},
    )
    run = Run.start(rng, n_jobs, device, executor, progress)
    with redirect_stdout(sys.stderr):  # what the model prints must not spoil the answer
        history = sweep.measure(inputs, labels, checkpoint, run, seed_is_fixed=rng is not None)
    deliver(history, _describe, unit, as_json, save)


def _numbers(typed: list[str]) -> list[float]:
    try:
        return [float(word) for word in typed]
    except ValueError:
        raise InputError(f"--sigma must be a number, or one per layer, not {typed}") from None


def _describe(flow: InformationFlow) -> str:
    tables = [format_table(flow)]
    if len(flow.steps) > 1:
        tables = [f"Step {at}\n{format_table(flow.select(step=at))}\n" for at in flow.steps]
    about = f"In {flow.unit}; method: {flow.estimator}; inputs: {flow.n_samples:,}"
    return "\n".join([*tables, f"{about}; seed: {flow.seed}"])
