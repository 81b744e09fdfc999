"""What each layer of a network tells about the labels of rows that it was not fitted to."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch

from infoflow._errors import InputError, require_count
from infoflow._inputs import Column, Design, Sample, Variable, joint_states
from infoflow._inputs.labels import listed
from infoflow._measures.mutual_information import estimate_sample
from infoflow._measures.signed_sums import steps_of
from infoflow._results import Estimate, LayerProfile, emit_warnings
from infoflow._results.profile import ProbeRecord
from infoflow._runtime import Progress, Run, Seed, TaskExecutor
from infoflow._smoothed_entropy.reporting import one_progress_bar
from infoflow.nn._activations import read_outputs
from infoflow.nn._labels import read_labels, read_losses
from infoflow.nn._pooling import Pool

_ROWS_PER_CLASS = 5


def probe(
    model: torch.nn.Module,
    inputs: Any,
    *,
    labels: Any = None,
    layers: str | Iterable[str] | None = None,
    given: Any = None,
    groups: Any = None,
    pool: Pool = "auto",
    step: int | None = None,
    loss: Any = None,
    rng: Seed = None,
    n_jobs: int = -1,
    device: object = "auto",
    executor: TaskExecutor | None = None,
    progress: Progress = "auto",
) -> LayerProfile:
    """Held-out I(Y;T), or I(Y;T|Z), in nats for each layer T of an unchanged model.

    The model runs once, in eval mode, and `mutual_information` reads each layer. Pass rows that
    the model was not trained on: it may have learnt the labels of those by heart.

    Args:
        model: Any module. It needs no noise, and keeps any that it has.
        inputs: A tensor or array with one example per row, a mapping or tuple of the model's
            arguments, or a DataLoader, whose rows are read in its data set's order.
        labels: Classes or continuous values, one row for each input. By default those that come
            with the batches: the item after the arguments, or the entry "labels".
        layers: Names from `model.named_modules()`, or patterns such as "encoder.layer.*". By
            default the noisy layers, or else the repeated blocks, or else the activations.
        given: The conditions Z, one row for each input. For what a layer keeps of a nuisance
            beyond the class, pass the nuisance as `labels` and the class here.
        groups: The speaker, patient or document of each input. A group is held out whole.
        pool: How the positions of a sequence or an image become one vector: their "mean", the
            "first" or the "last", all without padding, or "none". "auto" takes the mean, but
            keeps small maps of a fixed size whole. Each record says which it got.
        step: The epoch or step, for a history.
        loss: A number, or a mapping from names to numbers, to keep and plot with this step.
        rng: A seed or a generator; `result.seed` replays the call.
        n_jobs: Threads over the layers; -1 is all cores. The result does not depend on it.
        device: Where the model runs. With "auto" it stays where it is.
        executor: Estimates the layers elsewhere. The model always runs here.
        progress: Whether to show a bar; "auto" does so for long work on a terminal.

    Returns:
        A `LayerProfile`, with a value and a 95% interval for each layer in forward order.

    References:
        Alain and Bengio (2016), Understanding intermediate layers using linear classifier probes.
        Pimentel et al. (2020), Information-theoretic probing for linguistic structure.

    >>> u = np.random.default_rng(0).normal(size=(1000, 1))
    >>> model = torch.nn.Sequential(torch.nn.Tanh(), torch.nn.ReLU())  # which loses all of u < 0
    >>> profile = probe(model, u * np.linspace(0.1, 2, 32), labels=u < -0.5, rng=0)
    >>> [round(record.value, 1) for record in profile.records]
    [0.6, 0.2]
    """
    if step is not None:
        require_count("step", step, minimum=0)
    losses = read_losses(loss)
    run = Run.start(rng, n_jobs, device, executor, progress)
    with one_progress_bar(run, "Probe") as run:
        forward = run.part("outputs", 0, 0.7)
        outputs = read_outputs(model, inputs, layers, pool, device, forward, labels is not None)
        labels = outputs.labels if labels is None else labels
        n_rows = len(next(iter(outputs.arrays.values())))
        sample = _without_layer(labels, given, groups, n_rows)
        estimates = replace(run.part("estimates", 0.7, 1), device="cpu").map(
            partial(_estimate, sample), outputs.arrays.values(), "Layers"
        )

    by_layer = dict(zip(outputs.arrays, estimates, strict=True))
    records = []
    for layer, estimate in by_layer.items():
        low, high = estimate.interval or (math.nan, math.nan)
        record = ProbeRecord(
            step=step,
            layer=layer,
            value=estimate.value,
            low=low,
            high=high,
            stderr=math.nan if estimate.stderr is None else estimate.stderr,
            pool=outputs.pools[layer],
            n_units=outputs.arrays[layer].shape[1],
            losses=losses,
        )
        records.append(record)
    profile = LayerProfile(
        records=records,
        label_entropy=_label_entropy(sample),
        estimator="auto",
        n_samples=n_rows,
        seed=run.seed,
        variables={"layers": tuple(by_layer), "labels": sample.names["y"]}
        | {"given": sample.names["given"]},
        settings={"pool": pool or "none"} | sample.design.settings(),
        warnings=tuple(_warnings(by_layer)),
        diagnostics=steps_of(estimates),
    )
    emit_warnings(profile)
    return profile


def _without_layer(labels: Any, given: Any, groups: Any, n_rows: int) -> Sample:
    if labels is None:
        raise InputError("probe needs labels: pass labels=, or batches that come with theirs")

    def read(source: Any, role: str) -> Variable:
        is_absent = source is None or (isinstance(source, list | tuple) and not source)
        return () if is_absent and role != "labels" else read_labels(source, n_rows, role)

    y, z = (tuple(map(_typed, read(*own))) for own in ((labels, "labels"), (given, "given")))
    codes = joint_states(members, n_rows) if (members := read(groups, "groups")) else None
    # Data sets often come sorted by class, which is not a series.
    return Sample((), y, z, Design(n_rows, groups=codes, serial=False))


def _typed(column: Column) -> Column:
    is_class = column.is_discrete
    return replace(column, nominal=True) if is_class and not (column.values % 1).any() else column


def _estimate(sample: Sample, outputs: np.ndarray, run: Run) -> Estimate:
    # Dead units are common, and not worth a warning each.
    units = np.flatnonzero(np.ptp(outputs, axis=0)).tolist() or [0]
    x = tuple(Column(f"unit {unit}", outputs[:, unit].astype(float)) for unit in units)
    # Every layer gets the same folds, so that their errors cancel in a comparison.
    return replace(estimate_sample(replace(sample, x=x), None, run), pointwise=None)


def _label_entropy(sample: Sample) -> float:
    """H(Y|Z) by counting, or NaN where either is continuous."""
    few = sample.n_rows / _ROWS_PER_CLASS
    if not all(column.nominal or column.n_levels <= few for column in sample.columns):
        return math.nan
    both, z = (joint_states(side, sample.n_rows) for side in (sample.columns, sample.z))
    return float(np.log(np.bincount(z)[z] / np.bincount(both)[both]).mean())


def _warnings(estimates: Mapping[str, Estimate]) -> Iterator[str]:
    layers: dict[str, list[str]] = {}
    for layer, estimate in estimates.items():
        for message in estimate.warnings:
            layers.setdefault(message, []).append(repr(layer))
    for message, names in layers.items():
        yield f"In layer{'s' * (len(names) > 1)} {listed(names)}: {message}"
