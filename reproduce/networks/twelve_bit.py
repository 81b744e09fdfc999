"""The experiments on the 12-bit network. All but the orthonormal one share a training run."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.stats import pearsonr, spearmanr

import infoflow as fl
from reproduce.drawing import panels
from reproduce.job import Job, Outcome, Row
from reproduce.networks.measuring import history, rows_of
from reproduce.networks.training import (
    COMPARED_EPOCHS,
    LAYERS,
    TASK,
    Checkpoint,
    Recipe,
    checkpoints,
    sparse_epochs,
)
from reproduce.store import Numbers

_BIN_WIDTHS = (1e-4, 1e-3, 1e-2, 0.1)
# A layer whose I(X;T) moves by less than this, in nats, has no curve to correlate.
_LEAST_RANGE = 0.1


def bin_width(job: Job) -> Outcome:
    """The binned "information" of a network without noise, for four bin widths."""
    rows: list[Row] = []
    for checkpoint in checkpoints(job, Recipe()):
        compute = partial(_binned_entropies, checkpoint)
        found = job.store.keep(f"{checkpoint.name}-binned", {"widths": _BIN_WIDTHS}, compute)
        rows += found["rows"]
    figure, axes = panels(len(_BIN_WIDTHS), width=3, height=3.2, sharey=True)
    for ax, width in zip(axes, _BIN_WIDTHS, strict=True):
        _draw_binned(ax, [row for row in rows if row["bin_width"] == width])
    axes[0].set(ylabel="H(Bin(T)) (nats)", ylim=(0, 9))
    axes[0].legend()
    return Outcome({"bin-width": figure}, rows)


def twelve_bit(job: Job) -> Outcome:
    """The noisy 12-bit network: information by epoch, the plane, and the clusters."""
    default = history(job, Recipe(), "auto")
    published = history(job, Recipe(), "propagation", sparse_epochs(job))
    plane, (ax,) = panels(width=7.2, height=4.4)
    fl.plot(default, kind="plane", ax=ax)
    figures = {
        "information-plane": plane,
        "twelve-bit": _side_by_side({"Default": default, "As published": published}),
        "clusters": _draw_clusters(default),
    }
    return Outcome(figures, rows_of(default) + rows_of(published), _ending(job, Recipe(), default))


def orthonormal(job: Job) -> Outcome:
    """The same network with its weights kept near orthonormal."""
    epochs, figures, rows, summary = sparse_epochs(job), {}, [], {}
    for recipe in (Recipe(), Recipe(orthonormal=True)):
        flow = history(job, recipe, "auto", epochs)
        figures[f"{recipe.name.capitalize()} weights"] = flow
        rows += rows_of(flow, weights=recipe.name)
        rows += rows_of(history(job, recipe, "propagation", epochs), weights=recipe.name)
        summary[recipe.name] = _ending(job, recipe, flow)
    return Outcome({"orthonormal": _side_by_side(figures)}, rows, summary)


def correlation(job: Job) -> Outcome:
    """I(X;T) against the binned entropy, with bins 10 sigma wide."""
    flows = {
        "default": history(job, Recipe(), "auto"),
        "as published": history(job, Recipe(), "propagation", sparse_epochs(job)),
    }
    figure, axes = panels(2, sharey=True)
    rows = []
    for ax, (method, flow) in zip(axes, flows.items(), strict=True):
        for layer in LAYERS:
            records = flow.select(layer=layer).records
            binned, i_x = np.transpose([(record.binned_entropy, record.i_x) for record in records])
            ax.scatter(binned, i_x, s=12, label=f"layer {layer}")
            rows.append({"method": method, "layer": layer} | _correlate(binned, i_x))
        ax.set(xlabel="H(Bin(T)) (nats)", ylabel="I(X;T) (nats)", title=method.capitalize())
    axes[0].legend()
    return Outcome({"correlation": figure}, rows)


def _binned_entropies(checkpoint: Checkpoint) -> Numbers:
    model = checkpoint.model(noisy=False)
    measure = partial(fl.nn.information_flow, model, TASK.inputs, layers=LAYERS, rng=0, n_jobs=1)
    rows = [
        {"bin_width": width, "step": checkpoint.epoch, "layer": record.layer}
        | {"binned_entropy": record.binned_entropy}
        for width in _BIN_WIDTHS
        for record in measure(bin_width=width).records
    ]
    return {"rows": rows}


def _draw_binned(ax: Axes, rows: list[Row]) -> None:
    for layer in LAYERS:
        curve = [(row["step"], row["binned_entropy"]) for row in rows if row["layer"] == layer]
        ax.plot(*np.transpose(curve), label=f"layer {layer}")
    ax.set_xscale("symlog", linthresh=1, linscale=0.3)
    ax.set(xlabel="Epoch", xlim=(0, rows[-1]["step"]), title=f"Bin width {rows[0]['bin_width']:g}")


def _side_by_side(flows: dict[str, fl.InformationFlow]) -> Figure:
    figure, axes = panels(len(flows), width=6)
    for ax, (title, flow) in zip(axes, flows.items(), strict=True):
        fl.plot(flow, kind="epochs", ax=ax)
        ax.set(title=title, xlabel="Epoch", ylim=(0, 9))
    return figure


def _draw_clusters(flow: fl.InformationFlow) -> Figure:
    epochs = [epoch for epoch in COMPARED_EPOCHS if epoch in flow.steps]
    figure, axes = panels(len(epochs), 2, width=4.4, height=3.4)
    for place, epoch in enumerate(epochs):
        last = flow.select(step=epoch, layer=LAYERS[-1])
        fl.plot(last, kind="clusters", ax=axes[place])
        fl.plot(last, kind="distances", ax=axes[place + len(epochs)])
    return figure


def _ending(job: Job, recipe: Recipe, flow: fl.InformationFlow) -> Numbers:
    *_, last = checkpoints(job, recipe)
    curves = {
        layer: [record.i_x for record in flow.select(layer=layer).records] for layer in LAYERS
    }
    return last.state["losses"] | {
        "test accuracy": last.state["test_accuracy"],
        "fall from the peak, by layer": {
            layer: max(i_x) - i_x[-1] for layer, i_x in curves.items()
        },
    }


def _correlate(binned: np.ndarray, i_x: np.ndarray) -> Row:
    row = {"n_checkpoints": len(i_x), "range_of_i_x": float(np.ptp(i_x))}
    if np.ptp(i_x) < _LEAST_RANGE or not np.ptp(binned):
        return row
    return row | {
        "pearson": float(pearsonr(binned, i_x).statistic),
        "spearman": float(spearmanr(binned, i_x).statistic),
    }
