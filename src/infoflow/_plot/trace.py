"""How a trained estimator's held-out figures moved during training."""

from matplotlib.artist import Artist
from matplotlib.axes import Axes

from infoflow._errors import InputError
from infoflow._plot.style import add_legend, add_title, colours
from infoflow._results import Estimate


def draw_trace(estimate: Estimate, ax: Axes) -> None:
    curves = dict(estimate.trace)
    epochs = curves.pop("epoch", None)
    if epochs is None or not curves:
        raise InputError(f"this {estimate.estimator!r} estimate has no training trace to plot")
    entries: list[tuple[Artist, str]] = []
    for (name, trials), colour in zip(curves.items(), colours(len(curves)), strict=True):
        trials = trials.reshape(-1, len(epochs))
        ax.plot(epochs, trials.T, color=colour, alpha=0.25, linewidth=0.7)
        (mean,) = ax.plot(epochs, trials.mean(axis=0), color=colour, marker="o", markersize=3)
        entries.append((mean, name))
    entries.append((ax.axhline(estimate.value, color="0.2", linestyle=":"), "estimate"))
    ax.set(xlabel="Epoch", ylabel=f"Held-out information ({estimate.unit})")
    add_title(ax, "Training: each trial, and their mean")
    add_legend(ax, entries)
