"""The data behind the slider: one frame per step, holding each layer's figures and clusters."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from infoflow._plot.names import short_names
from infoflow._report.section import amount, span
from infoflow._results import InformationFlow
from infoflow._results.information_flow import LayerRecord

_GRID = 2000  # points are sent as whole numbers on a grid finer than the picture's pixels
_LONGEST_TICK = 12  # letters, beside a panel half as wide as a phone
_NAMES = {"i_x": "I(X;T)", "i_y": "I(Y;T)", "binned_entropy": "H(Bin(T))"}


def explorer_data(flow: InformationFlow) -> dict[str, Any]:
    """Plain JSON values. A layer that a step lacks is None in that step's frame."""
    across, up = _plane_axes(flow)
    visits = {name: _visits(flow, name) for name in flow.layers}
    places = {visit: place for place, visit in enumerate(sorted(set().union(*visits.values())))}
    frames: list[dict[str, Any]] = [
        {"step": _step_name(*visit), "losses": "", "layers": [None] * len(flow.layers)}
        for visit in places
    ]
    layers = []
    for column, name in enumerate(flow.layers):
        records = [record for record in flow.records if record.layer == name]
        view, clusters = _cluster_views(records)
        layers.append({"name": name, **view})
        for record, seen, visit in zip(records, clusters, visits[name], strict=True):
            place = places[visit]
            x = [place + 1] * 3 if across is None else _with_bounds(record, across)
            marks = {"x": x, "y": _with_bounds(record, up), "cells": _cells(record)}
            frames[place]["layers"][column] = marks | seen
            frames[place]["losses"] = _losses(record)
    drawn = sorted({int(code) for record in flow.records for code in record.clusters.classes})
    names = [flow._class_name(code) for code in drawn]
    return {
        "xLabel": "Checkpoint" if across is None else f"{_NAMES[across]} ({flow.unit})",
        "yLabel": f"{_NAMES[up]} ({flow.unit})",
        "planeTitle": f"{_NAMES[up]} by checkpoint" if across is None else "Information plane",
        "grid": _GRID,
        "classNames": dict(zip(map(str, drawn), names, strict=True)),
        "classTicks": list(zip(drawn, short_names(names, _LONGEST_TICK), strict=True)),
        "layers": layers,
        "frames": frames,
    }


def _visits(flow: InformationFlow, layer: str) -> list[tuple[int, int]]:
    """Each record's step, and how often the layer has been measured at that step so far."""
    counts: Counter[int] = Counter()
    visits = []
    for step in (record.step or 0 for record in flow.records if record.layer == layer):
        counts[step] += 1
        visits.append((step, counts[step]))
    return visits


def _step_name(step: int, count: int) -> str:
    return f"{step:,}" + f" (measurement {count})" * (count > 1)


def _plane_axes(flow: InformationFlow) -> tuple[str | None, str]:
    """Without labels there is no plane, so what was measured goes against the checkpoint."""
    for across, up in (("i_x", "i_y"), (None, "i_x")):
        if any(math.isfinite(getattr(record, up)) for record in flow.records):
            return across, up
    return None, "binned_entropy"


def _with_bounds(record: LayerRecord, name: str) -> list[float] | None:
    value = getattr(record, name)
    if not math.isfinite(value):
        return None
    ends = (getattr(record, f"{name}_{end}", value) for end in ("low", "high"))
    return [float(f"{end if math.isfinite(end) else value:.6g}") for end in (value, *ends)]


def _cells(record: LayerRecord) -> list[str]:
    return [
        *(record.layer, f"{record.n_units:,}", f"{record.sigma:g}"),
        *(amount(record.i_x, 3), span(record.i_x_low, record.i_x_high, 3)),
        *(amount(record.i_y, 3), span(record.i_y_low, record.i_y_high, 3)),
        *(amount(record.binned_entropy, 3), amount(record.i_y_shuffled, 3)),
    ]


def _losses(record: LayerRecord) -> str:
    return ", ".join(f"{name} {value:.4g}" for name, value in record.losses.items())


def _cluster_views(records: Sequence[LayerRecord]) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """All steps share one pair of axes, so that a cluster which tightens is seen to."""
    clouds = _steady_clouds(records)
    n_units, everything = records[-1].n_units, np.concatenate(clouds)
    low, high = everything.min(axis=0), everything.max(axis=0)
    width = high - low if n_units == 1 else np.full(2, (high - low).max())
    width = np.where(width > 0, 1.08 * width, 1)
    low = (low + high - width) / 2
    axis = "Unit" if n_units == 2 else "Principal component"
    farthest = max(float(record.clusters.distance_edges[-1]) for record in records) or 1.0
    view = {
        "farthest": farthest,
        "ranges": np.column_stack([low, low + width]).tolist(),
        "axes": ["Output", "Class"] if n_units == 1 else [f"{axis} 1", f"{axis} 2"],
    }
    return view, [
        _clusters(record, np.rint((cloud - low) / width * _GRID), farthest)
        for record, cloud in zip(records, clouds, strict=True)
    ]


def _steady_clouds(records: Sequence[LayerRecord]) -> list[np.ndarray]:
    """A principal component's sign is arbitrary, so each follows the step before."""
    clouds: list[np.ndarray] = []
    for record in records:
        cloud = np.array(record.clusters.points, dtype=float)
        if record.n_units == 1:
            cloud = np.column_stack([cloud[:, 0], record.clusters.classes])
        elif cloud.shape[1] == 1:  # one input has one component
            cloud = np.column_stack([cloud, np.zeros(len(cloud))])
        if not np.isfinite(cloud).all():
            raise ValueError(f"the outputs of layer {record.layer!r} are not all finite")
        if record.n_units > 2 and clouds and clouds[-1].shape == cloud.shape:
            cloud *= np.where((cloud * clouds[-1]).sum(axis=0) < 0, -1, 1)
        clouds.append(cloud)
    return clouds


def _clusters(record: LayerRecord, on_grid: np.ndarray, farthest: float) -> dict[str, Any]:
    clusters = record.clusters
    return {
        "points": on_grid.astype(int).tolist(),
        "classes": [int(kind) for kind in clusters.classes],
        "within": _shares(clusters.within_class, clusters.distance_edges, farthest),
        "between": _shares(clusters.between_class, clusters.distance_edges, farthest),
    }


def _shares(counts: Sequence[int], edges: Sequence[float], farthest: float) -> list[float]:
    """In equal bins up to `farthest`, which all steps share. A step's own bin is spread evenly."""
    inner = np.linspace(0, farthest, len(counts) + 1)[1:-1]
    below = np.interp(inner, edges, np.cumsum([0, *counts]))
    return np.round(np.diff([0, *below, sum(counts)]) / max(sum(counts), 1), 4).tolist()
