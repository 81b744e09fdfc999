"""Pictures of results. Matplotlib loads on the first call."""

import importlib
from collections.abc import Mapping, Sequence
from typing import Any

from infoflow._errors import InputError, require_choice
from infoflow._results import (
    Comparison,
    Decomposition,
    DiscoveredGraph,
    Estimate,
    IndependenceResult,
    InformationFlow,
    InformationGraph,
    InformationMatrix,
    LagScan,
    LayerProfile,
    Ranking,
    Result,
    TimeCourse,
)

# By type of result and kind, the first being the default: "module:function" of (result, ax).
_PICTURES: dict[type[Result], dict[str, str]] = {
    Estimate: {
        "interval": "estimate_plots:draw_interval",
        "trace": "estimate_plots:draw_trace",
        "effect": "effect_plot:draw_effect",
    },
    Ranking: {"bars": "table_plots:draw_ranking"},
    InformationMatrix: {"matrix": "table_plots:draw_heat_map"},
    Decomposition: {"bars": "table_plots:draw_parts"},
    IndependenceResult: {
        "test": "independence_plots:draw_test",
        "null": "independence_plots:draw_null",
        "components": "independence_plots:draw_components",
    },
    InformationGraph: {"network": "graph_plots:draw_network", "matrix": "graph_plots:draw_matrix"},
    DiscoveredGraph: {"network": "graph_plots:draw_network", "matrix": "graph_plots:draw_matrix"},
    LagScan: {"scan": "scan_plot:draw_scan"},
    TimeCourse: {"course": "course_plot:draw_course"},
    Comparison: {"differences": "comparison_plot:draw_differences"},
    InformationFlow: {
        "plane": "flow_plots:draw_plane",
        "epochs": "flow_plots:draw_input_information",
        "labels": "flow_plots:draw_label_information",
        "binned": "flow_plots:draw_binned_entropy",
        "clusters": "clusters:draw_clusters",
        "distances": "clusters:draw_distances",
    },
    LayerProfile: {"depth": "profile_plots:draw_depth", "epochs": "profile_plots:draw_epochs"},
}


def plot(
    result: Result | Sequence[Estimate] | Mapping[Any, Estimate],
    *,
    kind: str | None = None,
    ax: Any = None,
    min_value: float | None = None,
    max_links: int | None = None,
    positions: Any = None,
) -> Any:
    """Draw a result on the Matplotlib axes `ax`, or in a new figure, and return the axes.

    For an `InformationFlow`, `kind` is one of:

    - "plane": I(Y;T) against I(X;T); the default where there are labels.
    - "epochs": I(X;T) against the step, with its bounds and the loss.
    - "labels", "binned": the same for I(Y;T) beside its figure for shuffled labels, and for the
      binned entropy.
    - "clusters", "distances": the last layer's outputs at the last step, and the distances
      within and between its classes. Choose another with `result.select(...)`.

    For an `InformationGraph`, "network" draws the strongest significant links with their lags, and
    "matrix" shows every link's value. The network alone takes:

    - `min_value`: Draw the links of at least this value, in the result's unit.
    - `max_links`: Draw at most this many; 60 unless `min_value` is given.
    - `positions`: Each series' (x, y), by name or in the order of `nodes`. By default a ring.

    For a `LagScan`, "scan" shows the value at each lag. For a `TimeCourse`, "course" shows it in
    each window.

    For a `Comparison`, "differences" shows the 25 clearest, in grey where they are not significant.

    For a `LayerProfile`, "depth" shows the information in each layer, with a line for each step,
    and "epochs" shows it against the step, with a line for each layer.

    For an `IndependenceResult`, "null" shows the statistic among its resamples, and "components"
    the p-value of each kind of dependence. The default, "test", is the first of them that applies.

    A `Ranking` and a `Decomposition` are "bars" with intervals. An `InformationMatrix` is a
    "matrix" of its significant pairs, in which columns that depend on each other lie together.

    For an `Estimate`, "interval" shows its value and interval. One from a trained estimator also
    has "trace", its held-out figures by epoch, which is then the default. A list of estimates, or
    a mapping from labels to estimates, gives a row for each, in the unit of the first.

    "effect" shows how the centre and the spread of Y change with X, once the conditions are allowed
    for. It needs a default `mutual_information` between two columns.

    Returns:
        The axes.

    Example:
        >>> import infoflow as fl
        >>> chain = fl.datasets.gaussian_chain(500, dim=1, rng=0)
        >>> names = "gaussian", "ksg"
        >>> found = [fl.mutual_information(chain.x, chain.z, estimator=name) for name in names]
        >>> fl.plot(found).get_title()
        'I(x[0]; y[0])'
    """
    kinds = _kinds_for(result)
    kind = _default_kind(result, kinds) if kind is None else kind
    require_choice("kind", kind, kinds)
    module, function = kinds[kind].split(":")
    draw = getattr(importlib.import_module(f"{__package__}.{module}"), function)
    given = {"min_value": min_value, "max_links": max_links, "positions": positions}
    options = {name: value for name, value in given.items() if value is not None}
    if options and kind != "network":
        raise InputError(f"{next(iter(options))}= applies only to the network of a graph")

    from infoflow._plot.fonts import make_legible
    from infoflow._plot.names import shorten_ticks
    from infoflow._plot.style import canvas

    with canvas(ax, _figure_size(result, kind)) as axes:
        draw(result, axes, **options)
        shorten_ticks(axes)
        make_legible(axes)
    return axes


def _kinds_for(result: Any) -> dict[str, str]:
    if isinstance(result, list | tuple | Mapping):
        members = result.values() if isinstance(result, Mapping) else result
        others = [type(member).__name__ for member in members if not isinstance(member, Estimate)]
        if others or not result:
            raise InputError(
                f"plot takes one result, or several estimates, not {type(result).__name__} of "
                f"{others[0] if others else 'nothing'}. Join the steps of a history with concat."
            )
        return {"interval": "estimate_plots:draw_intervals"}
    if type(result) not in _PICTURES:
        names = ", ".join(cls.__name__ for cls in _PICTURES)
        raise InputError(f"plot takes a result ({names}), not {type(result).__name__}")
    return _PICTURES[type(result)]


def _default_kind(result: Any, kinds: Mapping[str, str]) -> str:
    if isinstance(result, InformationFlow):
        from infoflow._plot.flow_plots import default_kind

        return default_kind(result)
    return "trace" if isinstance(result, Estimate) and result.trace else next(iter(kinds))


def _figure_size(result: Any, kind: str) -> tuple[float, float] | None:
    if kind == "interval":
        from infoflow._plot.estimate_plots import interval_height

        return 7.2, interval_height(result)
    if isinstance(result, InformationGraph):
        from infoflow._plot.graph_plots import figure_size

        return figure_size(result)
    return None
