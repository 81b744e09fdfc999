"""Each kind of result as parts that can be subtracted."""

import itertools
import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from infoflow._errors import InputError
from infoflow._estimators.protocol import Z_95
from infoflow._inputs import Design
from infoflow._measures.pairing import Units
from infoflow._results import (
    Estimate,
    InformationGraph,
    InformationMatrix,
    LagScan,
    LayerProfile,
    Ranking,
    Result,
    TimeCourse,
)

Key = tuple[Any, ...]


class Part(NamedTuple):
    """A value, and how far its 95% interval reaches below and above it."""

    value: float
    below: float
    above: float

    @classmethod
    def of(cls, value: float, low: float, high: float, stderr: float = math.nan) -> "Part":
        if math.isinf(value):
            return cls(value, 0.0, 0.0)
        if math.isnan(low):
            return cls(value, Z_95 * stderr, Z_95 * stderr)
        return cls(value, max(value - low, 0.0), max(high - value, 0.0))


class Parts(NamedTuple):
    """`quantity` is what the values are, in words, and `key_names` what tells them apart."""

    quantity: str
    key_names: tuple[str, ...]
    parts: dict[Key, Part]


def parts_of(result: Result) -> Parts:
    if isinstance(result, Estimate):
        low, high = result.interval or (math.nan, math.nan)
        stderr = math.nan if result.stderr is None else result.stderr
        part = Part.of(result.value, low, high, stderr)
        return Parts(f"an estimate of {result._quantity}", (), {(): part})
    if isinstance(result, InformationGraph):
        places = itertools.permutations(range(len(result.nodes)), 2)
        links = {(result.nodes[i], result.nodes[j]): (i, j) for i, j in places}
        return Parts("a graph", ("source", "target"), _from_arrays(result, links.items()))
    if isinstance(result, InformationMatrix):
        places = itertools.permutations(range(len(nodes := result.nodes)), 2)
        pairs = (((nodes[i], nodes[j]), (i, j)) for i, j in places if nodes[i] < nodes[j])
        return Parts("a matrix", ("first", "second"), _from_arrays(result, pairs))
    if isinstance(result, Ranking):
        quantity = "a forward selection" if result.settings["method"] == "forward" else "a ranking"
        return Parts(quantity, ("feature",), _in_order(result, result.features))
    if isinstance(result, LagScan):
        return Parts("a lag scan", ("lag",), _in_order(result, result.lags.tolist()))
    if isinstance(result, TimeCourse):
        windows = _in_order(result, result.starts.tolist(), result.stops.tolist())
        return Parts("a time course", ("start", "stop"), windows)
    if isinstance(result, LayerProfile):
        is_history = len(result.steps) > 1
        layers: dict[Key, Part] = {
            (own.layer, own.step)[: 1 + is_history]: Part.of(
                own.value, own.low, own.high, own.stderr
            )
            for own in result.records
        }
        quantity = "a history of layer profiles" if is_history else "a layer profile"
        return Parts(quantity, ("layer", "step")[: 1 + is_history], layers)
    raise InputError(
        "compare takes two estimates, graphs, rankings, matrices, layer profiles, lag scans or "
        f"time courses, not {type(result).__name__}"
    )


def pairing_of(result: Result) -> dict[str, Any]:
    """An estimate that has none, but has its rows' scores, can still be paired by row."""
    if result.pairing or not isinstance(result, Estimate) or result.pointwise is None:
        return dict(result.pairing)
    units = Units.of(Design(len(result.pointwise)))
    return units.field({(): units.sums(result.pointwise, result.stderr)})


def _in_order(result: Any, *keys: Iterable[Any]) -> dict[Key, Part]:
    return _from_arrays(result, ((key, i) for i, key in enumerate(zip(*keys, strict=True))))


def _from_arrays(result: Any, places: Iterable[tuple[Key, Any]]) -> dict[Key, Part]:
    """Without the parts that were not measured."""
    stderrs = getattr(result, "stderrs", np.full(result.values.shape, np.nan))
    table = np.stack([result.values, result.lows, result.highs, stderrs], axis=-1)
    parts = {key: Part.of(*table[place].tolist()) for key, place in places}
    return {key: part for key, part in parts.items() if not math.isnan(part.value)}
