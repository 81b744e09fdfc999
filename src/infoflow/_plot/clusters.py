"""The geometry of one layer: its outputs, and the distances between them."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from infoflow._plot.style import add_legend, add_title, colours
from infoflow._results import InformationFlow
from infoflow._results.information_flow import LayerRecord

_MOST_CLASSES_NAMED = 20


def draw_clusters(flow: InformationFlow, ax: Axes) -> None:
    record = flow.records[-1]
    points, classes = np.array(record.clusters.points), np.array(record.clusters.classes)
    kinds = np.unique(classes)
    x, y = points[:, 0], points[:, 1] if record.n_units > 1 else classes
    entries: list[tuple[Artist, str]] = []
    for kind, colour in zip(kinds, colours(len(kinds)), strict=True):
        own = classes == kind
        dots = ax.scatter(x[own], y[own], s=16, color=colour, alpha=0.65, linewidths=0)
        entries.append((dots, f"class {flow._class_name(kind)}"))
    if record.n_units == 1:
        ax.set(xlabel="Output", ylabel="Class")
        named = kinds[:: 1 + (len(kinds) - 1) // _MOST_CLASSES_NAMED]
        ax.set_yticks(named, list(map(flow._class_name, named)), parse_math=False, usetex=False)
    else:
        axis = "Unit" if record.n_units == 2 else "Principal component"
        ax.set(xlabel=f"{axis} 1", ylabel=f"{axis} 2")
        ax.set_aspect("equal", adjustable="datalim")
    add_title(ax, f"Outputs of {_place(record)}")
    if 1 < len(kinds) <= _MOST_CLASSES_NAMED:
        add_legend(ax, entries, below=False)


def draw_distances(flow: InformationFlow, ax: Axes) -> None:
    record = flow.records[-1]
    clusters = record.clusters
    groups = {"within a class": clusters.within_class, "between classes": clusters.between_class}
    if not any(clusters.between_class):
        groups = {"all pairs": clusters.within_class}
    entries: list[tuple[Artist, str]] = []
    for (name, counts), colour in zip(groups.items(), colours(2), strict=False):
        shares = np.divide(counts, max(sum(counts), 1))
        bars = ax.stairs(shares, clusters.distance_edges, fill=True, color=colour, alpha=0.55)
        entries.append((bars, name))
    ax.set(xlabel="Distance between two outputs", ylabel="Share of pairs")
    add_title(ax, f"Distances in {_place(record)}")
    add_legend(ax, entries)


def _place(record: LayerRecord) -> str:
    return f"layer {record.layer}" + ("" if record.step is None else f" at step {record.step:,}")
