"""Estimates beside the truth: against a setting, by group, or over training."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from reproduce.job import Row

# The method, the figure of it that is shown, and its style.
SERIES: dict[str, tuple[str, str, dict[str, Any]]] = {
    "as published, DV": ("as published", "dv", {"color": "C0", "marker": "s"}),
    "as published, NWJ": ("as published", "nwj", {"color": "C9", "marker": "v"}),
    "as published, LDR": ("as published", "ldr", {"color": "C2", "marker": "^"}),
    "MI-Diff, DV": ("MI-Diff", "dv", {"color": "C1", "marker": "x"}),
    "default, LDR": ("default", "ldr", {"color": "C3", "marker": "o"}),
    'estimator "auto"': ("auto", "value", {"color": "C4", "marker": "D"}),
}
# One wild NWJ would flatten everything else, so the axis stops here.
_FLOOR = -3.0
_TRUTH: dict[str, Any] = {"color": "k", "linestyle": ":", "label": "truth", "zorder": 3}


def where(rows: Sequence[Row], **wanted: object) -> list[Row]:
    return [row for row in rows if all(row[key] == value for key, value in wanted.items())]


def draw_against(ax: Axes, rows: Sequence[Row], setting: str, label: str) -> None:
    """Means over trials, with the range of the trials shaded."""
    for name, (method, figure, style) in SERIES.items():
        if own := where(rows, method=method):
            places = [row[setting] for row in own]
            trials = [[(run["alternatives"] | run)[figure] for run in row["runs"]] for row in own]
            _draw_range(ax, places, np.transpose(trials), name, style)
    truths = dict(sorted((row[setting], row["truth"]) for row in rows))
    ax.plot(list(truths), list(truths.values()), **_TRUTH)
    if setting == "n":
        ax.set_xscale("log")
    ax.set_xticks(list(truths), [f"{place:,}" for place in truths])
    ax.minorticks_off()
    _finish(ax, label)


def draw_groups(ax: Axes, rows: Sequence[Row]) -> None:
    """A column for each method and option, with a mark for each draw of the data."""
    groups = list(dict.fromkeys(map(group_name, rows)))
    for name, (method, figure, style) in SERIES.items():
        if own := where(rows, method=method):
            shift = {"dv": -0.2, "ldr": 0.2}.get(figure, 0) if method == "as published" else 0
            places = [groups.index(group_name(row)) + shift for row in own]
            ax.plot(places, [row[figure] for row in own], linestyle="", label=name, **style)
    ax.axhline(rows[0]["truth"], **_TRUTH)
    ax.set_xticks(range(len(groups)), [group.replace(", ", "\n") for group in groups])
    ax.set_xlim(-0.5, len(groups) - 0.5)
    _finish(ax, "")


def draw_training(ax: Axes, rows: Sequence[Row]) -> None:
    """Held-out figures by epoch. The default stops early, so only its result is shown."""
    for name, (method, figure, style) in SERIES.items():
        for row in where(rows, method=method):
            if method == "default":
                ax.axhline(row[figure], color=style["color"], label=name)
                continue
            traces = [run["trace"] for run in row["runs"]]
            curves = np.concatenate([trace[figure] for trace in traces])
            _draw_range(ax, traces[0]["epoch"], curves, name, {"color": style["color"]})
    ax.axhline(rows[0]["truth"], **_TRUTH)
    _finish(ax, "Epoch")


def group_name(row: Row) -> str:
    options = (f"{name} = {row[key]}" for key, name in (("k", "k"), ("epochs", "E")) if row[key])
    return ", ".join((row["method"], *options))


def _draw_range(
    ax: Axes, places: Sequence[float], trials: np.ndarray, name: str, style: dict[str, Any]
) -> None:
    ax.plot(places, trials.mean(axis=0), label=name, markersize=4, **style)
    ax.fill_between(places, trials.min(0), trials.max(0), color=style["color"], alpha=0.15)


def _finish(ax: Axes, label: str) -> None:
    is_cut = ax.dataLim.y0 < _FLOOR
    if is_cut:
        ax.set_ylim(_FLOOR, ax.dataLim.y1 + 0.05 * (ax.dataLim.y1 - _FLOOR))
    ax.set(xlabel=label, ylabel="Nats (some are below the axis)" if is_cut else "Nats")
    ax.legend(fontsize="small", ncols=3, loc="upper center", bbox_to_anchor=(0.5, -0.15))
