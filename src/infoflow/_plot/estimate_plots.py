"""Estimates with their intervals, and how a trained estimator's held-out figures moved."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes

from infoflow._errors import InputError
from infoflow._plot.names import LONGEST_NAME
from infoflow._plot.style import add_legend, add_title, colours, wrapped
from infoflow._results import Estimate
from infoflow._results.wording import format_amount

Estimates = Sequence[Estimate] | Mapping[Any, Estimate]


def draw_interval(estimate: Estimate, ax: Axes) -> None:
    _draw_rows([estimate], ax)
    ax.set_yticks([])
    ax.spines["left"].set_visible(False)
    add_title(ax, f"{estimate._formula()} = {format_amount(estimate.value)} {estimate.unit}")


def draw_intervals(estimates: Estimates, ax: Axes) -> None:
    rows = list(estimates.values() if isinstance(estimates, Mapping) else estimates)
    _draw_rows([estimate.to(rows[0].unit) for estimate in rows], ax)
    ax.set_yticks(range(len(rows)), _row_labels(estimates), parse_math=False, usetex=False)
    formulas = {estimate._formula() for estimate in rows}
    if len(formulas) == 1:
        add_title(ax, formulas.pop())


def interval_height(estimates: Estimate | Estimates) -> float:
    """In inches, with room for every line of the names."""
    if isinstance(estimates, Estimate):
        return 1.9 + 0.25 * wrapped(estimates._formula(), 35).count("\n")
    n_lines = max(label.count("\n") + 1 for label in _row_labels(estimates))
    return 1.9 + len(estimates) * (0.15 + 0.18 * n_lines)


def _row_labels(estimates: Estimates) -> list[str]:
    """Their keys, or else whatever tells them apart: names, the estimator, or their places."""
    if isinstance(estimates, Mapping):
        return [wrapped(str(key), LONGEST_NAME) for key in estimates]
    traits = [(estimate._formula(), estimate.estimator) for estimate in estimates]
    varying = [column for column in zip(*traits, strict=True) if len(set(column)) > 1]
    labels = [", ".join(column[row] for column in varying) for row in range(len(traits))]
    if len(set(labels)) < len(labels) or not varying:
        labels = [f"#{place} {label}".strip() for place, label in enumerate(labels, 1)]
    return [wrapped(label, LONGEST_NAME) for label in labels]


def _draw_rows(estimates: Sequence[Estimate], ax: Axes) -> None:
    left, right = _limits(estimates)
    keys: dict[str, Artist] = {}

    def on_axis(amount: float) -> float:
        return min(max(amount, left), right)

    for row, estimate in enumerate(estimates):
        if estimate.bounds is not None:
            ends = list(map(on_axis, estimate.bounds))
            (keys["analytic bounds"],) = ax.plot(ends, [row] * 2, "|-", color="0.6", markersize=12)
        if estimate.interval is not None:
            colour = "C9" if estimate.is_lower_estimate else "C0"
            ends = list(map(on_axis, estimate.interval))
            (keys[estimate._interval_name],) = ax.plot(
                ends, [row] * 2, color=colour, linewidth=5, solid_capstyle="butt"
            )
        for end in {estimate.value, *(estimate.interval or ())} & {-math.inf, math.inf}:
            arrow = ">" if end > 0 else "<"
            (keys["unbounded"],) = ax.plot(on_axis(end), row, arrow, color="0.1", clip_on=False)
        if math.isfinite(estimate.value):
            name = "estimate, with a warning" if estimate.warnings else "estimate"
            face = "white" if estimate.warnings else "0.1"
            (keys[name],) = ax.plot(estimate.value, row, "o", color="0.1", markerfacecolor=face)
    if not all(estimate._is_entropy for estimate in estimates):
        ax.axvline(0, color="0.4", linestyle=":", linewidth=1)
    ax.set(xlabel=estimates[0].unit, xlim=(left, right), ylim=(len(estimates) - 0.5, -0.5))
    ax.locator_params(axis="x", nbins=5)
    ax.ticklabel_format(axis="x", scilimits=(-3, 5))
    ax.spines[["right", "top"]].set_visible(False)
    if keys:
        add_legend(ax, [(key, name) for name, key in keys.items()])


def _limits(estimates: Sequence[Estimate]) -> tuple[float, float]:
    """Zero is kept in view where it means independence."""
    amounts = [0.0 for estimate in estimates if not estimate._is_entropy]
    for estimate in estimates:
        amounts += [estimate.value, *(estimate.interval or ()), *(estimate.bounds or ())]
    finite = [amount for amount in amounts if math.isfinite(amount)] or [0.0]
    low, high = min(finite), max(finite)
    margin = 0.08 * (high - low) or 0.1
    return low - margin, high + margin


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
    add_title(ax, f"{estimate._formula()}\nTraining: each trial, and their mean")
    add_legend(ax, entries)
