"""`infoflow probe`."""

from pathlib import Path
from typing import Any

import click

from infoflow._cli.network_options import FILE, FileOrName, describe_layers, network_options
from infoflow._cli.options import ColumnList, output_options, run_options
from infoflow._cli.output import deliver
from infoflow._errors import InputError
from infoflow._results import Unit
from infoflow._runtime import Progress, Run, TaskExecutor


@click.command("probe", short_help="What each layer of a network knows about new data.")
@network_options("its blocks", takes_next_token=True)
@click.option("--given", type=FileOrName(), help="A file of conditions, or the name of a layer.")
@click.option("--groups", type=FILE, help="A file of each input's speaker, patient or document.")
@click.option(
    "--discrete",
    type=ColumnList(),
    default="",
    metavar="ROLES",
    help="labels, given or both, if their numbers are classes.",
)
@click.option(
    "--pool",
    type=click.Choice(["auto", "mean", "first", "last", "none", "tokens"]),
    default="auto",
    show_default=True,
    help="How the positions of a sequence or an image become one vector.",
)
@click.option("--max-tokens", type=int, help="Of more tokens, a sample is used.  [default: 20000]")
@click.option(
    "--feature-axis", type=int, help="The axis of a layer's features, if it is asked for."
)
@click.option("--mask", metavar="NAME", help="The array in --inputs that is 1 at real steps.")
@click.option("--no-mask", is_flag=True, help="The layers have no padding.")
@run_options
@output_options
def command(
    model: str,
    weights: tuple[Path, ...],
    step: tuple[int, ...],
    inputs: Path,
    labels: Path | str | None,
    layers: list[str],
    checkpoint: Path | None,
    given: Path | str | None,
    groups: Path | None,
    discrete: list[str],
    pool: str,
    max_tokens: int | None,
    feature_axis: int | None,
    mask: str | None,
    no_mask: bool,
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

    if mask is not None and no_mask:
        raise InputError("--mask and --no-mask contradict each other")
    roles = {"labels": labels, "given": given, "groups": groups}
    passed = {role: own for role, own in roles.items() if isinstance(own, str)} | {
        "discrete": discrete or None,
        "max_tokens": max_tokens,
        "feature_axis": feature_axis,
        "mask": False if no_mask else mask,
    }
    options: dict[str, Any] = {"layers": layers or None, "pool": pool}
    options |= {name: value for name, value in passed.items() if value is not None}
    sweep = Sweep.of("probe", model, weights, step, device, options)
    run = Run.start(rng, n_jobs, device, executor, progress)
    beside = {role: own for role, own in roles.items() if isinstance(own, Path)}
    history = sweep.measure(inputs, beside, checkpoint, run, rng is not None)
    deliver(history, describe_layers, unit, as_json, save)
