"""Information about the input and the label in each layer of a network."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, Literal

import numpy as np
import torch

from infoflow._errors import InputError, require_choice, require_count, require_positive
from infoflow._results import InformationFlow, emit_warnings
from infoflow._results.flow import LayerRecord
from infoflow._runtime import Progress, Run, Seed, TaskExecutor, require_memory
from infoflow._smoothed_entropy.reporting import one_progress_bar
from infoflow.nn._clustering import binned_entropy, describe_clusters, sample_outputs
from infoflow.nn._examples import read_examples
from infoflow.nn._information.bounded import bounded_information
from infoflow.nn._information.bracket import Bracket, Information, along_chains
from infoflow.nn._information.propagation import propagated_information
from infoflow.nn._passes import LayerChannel, Passes
from infoflow.nn._sandbox import borrowed_generators, borrowed_model, placement
from infoflow.nn._selection import choose_layers, choose_sites
from infoflow.nn._sites import Site, find_sites
from infoflow.nn._structure import find_structure
from infoflow.nn._taps import TappedModel
from infoflow.nn._warnings import flow_warnings

_METHODS = {"auto": bounded_information, "propagation": propagated_information}
_SIGMAS_PER_BIN = 10
_UNKNOWN = Bracket(math.nan, math.nan, math.nan, math.nan)


def information_flow(
    model: torch.nn.Module,
    inputs: Any,
    *,
    labels: Any = None,
    layers: str | Iterable[str] | None = None,
    step: int | None = None,
    loss: Any = None,
    method: Literal["auto", "propagation"] = "auto",
    bin_width: float | None = None,
    rng: Seed = None,
    n_jobs: int = -1,
    device: object = "auto",
    executor: TaskExecutor | None = None,
    progress: Progress = "auto",
) -> InformationFlow:
    """I(X;T) and I(Y;T) in nats for each noisy layer T, with X uniform over the rows of `inputs`.

    The model is measured in eval mode, and training goes on bit for bit as it would have.

    Args:
        model: A module with `GaussianNoise` layers, or with noise from `add_noise`.
        inputs: A tensor or array with one example per row, a mapping from the model's argument
            names to such tensors, or a DataLoader, whose rows are read in its data set's order.
        labels: One class per row. By default a loader's second item, or its "labels".
        layers: Names from `model.named_modules()`; by default, every noisy layer. A module that
            runs several times gives a record per call: "name#1", "name#2".
        step: The epoch or step, for a history.
        loss: A number, or a mapping from names to numbers, to keep and plot with this step.
        method: "auto" gives a value inside a lower and an upper bound. "propagation" is the
            estimator of Goldfeld et al. (2019), which has no bounds and can be far off.
        bin_width: For the binned entropy; by default 10 times the layer's sigma. With it, layers
            without noise are accepted too, and get the binned entropy alone.
        rng: A seed or a generator; `result.seed` replays the call.
        n_jobs: Threads for the mixture sums; -1 is all cores. The result does not depend on it.
        device: Where the model and the mixture sums run. With "auto", the model stays where it
            is, and the sums run on the CPU.
        executor: Runs the large mixture sums elsewhere. The model always runs here.
        progress: Whether to show a bar; "auto" does so for long work on a terminal.
    """
    require_choice("method", method, _METHODS)
    if step is not None:
        require_count("step", step, minimum=0)
    if bin_width is not None:
        require_positive("bin_width", bin_width)
    losses = _read_losses(loss)
    run = Run.start(rng, n_jobs, device, executor, progress)
    wanted, tapped_layers = choose_layers(model, layers, allow_noiseless=bin_width is not None)
    where = placement(model, device)

    with borrowed_generators(int(run.generator("globals").integers(2**63)), where[0]):
        examples = read_examples(inputs, labels)
        tapped = TappedModel(model, examples, *where, tapped_layers)
        with borrowed_model(model, *where), tapped.installed():
            passes = Passes(tapped, find_sites(tapped))
            sites = choose_sites(passes.sites, wanted, named=layers is not None)
            with one_progress_bar(run, "Information flow") as run:
                records, diagnostics = _measure(passes, sites, method, bin_width, run)

    result = InformationFlow(
        records=[LayerRecord(step=step, losses=losses, **fields) for fields in records],
        estimator=method,
        n_samples=len(examples),
        seed=run.seed,
        settings={"method": method, "bin_width": bin_width},
        diagnostics=diagnostics,
    )
    result = flow_warnings(result, examples.classes)
    emit_warnings(result)
    return result


def _measure(
    passes: Passes, sites: list[Site], method: str, bin_width: float | None, run: Run
) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """Each record's fields, and the diagnostics."""
    labelled = passes.tapped.examples.classes
    classes = np.zeros(passes.n_inputs, dtype=int) if labelled is None else labelled
    structure = find_structure(passes, sites, run.generator("structure"))
    records, found = [], {}
    for place, site in enumerate(sites):
        part = run.part(site.name, place / len(sites), (place + 1) / len(sites))
        channel = LayerChannel(passes, site, site.name in structure.fixed)
        records.append(_geometry(channel, classes, bin_width, part))
        if site.sigma:
            found[site.name] = _METHODS[method](channel, classes, part)
    if method == "auto":
        found = along_chains(found, structure.chains)
    for record in records:
        x, y, _ = found.get(record["layer"], Information(_UNKNOWN, _UNKNOWN, ""))
        record |= _columns("i_x", x) | _columns("i_y", _UNKNOWN if labelled is None else y)
    routes = {name: information.route for name, information in found.items()}
    return records, {"routes": routes, "chains": structure.chains}


def _geometry(
    channel: LayerChannel, classes: np.ndarray, bin_width: float | None, run: Run
) -> dict[str, Any]:
    site = channel.site
    require_memory(
        4 * channel.n_inputs * site.width,
        f"layer {site.name!r}, with {site.width:,} units on {channel.n_inputs:,} inputs,",
        "Use fewer inputs, or leave that layer out.",
    )
    outputs = sample_outputs(channel, run.generator("outputs"))
    return {
        "layer": site.name,
        "sigma": site.sigma,
        "n_units": site.width,
        "binned_entropy": binned_entropy(outputs, bin_width or _SIGMAS_PER_BIN * site.sigma),
        "clusters": describe_clusters(outputs, classes),
    }


def _columns(name: str, bracket: Bracket) -> dict[str, float]:
    ends = {
        "": bracket.value,
        "_low": bracket.low,
        "_high": bracket.high,
        "_stderr": bracket.stderr,
    }
    return {name + suffix: value for suffix, value in ends.items()}


def _read_losses(loss: Any) -> dict[str, float]:
    named = {} if loss is None else loss if isinstance(loss, Mapping) else {"loss": loss}
    try:
        return {
            str(name): float(value.detach() if isinstance(value, torch.Tensor) else value)
            for name, value in named.items()
        }
    except (TypeError, ValueError, RuntimeError):
        raise InputError(f"loss must be a number or a mapping to numbers, not {loss!r}") from None
