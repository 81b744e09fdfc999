"""What pictures of layers over training share."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import SymLogNorm
from matplotlib.ticker import StrMethodFormatter

from infoflow._results.by_layer import ResultByLayer

WHOLE = "{x:,.0f}"
_LOSS_STYLES = ("--", "-.", ":")


def step_colours(result: ResultByLayer) -> SymLogNorm:
    return SymLogNorm(1, linscale=0.3, vmin=result.steps[0], vmax=result.steps[-1])


def draw_losses(result: ResultByLayer, ax: Axes) -> list[tuple[Artist, str]]:
    losses: dict[str, dict[int, float]] = {}
    for record in result.records:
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


def scale_steps(ax: Axes, steps: list[int]) -> None:
    """Logarithmic where the steps were spaced that way."""
    if len(steps) > 2 and np.median(steps) - steps[0] < (steps[-1] - steps[0]) / 4:
        ax.set_xscale("symlog", linthresh=1, linscale=0.3)
        ax.set_xlim(steps[0], steps[-1])
    elif len(steps) <= 8:
        ax.set_xticks(steps)
    ax.xaxis.set_major_formatter(StrMethodFormatter(WHOLE))


def column(result: ResultByLayer, name: str) -> np.ndarray:
    return np.array([getattr(record, name) for record in result.records])


def steps_of(result: ResultByLayer) -> list[int]:
    return [record.step or 0 for record in result.records]
