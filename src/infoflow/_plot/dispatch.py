"""Pictures of results. Matplotlib loads on the first call."""

import importlib
from typing import Any

from infoflow._errors import InputError, require_choice
from infoflow._results import (
    Decomposition,
    Estimate,
    IndependenceResult,
    InformationFlow,
    InformationGraph,
    InformationMatrix,
    LayerProfile,
    Ranking,
    Result,
)

# By type of result and kind, the first being the default: "module:function" of (result, ax).
_PICTURES: dict[type[Result], dict[str, str]] = {
    Estimate: {"trace": "trace:draw_trace"},
    Ranking: {"bars": "table_plots:draw_ranking"},
    InformationMatrix: {"matrix": "table_plots:draw_heat_map"},
    Decomposition: {"bars": "table_plots:draw_parts"},
    IndependenceResult: {
        "test": "independence_plots:draw_test",
        "null": "independence_plots:draw_null",
        "components": "independence_plots:draw_components",
    },
    InformationGraph: {"network": "graph_plots:draw_network", "matrix": "graph_plots:draw_matrix"},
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


def plot(result: Result, *, kind: str | None = None, ax: Any = None) -> Any:
    """Draw a result on the Matplotlib axes `ax`, or in a new figure, and return the axes.

    For an `InformationFlow`, `kind` is one of:
        "plane": I(Y;T) against I(X;T); the default where there are labels.
        "epochs": I(X;T) against the step, with its bounds and the loss.
        "labels", "binned": the same for I(Y;T) beside its figure for shuffled labels, and for the
            binned entropy.
        "clusters", "distances": the last layer's outputs at the last step, and the distances
            within and between its classes. Choose another with `result.select(...)`.

    For a `LayerProfile`, "depth" shows the information in each layer, with a line for each step,
    and "epochs" shows it against the step, with a line for each layer.

    For an `InformationGraph`, "network" draws the significant links as arrows, and "matrix" shows
    every link's value.

    For an `IndependenceResult`, "null" shows the statistic among its resamples, and "components"
    the p-value of each kind of dependence. The default, "test", is the first of them that applies.

    A `Ranking` and a `Decomposition` are "bars" with intervals. An `InformationMatrix` is a
    "matrix" of its significant pairs, in which columns that depend on each other lie together.

    For an `Estimate` from a trained estimator, "trace" shows its held-out figures by epoch.
    """
    kinds = _PICTURES.get(type(result))
    if kinds is None:
        names = " or ".join(cls.__name__ for cls in _PICTURES)
        raise InputError(f"plot takes an {names}, not {type(result).__name__}")
    if kind is None and isinstance(result, InformationFlow):
        from infoflow._plot.flow_plots import default_kind

        kind = default_kind(result)
    kind = next(iter(kinds)) if kind is None else kind
    require_choice("kind", kind, kinds)
    module, function = kinds[kind].split(":")
    draw = getattr(importlib.import_module(f"{__package__}.{module}"), function)

    from infoflow._plot.style import canvas

    with canvas(ax) as axes:
        draw(result, axes)
    return axes
