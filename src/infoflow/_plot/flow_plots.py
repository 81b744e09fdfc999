"""The information plane, and information over training."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import StrMethodFormatter

from infoflow._errors import InputError
from infoflow._plot.style import add_legend, add_title, colours
from infoflow._plot.training_axes import (
    WHOLE,
    column,
    draw_losses,
    scale_steps,
    step_colours,
    steps_of,
)
from infoflow._results import InformationFlow

_MARKERS = "osD^vP<>X*"
_SHUFFLED: dict[str, Any] = {
    "linestyle": (0, (1, 2)),
    "marker": "o",
    "markersize": 4,
    "markerfacecolor": "none",
}
_NEEDS = {"i_x": "noise", "i_y": "noise and labels"}


def default_kind(flow: InformationFlow) -> str:
    kinds = {"plane": "i_y", "epochs": "i_x", "binned": "binned_entropy"}
    return next(kind for kind, name in kinds.items() if np.isfinite(column(flow, name)).any())


def draw_plane(flow: InformationFlow, ax: Axes) -> None:
    layers = _layers_with(flow, "i_y")
    is_history = len(flow.steps) > 1
    norm = step_colours(flow)
    entries: list[tuple[Artist, str]] = []
    for place, (layer, colour) in enumerate(zip(layers, colours(len(layers)), strict=True)):
        x, y, marker = column(layer, "i_x"), column(layer, "i_y"), _MARKERS[place % len(_MARKERS)]
        ax.hlines(y, column(layer, "i_x_low"), column(layer, "i_x_high"), "0.6", linewidth=0.8)
        ax.vlines(x, column(layer, "i_y_low"), column(layer, "i_y_high"), "0.6", linewidth=0.8)
        ax.plot(x, y, color="0.82", linewidth=0.8, zorder=1)
        paint: dict[str, Any] = {"c": steps_of(layer), "norm": norm}
        dots = ax.scatter(
            x, y, s=26, marker=marker, zorder=3, **(paint if is_history else {"color": colour})
        )
        shuffled = column(layer, "i_y_shuffled")
        ax.scatter(x, shuffled, s=20, marker=marker, facecolors="none", edgecolors="0.6", zorder=2)
        key = Line2D([], [], linestyle="", marker=marker, color="0.3" if is_history else colour)
        entries.append((key, f"layer {layer.layers[0]}"))
    if is_history:
        ax.figure.colorbar(dots, ax=ax, label="Step", format=StrMethodFormatter(WHOLE))
    entries += _shuffled_key(flow, linestyle="", marker="o", markerfacecolor="none")
    entries.append((ax.axvline(flow._ceiling, color="0.4", linestyle=":", linewidth=1), "ln n"))
    ax.set(xlabel=f"I(X;T) ({flow.unit})", ylabel=f"I(Y;T) ({flow.unit})")
    ax.set_xlim(left=0)
    ax.set_ylim(0, 1.06 * max(ax.dataLim.y1, 0.01))
    add_title(ax, "Information plane")
    add_legend(ax, entries)


def draw_input_information(flow: InformationFlow, ax: Axes) -> None:
    _draw_history(flow, ax, "i_x", "I(X;T)", "Information about the input")


def draw_label_information(flow: InformationFlow, ax: Axes) -> None:
    _draw_history(flow, ax, "i_y", "I(Y;T)", "Information about the labels of these inputs")


def draw_binned_entropy(flow: InformationFlow, ax: Axes) -> None:
    _draw_history(flow, ax, "binned_entropy", "H(Bin(T))", "Clustering (not information)")


def _draw_history(flow: InformationFlow, ax: Axes, name: str, label: str, title: str) -> None:
    layers = _layers_with(flow, name)
    entries: list[tuple[Artist, str]] = []
    for layer, colour in zip(layers, colours(len(layers)), strict=True):
        steps = steps_of(layer)
        (line,) = ax.plot(steps, column(layer, name), color=colour, marker="o", markersize=3)
        entries.append((line, f"layer {layer.layers[0]}"))
        if name in _NEEDS:
            shade = ax.fill_between if len(steps) > 1 else ax.vlines
            low, high = column(layer, f"{name}_low"), column(layer, f"{name}_high")
            shade(steps, low, high, color=colour, alpha=0.25)
        if name == "i_y":
            shuffled = column(layer, "i_y_shuffled")
            ax.plot(steps, shuffled, color=colour, **_SHUFFLED)
    if name == "i_y":
        entries += _shuffled_key(flow, **_SHUFFLED)
    else:
        ceiling = ax.axhline(flow._ceiling, color="0.4", linestyle=":", linewidth=1)
        entries.append((ceiling, "ln n"))
    scale_steps(ax, flow.steps)
    ax.set(xlabel="Step", ylabel=f"{label} ({flow.unit})")
    ax.set_ylim(0, 1.05 * max(ax.dataLim.y1, 0.01))
    add_title(ax, title)
    add_legend(ax, entries + draw_losses(flow, ax))


def _shuffled_key(flow: InformationFlow, **style: Any) -> list[tuple[Artist, str]]:
    is_known = np.isfinite(column(flow, "i_y_shuffled")).any()
    return [(Line2D([], [], color="0.5", **style), "shuffled labels")] if is_known else []


def _layers_with(flow: InformationFlow, name: str) -> list[InformationFlow]:
    layers = [flow.select(layer=layer) for layer in flow.layers]
    layers = [layer for layer in layers if np.isfinite(column(layer, name)).any()]
    if not layers:
        raise InputError(
            f"this picture needs layers measured with {_NEEDS[name]}; "
            f"try kind={default_kind(flow)!r}"
        )
    return layers
