"""Held-out information about the label, against depth and against training."""

import math
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.ticker import StrMethodFormatter

from infoflow._plot.style import add_legend, add_title, colours
from infoflow._plot.training_axes import (
    WHOLE,
    column,
    draw_losses,
    scale_steps,
    step_colours,
    steps_of,
)
from infoflow._results import LayerProfile

_MOST_STEPS_NAMED, _MOST_LAYERS_NAMED, _LETTERS_ACROSS = 6, 30, 60


def draw_depth(profile: LayerProfile, ax: Axes) -> None:
    layers, steps = profile.layers, profile.steps
    scale = ScalarMappable(step_colours(profile), matplotlib.colormaps["viridis"])
    is_named = len(steps) <= _MOST_STEPS_NAMED
    paints = colours(len(steps)) if is_named else list(scale.to_rgba(np.array(steps)))
    entries: list[tuple[Artist, str]] = []
    for step, colour in zip(steps, paints, strict=True):
        own = profile.select(step=step)
        line = _draw_band(own, ax, [layers.index(layer) for layer in own.layers], colour)
        if is_named:
            entries.append((line, f"step {step:,}" if len(steps) > 1 else "with its 95% interval"))
    if not is_named:
        ax.figure.colorbar(scale, ax=ax, label="Step", format=StrMethodFormatter(WHOLE))
    places = range(0, len(layers), 1 + (len(layers) - 1) // _MOST_LAYERS_NAMED)
    stem, names = _without_stem([layers[place] for place in places])
    is_crowded = len(names) * (1 + max(map(len, names))) > _LETTERS_ACROSS
    ax.set_xticks(places, names, rotation=90 * is_crowded, parse_math=False, usetex=False)
    ax.set_xlabel(f"Layer {stem}*" if stem else "Layer", parse_math=False, usetex=False)
    entries += _finish(profile, ax)
    if entries:
        add_legend(ax, entries, below=not (is_named and is_crowded))


def draw_epochs(profile: LayerProfile, ax: Axes) -> None:
    entries: list[tuple[Artist, str]] = []
    for layer, colour in zip(profile.layers, colours(len(profile.layers)), strict=True):
        own = profile.select(layer=layer)
        entries.append((_draw_band(own, ax, steps_of(own), colour), f"layer {layer}"))
    scale_steps(ax, profile.steps)
    ax.set_xlabel("Step")
    add_legend(ax, entries + _finish(profile, ax) + draw_losses(profile, ax))


def _draw_band(profile: LayerProfile, ax: Axes, places: list[int], colour: Any) -> Artist:
    shade = ax.fill_between if len(places) > 1 else ax.vlines
    shade(places, column(profile, "low"), column(profile, "high"), color=colour, alpha=0.2)
    return ax.plot(places, column(profile, "value"), color=colour, marker="o", markersize=4)[0]


def _finish(profile: LayerProfile, ax: Axes) -> list[tuple[Artist, str]]:
    quantity, ceiling = profile._symbols
    entries: list[tuple[Artist, str]] = []
    top = max(ax.dataLim.y1, 0.01)
    if math.isfinite(profile.label_entropy):
        line = ax.axhline(profile.label_entropy, color="0.4", linestyle=":", linewidth=1)
        entries, top = [(line, ceiling)], max(top, profile.label_entropy)
    ax.set_ylim(0, 1.05 * top)
    ax.set_ylabel(f"{quantity} ({profile.unit})")
    about = f"the labels of new {profile._unit_of_labels}s"
    is_next = tuple(profile.variables.get("labels", ())) == ("next_token",)
    add_title(ax, f"Information about {'the next token of new text' if is_next else about}")
    return entries


def _without_stem(names: list[str]) -> tuple[str, list[str]]:
    """The path that all layers share, and what is left of each."""
    stem = names[0]
    while stem and not all(name.startswith(f"{stem}.") for name in names):
        stem = stem.rpartition(".")[0]
    stem += "." * bool(stem)
    return stem, [name.removeprefix(stem) for name in names]
