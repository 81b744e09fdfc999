"""A directed-information graph as a weighted network, and as a matrix."""

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.patches import FancyArrowPatch

from infoflow._plot.style import AS_TYPED, add_title, shortened
from infoflow._results import InformationGraph

_MOST_SERIES_WITH_FIGURES = 10
_MOST_SERIES_WITH_LEVEL_NAMES = 16
_CORRECTIONS = {"bh": "false discovery rate", "holm": "family-wise error", "none": "uncorrected p"}


def draw_network(graph: InformationGraph, ax: Axes) -> None:
    count = len(graph.nodes)
    angles = np.pi / 2 + np.pi / count - 2 * np.pi * np.arange(count) / count
    places = np.column_stack([np.cos(angles), np.sin(angles)])
    # The palest shades would vanish against the page.
    shades = ListedColormap(matplotlib.colormaps["Blues"](np.linspace(0.35, 1, 256)))
    top = _top_of(graph.values[graph.adjacency])
    for source, target in reversed(graph.edges):  # the strongest on top
        i, j = graph.nodes.index(source), graph.nodes.index(target)
        share = float(np.clip(graph.values[i, j] / top, 0, 1))
        ax.add_patch(_arrow(places[i], places[j], share, shades(share)))
    ax.scatter(places[:, 0], places[:, 1], s=min(90, 1500 / count), color="0.25", zorder=3)
    for name, place, angle in zip(graph.nodes, places, angles, strict=True):
        _name_node(ax, name, place, angle, count)
    longest = max(len(shortened(name)) for name in graph.nodes)
    reach = 1.25 + longest * _name_size(count) / 130
    height = reach if count > _MOST_SERIES_WITH_LEVEL_NAMES else 1.3
    ax.set(xlim=(-reach, reach), ylim=(-height, height), aspect="equal")
    ax.set_axis_off()
    if graph.adjacency.any():
        _add_scale(graph, ax, ScalarMappable(Normalize(0, top), shades))
    add_title(ax, _describe(graph))


def draw_matrix(graph: InformationGraph, ax: Axes) -> None:
    count = len(graph.nodes)
    top = _top_of(graph.values)
    shown = np.ma.array(np.minimum(graph.values, top), mask=np.eye(count, dtype=bool))
    shades = matplotlib.colormaps["Blues"].with_extremes(bad="0.85")
    _add_scale(graph, ax, ax.imshow(shown, cmap=shades, vmin=0, vmax=top))
    for i, j in np.argwhere(~shown.mask):
        ink = "white" if shown[i, j] > 0.55 * top else "0.1"
        mark = "*" if graph.adjacency[i, j] else ""
        if count <= _MOST_SERIES_WITH_FIGURES:
            figure = f"{graph.values[i, j]:z.2f}{mark}"
            ax.text(j, i, figure, ha="center", va="center", color=ink, size=min(10, 60 / count))
        elif mark:
            ax.plot(j, i, marker="*", color=ink, markersize=min(6, 100 / count), markeredgewidth=0)
    names, size = list(map(shortened, graph.nodes)), _name_size(count)
    ax.set_xticks(range(count), names, rotation=90 * (max(map(len, names)) > 2), size=size)
    ax.set_yticks(range(count), names, size=size)
    for label in (*ax.get_xticklabels(), *ax.get_yticklabels()):
        label.set(**AS_TYPED)
    ax.set(xlabel="Target", ylabel="Source")
    add_title(ax, f"* {_describe(graph)}")


def _arrow(start: np.ndarray, end: np.ndarray, share: float, colour: object) -> FancyArrowPatch:
    """Bent, so that the two directions of a pair lie apart."""
    return FancyArrowPatch(
        tuple(start),
        tuple(end),
        arrowstyle="-|>",
        connectionstyle="arc3,rad=0.15",
        mutation_scale=10 + 6 * share,
        linewidth=0.7 + 3 * share,
        color=colour,
        shrinkA=7,
        shrinkB=7,
    )


def _name_node(ax: Axes, name: str, place: np.ndarray, angle: float, count: int) -> None:
    x, y = (1.16 if abs(place[0]) < 0.01 else 1.1) * place
    side = "left" if x > 0 else "right"
    if count > _MOST_SERIES_WITH_LEVEL_NAMES:
        turn = np.degrees(angle) + 180 * (x <= 0)
        label = ax.text(x, y, "", ha=side, rotation=turn, rotation_mode="anchor")
    else:
        label = ax.text(x, y, "", ha="center" if abs(x) < 0.01 else side)
    label.set(text=shortened(name), va="center", size=_name_size(count), **AS_TYPED)


def _name_size(count: int) -> float:
    return min(10, 200 / count)


def _top_of(values: np.ndarray) -> float:
    return float(values[np.isfinite(values)].max(initial=0.01))


def _add_scale(graph: InformationGraph, ax: Axes, scale: ScalarMappable) -> None:
    label = f"Directed information ({graph.unit} per step)"
    ax.figure.colorbar(scale, ax=ax, label=label, shrink=0.8)


def _describe(graph: InformationGraph) -> str:
    count = int(graph.adjacency.sum())
    control = f"{_CORRECTIONS[graph.settings['correction']]} ≤ {graph.settings['alpha']:g}"
    return f"{count or 'No'} significant link{'' if count == 1 else 's'} ({control})"
