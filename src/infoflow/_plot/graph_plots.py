"""A directed-information graph as a weighted network, and as a matrix."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.patches import FancyArrowPatch

from infoflow._errors import InputError, require_count
from infoflow._plot.names import short_names
from infoflow._plot.signs import clear_signs
from infoflow._plot.style import AS_TYPED, add_title
from infoflow._results import DiscoveredGraph, InformationGraph

_MOST_SERIES_WITH_FIGURES = 12
_MOST_SERIES_WITH_LEVEL_NAMES = 16
_MOST_LINKS = 60
_BEND = 0.15
_CORRECTIONS = {"bh": "false discovery rate", "holm": "family-wise error", "none": "uncorrected p"}


def figure_size(graph: InformationGraph) -> tuple[float, float]:
    """In inches, with room for every name."""
    side = float(np.clip(3.4 + 0.09 * len(graph.nodes), 4.4, 13))
    side += 0.05 * max(map(len, short_names(graph.nodes))) * (len(graph.nodes) > 6)
    return max(side + 2.4, 7.2), side


def draw_network(
    graph: InformationGraph,
    ax: Axes,
    min_value: float | None = None,
    max_links: int | None = None,
    positions: Any = None,
) -> None:
    links = _distinct_links(graph)
    shown = _strongest(graph, links, min_value, max_links)
    count, names, size = len(graph.nodes), short_names(graph.nodes), _name_size(graph, ax)
    angles = np.pi / 2 + np.pi / count - 2 * np.pi * np.arange(count) / count
    places = np.column_stack([np.cos(angles), np.sin(angles)])
    places = places if positions is None else _read_positions(positions, graph.nodes)
    # The palest shades would vanish against the page.
    shades = ListedColormap(matplotlib.colormaps["Blues"](np.linspace(0.35, 1, 256)))
    top = _top_of(np.array([graph.values[link] for link in shown]))
    lags, is_arrow = {int(graph.lags[link]) for link in shown}, _arrows(graph)
    is_falling = clear_signs(graph) < 0
    for i, j in reversed(shown):  # the strongest on top
        share, lag = float(np.clip(graph.values[i, j] / top, 0, 1)), int(graph.lags[i, j])
        mark = str(lag) if lag > 0 and len(lags) > 1 else ""
        _draw_link(ax, places[i], places[j], share, shades(share), is_arrow[i, j], mark)
        ax.patches[-1].set_linestyle("--" if is_falling[i, j] else "-")
    ax.scatter(places[:, 0], places[:, 1], s=min(90, 2500 / count), color="0.25", zorder=3)
    if positions is None:
        _name_ring(ax, names, angles, size)
    else:
        for name, place in zip(names, places, strict=True):
            label = ax.annotate(name, tuple(place), (0, 8), textcoords="offset points")
            label.set(ha="center", size=size, **AS_TYPED)
        middle, spans = (places.max(0) + places.min(0)) / 2, np.ptp(places, axis=0)
        limits = middle + np.outer([-1, 1], spans / 2 + 0.12 * (spans.max() or 1))
        ax.set(xlim=tuple(limits[:, 0]), ylim=tuple(limits[:, 1]), aspect="equal")
    ax.set_axis_off()
    if shown:
        _add_scale(graph, ax, ScalarMappable(Normalize(0, top), shades))
    key = [f"the strongest {len(shown)} are drawn"] * (len(shown) < len(links)) + _lag_key(lags)
    if not all(is_arrow[link] for link in shown):
        meaning = "is open" if isinstance(graph, DiscoveredGraph) else "is the same step"
        key.append(f"a line without an arrow {meaning}")
    key += ["dashed is a negative correlation"] * any(is_falling[link] for link in shown)
    add_title(ax, "\n".join(filter(None, [_describe(graph), "; ".join(key).capitalize()])))
    ax.title.set_fontsize(10)


def draw_matrix(graph: InformationGraph, ax: Axes) -> None:
    count, top = len(graph.nodes), _top_of(graph.values)
    unmeasured = np.eye(count, dtype=bool) | np.isnan(graph.values)
    shown = np.ma.array(np.minimum(graph.values, top), mask=unmeasured)
    shades = matplotlib.colormaps["Blues"].with_extremes(bad="0.85")
    _add_scale(graph, ax, ax.imshow(shown, cmap=shades, vmin=0, vmax=top))
    # Small values are written in a smaller unit, so that the typical link keeps its digits.
    typical = graph.values[graph.adjacency & np.isfinite(graph.values) & (graph.values > 0)]
    typical = max(np.median(typical) if typical.size else top, top / 100)
    power = min(0, math.floor(math.log10(typical)) - 1) if typical < 0.1 else 0
    is_dark, size = shown.filled(0) > 0.55 * top, _name_size(graph, ax)
    if has_figures := count <= _MOST_SERIES_WITH_FIGURES:
        for i, j in np.argwhere(~unmeasured):
            figure = f"{graph.values[i, j] / 10.0**power:z.{0 if power else 2}f}"
            figure += "*" * int(graph.adjacency[i, j])
            ink = "white" if is_dark[i, j] else "0.1"
            ax.text(j, i, figure, ha="center", va="center", color=ink, size=min(10, 72 / count))
    else:
        inks = np.where(is_dark[graph.adjacency], "white", "0.1").tolist()
        rows, columns = np.nonzero(graph.adjacency)
        ax.scatter(columns, rows, s=size**2 / 2, c=inks, marker="*", linewidths=0)
    names = short_names(graph.nodes)
    ax.set_xticks(range(count), names, rotation=90 * (max(map(len, names)) > 2 - (count > 30)))
    ax.set_yticks(range(count), names)
    for label in (*ax.get_xticklabels(), *ax.get_yticklabels()):
        label.set(size=size, **AS_TYPED)
    ax.set(xlabel="Target", ylabel="Source")
    unit = f"\nFigures are in units of {10.0**power:g} {graph.unit}" * bool(power and has_figures)
    add_title(ax, f"* {_describe(graph)}{unit}")
    ax.title.set_fontsize(10)


def _arrows(graph: InformationGraph) -> np.ndarray:
    return graph.oriented if isinstance(graph, DiscoveredGraph) else graph.lags != 0


def _distinct_links(graph: InformationGraph) -> list[tuple[int, int]]:
    """The significant ones, strongest first. With no arrow, the two directions are one link."""
    links: dict[object, tuple[int, int]] = {}
    is_arrow = _arrows(graph)
    for i, j in sorted(np.argwhere(graph.adjacency).tolist(), key=lambda ij: -graph.values[*ij]):
        links.setdefault((i, j) if is_arrow[i, j] else frozenset((i, j)), (i, j))
    return list(links.values())


def _strongest(
    graph: InformationGraph, links: list[tuple[int, int]], least: float | None, most: int | None
) -> list[tuple[int, int]]:
    if most is not None:
        require_count("max_links", most)
    if least is None:
        return links[: most or _MOST_LINKS]
    if isinstance(least, bool) or not isinstance(least, Real) or math.isnan(least):
        raise InputError(f"min_value must be a number of {graph.unit}, not {least!r}")
    return [link for link in links if graph.values[link] >= least][:most]


def _read_positions(positions: Any, nodes: tuple[str, ...]) -> np.ndarray:
    if isinstance(positions, Mapping):
        named = {str(name): place for name, place in positions.items()}
        if missing := [name for name in nodes if name not in named]:
            raise InputError(f"positions has no place for the series {missing[0]!r}")
        positions = [named[name] for name in nodes]
    elif hasattr(positions, "loc") and set(nodes) <= set(map(str, positions.index)):
        positions = positions.rename(index=str).loc[list(nodes)]
    try:
        places = np.array(positions, dtype=float)
    except (TypeError, ValueError):
        places = np.empty(0)
    if places.shape != (len(nodes), 2) or not np.isfinite(places).all():
        raise InputError(
            f"positions must give a finite (x, y) for each of the {len(nodes)} series, by name or "
            "in the order of nodes"
        )
    return places


def _draw_link(
    ax: Axes,
    start: np.ndarray,
    end: np.ndarray,
    share: float,
    colour: object,
    is_arrow: bool,
    label: str,
) -> None:
    """An arrow is bent, so that the two directions of a pair lie apart."""
    ax.add_patch(
        FancyArrowPatch(
            tuple(start),
            tuple(end),
            arrowstyle="-|>" if is_arrow else "-",
            connectionstyle=f"arc3,rad={_BEND if is_arrow else 0}",
            mutation_scale=10 + 6 * share,
            linewidth=0.7 + 3 * share,
            color=colour,
            shrinkA=7 * is_arrow,
            shrinkB=7 * is_arrow,
        )
    )
    if label:
        (x, y), box = end - start, {"boxstyle": "round,pad=0.12", "fc": "white", "ec": "none"}
        across, up = (start + end) / 2 + _BEND / 2 * np.array([y, -x])
        ax.text(across, up, label, ha="center", va="center", size=8, bbox=box)


def _lag_key(lags: set[int]) -> list[str]:
    delays = sorted(lag for lag in lags if lag > 0)
    return ["numbers are lags"] if len(lags) > 1 else [f"all at lag {lag}" for lag in delays]


def _name_ring(ax: Axes, names: list[str], angles: np.ndarray, size: float) -> None:
    is_turned = len(names) > _MOST_SERIES_WITH_LEVEL_NAMES
    for name, angle in zip(names, angles, strict=True):
        is_central = abs(np.cos(angle)) < 0.01 and not is_turned
        radius = 1.04 if is_turned else 1.16 if is_central else 1.1
        x, y = radius * np.cos(angle), radius * np.sin(angle)
        side = "center" if is_central else "left" if x > 0 else "right"
        label = ax.text(x, y, name, ha=side, va="center", size=size, **AS_TYPED)
        if is_turned:
            label.set(rotation=np.degrees(angle) + 180 * (x <= 0), rotation_mode="anchor")
    # The share of the axes' half width that the longest name takes, at 0.55 em a letter.
    width, height = _size_in_points(ax)
    share = 1.1 * size * max(map(len, names)) / (min(width, height) if is_turned else width)
    reach = 1.15 / (1 - min(share, 0.55))
    tall = reach if is_turned else 1.3
    ax.set(xlim=(-reach, reach), ylim=(-tall, tall), aspect="equal")


def _size_in_points(ax: Axes) -> tuple[float, float]:
    return ax.bbox.width * 72 / ax.figure.dpi, ax.bbox.height * 72 / ax.figure.dpi


def _name_size(graph: InformationGraph, ax: Axes) -> float:
    is_long = max(map(len, graph.nodes)) > 12
    return min(8 if is_long else 10, 0.85 * min(_size_in_points(ax)) / len(graph.nodes))


def _top_of(values: np.ndarray) -> float:
    return float(values[np.isfinite(values)].max(initial=0)) or 0.01


def _add_scale(graph: InformationGraph, ax: Axes, scale: ScalarMappable) -> None:
    label = f"Directed information ({graph.unit} per step)"
    label = f"Information ({graph.unit})" if isinstance(graph, DiscoveredGraph) else label
    ax.figure.colorbar(scale, ax=ax, label=label, shrink=0.7, aspect=25, fraction=0.05)


def _describe(graph: InformationGraph) -> str:
    count, settings = int(graph.adjacency.sum()), graph.settings
    control = f"{_CORRECTIONS[settings['correction']]} ≤ {settings['alpha']:g}"
    if isinstance(graph, DiscoveredGraph):
        return f"{graph._summary()} ({control})"
    above = f" above {settings['threshold']:g} nats" if "threshold" in settings else ""
    return f"{count or 'No'} significant link{'' if count == 1 else 's'}{above} ({control})"
