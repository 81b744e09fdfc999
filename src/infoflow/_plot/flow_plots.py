"""The information plane, and information over training."""

import math
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import SymLogNorm
from matplotlib.lines import Line2D
from matplotlib.ticker import StrMethodFormatter

from infoflow._errors import InputError
from infoflow._plot.style import add_legend, add_title, colours
from infoflow._results import InformationFlow

_MARKERS = "osD^vP<>X*"
_LOSS_STYLES = ("--", "-.", ":")
_WHOLE = "{x:,.0f}"
_NEEDS = {"i_x": "noise", "i_y": "noise and labels"}


def default_kind(flow: InformationFlow) -> str:
    kinds = {"plane": "i_y", "epochs": "i_x", "binned": "binned_entropy"}
    return next(kind for kind, name in kinds.items() if np.isfinite(_column(flow, name)).any())


def draw_plane(flow: InformationFlow, ax: Axes) -> None:
    layers = _layers_with(flow, "i_y")
    is_history = len(flow.steps) > 1
    norm = SymLogNorm(1, linscale=0.3, vmin=flow.steps[0], vmax=flow.steps[-1])
    entries: list[tuple[Artist, str]] = []
    for place, (layer, colour) in enumerate(zip(layers, colours(len(layers)), strict=True)):
        x, y, marker = _column(layer, "i_x"), _column(layer, "i_y"), _MARKERS[place % len(_MARKERS)]
        ax.hlines(y, _column(layer, "i_x_low"), _column(layer, "i_x_high"), "0.6", linewidth=0.8)
        ax.vlines(x, _column(layer, "i_y_low"), _column(layer, "i_y_high"), "0.6", linewidth=0.8)
        ax.plot(x, y, color="0.82", linewidth=0.8, zorder=1)
        paint: dict[str, Any] = {"c": _steps(layer), "norm": norm}
        dots = ax.scatter(
            x, y, s=26, marker=marker, zorder=3, **(paint if is_history else {"color": colour})
        )
        key = Line2D([], [], linestyle="", marker=marker, color="0.3" if is_history else colour)
        entries.append((key, f"layer {layer.layers[0]}"))
    if is_history:
        ax.figure.colorbar(dots, ax=ax, label="Step", format=StrMethodFormatter(_WHOLE))
    entries.append((ax.axvline(_ceiling(flow), color="0.4", linestyle=":", linewidth=1), "ln n"))
    ax.set(xlabel=f"I(X;T) ({flow.unit})", ylabel=f"I(Y;T) ({flow.unit})")
    ax.set_xlim(left=0)
    ax.set_ylim(0, 1.06 * max(ax.dataLim.y1, 0.01))
    add_title(ax, "Information plane")
    add_legend(ax, entries)


def draw_input_information(flow: InformationFlow, ax: Axes) -> None:
    _draw_history(flow, ax, "i_x", "I(X;T)", "Information about the input")


def draw_label_information(flow: InformationFlow, ax: Axes) -> None:
    _draw_history(flow, ax, "i_y", "I(Y;T)", "Information about the label")


def draw_binned_entropy(flow: InformationFlow, ax: Axes) -> None:
    _draw_history(flow, ax, "binned_entropy", "H(Bin(T))", "Clustering (not information)")


def _draw_history(flow: InformationFlow, ax: Axes, name: str, label: str, title: str) -> None:
    layers = _layers_with(flow, name)
    entries: list[tuple[Artist, str]] = []
    for layer, colour in zip(layers, colours(len(layers)), strict=True):
        steps = _steps(layer)
        (line,) = ax.plot(steps, _column(layer, name), color=colour, marker="o", markersize=3)
        entries.append((line, f"layer {layer.layers[0]}"))
        if name in _NEEDS:
            shade = ax.fill_between if len(steps) > 1 else ax.vlines
            low, high = _column(layer, f"{name}_low"), _column(layer, f"{name}_high")
            shade(steps, low, high, color=colour, alpha=0.25)
    if name != "i_y":
        ceiling = ax.axhline(_ceiling(flow), color="0.4", linestyle=":", linewidth=1)
        entries.append((ceiling, "ln n"))
    _scale_steps(ax, flow.steps)
    ax.set(xlabel="Step", ylabel=f"{label} ({flow.unit})")
    ax.set_ylim(0, 1.05 * max(ax.dataLim.y1, 0.01))
    add_title(ax, title)
    add_legend(ax, entries + _draw_losses(flow, ax))


def _draw_losses(flow: InformationFlow, ax: Axes) -> list[tuple[Artist, str]]:
    losses: dict[str, dict[int, float]] = {}
    for record in flow.records:
        for name, value in record.losses.items():
            losses.setdefault(name, {})[record.step or 0] = value
    if not losses:
        return []
    twin = ax.twinx()
    twin.set_ylabel("Loss")
    entries: list[tuple[Artist, str]] = []
    for place, (name, by_step) in enumerate(losses.items()):
        style, marker = _LOSS_STYLES[place % len(_LOSS_STYLES)], "x" if len(by_step) == 1 else ""
        (line,) = twin.plot(list(by_step), list(by_step.values()), f"k{marker}{style}", linewidth=1)
        entries.append((line, name))
    twin.set_ylim(bottom=min(0, twin.dataLim.y0))
    return entries


def _scale_steps(ax: Axes, steps: list[int]) -> None:
    """Logarithmic where the steps were spaced that way."""
    if len(steps) > 2 and np.median(steps) - steps[0] < (steps[-1] - steps[0]) / 4:
        ax.set_xscale("symlog", linthresh=1, linscale=0.3)
        ax.set_xlim(steps[0], steps[-1])
    elif len(steps) <= 8:
        ax.set_xticks(steps)
    ax.xaxis.set_major_formatter(StrMethodFormatter(_WHOLE))


def _layers_with(flow: InformationFlow, name: str) -> list[InformationFlow]:
    layers = [flow.select(layer=layer) for layer in flow.layers]
    layers = [layer for layer in layers if np.isfinite(_column(layer, name)).any()]
    if not layers:
        raise InputError(
            f"this picture needs layers measured with {_NEEDS[name]}; "
            f"try kind={default_kind(flow)!r}"
        )
    return layers


def _column(flow: InformationFlow, name: str) -> np.ndarray:
    return np.array([getattr(record, name) for record in flow.records])


def _steps(flow: InformationFlow) -> list[int]:
    return [record.step or 0 for record in flow.records]


def _ceiling(flow: InformationFlow) -> float:
    return math.log(flow.n_samples, 2 if flow.unit == "bits" else math.e)
