"""Information by layer and by training step."""

import html
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from infoflow._errors import InputError
from infoflow._results.base import Result
from infoflow._results.plain import to_plain

_AMOUNTS = (
    *("i_x", "i_x_low", "i_x_high", "i_y", "i_y_low", "i_y_high"),
    *("binned_entropy", "i_x_stderr", "i_y_stderr"),
)


@dataclass(frozen=True)
class Clusters:
    """The geometry of a layer's outputs for up to 400 inputs.

    Attributes:
        points: The outputs, or their first two principal components if there are more units.
        classes: Each point's label, as its place among the sorted distinct labels.
        distance_edges: The edges of the two histograms of distances between outputs.
        within_class: Counts of pairs with the same label.
        between_class: Counts of pairs with different labels.
    """

    points: list[list[float]]
    classes: list[int]
    distance_edges: list[float]
    within_class: list[int]
    between_class: list[int]


@dataclass(frozen=True, kw_only=True)
class LayerRecord:
    """One layer at one step. What was not measured is NaN, and `sigma` is 0 without noise."""

    step: int | None
    layer: str
    sigma: float
    n_units: int
    i_x: float
    i_x_low: float
    i_x_high: float
    i_x_stderr: float
    i_y: float
    i_y_low: float
    i_y_high: float
    i_y_stderr: float
    binned_entropy: float
    losses: Mapping[str, float] = field(default_factory=dict)
    clusters: Clusters = field(repr=False)

    def __post_init__(self) -> None:
        coerced: dict[str, Any] = {name: float(getattr(self, name)) for name in _AMOUNTS}
        coerced["step"] = None if self.step is None else int(self.step)
        coerced["losses"] = {name: float(value) for name, value in self.losses.items()}
        if isinstance(self.clusters, Mapping):
            coerced["clusters"] = Clusters(**self.clusters)
        vars(self).update(coerced)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class InformationFlow(Result):
    """I(X;T) and I(Y;T) for the layers of a network, at one step or at many.

    Attributes:
        records: One per step and layer, in order of step and then in forward order. Each has the
            columns of `to_frame()` as attributes, and `sigma`, `n_units` and `clusters`.
    """

    _kind = "information_flow"

    records: Sequence[LayerRecord]

    def __post_init__(self) -> None:
        super().__post_init__()
        records = (
            LayerRecord(**record) if isinstance(record, Mapping) else record
            for record in self.records
        )
        self._coerce(records=tuple(records))
        if not self.records:
            raise InputError("an InformationFlow needs at least one record")

    @property
    def layers(self) -> list[str]:
        return list(dict.fromkeys(record.layer for record in self.records))

    @property
    def steps(self) -> list[int]:
        return list(dict.fromkeys(record.step or 0 for record in self.records))

    @classmethod
    def concat(cls, results: Iterable[Self]) -> Self:
        """A history, in the first result's unit. A result with no step gets its place as one."""
        flows = _require_alike(list(results))
        records = [
            replace(record, step=place) if record.step is None else record
            for place, flow in enumerate(flows)
            for record in flow.to(flows[0].unit).records
        ]
        return replace(
            flows[0],
            records=sorted(records, key=lambda record: record.step or 0),
            seed=flows[0].seed if len({flow.seed for flow in flows}) == 1 else None,
            warnings=tuple(dict.fromkeys(message for flow in flows for message in flow.warnings)),
            diagnostics={"parts": [part for flow in flows for part in flow._parts()]},
        )

    def select(self, *, step: int | None = None, layer: str | None = None) -> Self:
        """The records of one step, of one layer, or of both."""
        for kind, wanted, known in (("step", step, self.steps), ("layer", layer, self.layers)):
            if wanted is not None and wanted not in known:
                raise InputError(f"there is no {kind} {wanted!r}; the {kind}s are {known}")
        kept = [record for record in self.records if step in (None, record.step or 0)]
        return replace(self, records=[record for record in kept if layer in (None, record.layer)])

    def to_frame(self) -> Any:
        """A pandas frame with a row per record, and a column for each loss that was passed."""
        import pandas

        rows = []
        for record in self.records:
            row = {"step": record.step or 0, "layer": record.layer}
            row |= {name: getattr(record, name) for name in _AMOUNTS}
            rows.append(row | {f"loss_{k}" if k in row else k: v for k, v in record.losses.items()})
        return pandas.DataFrame(rows)

    def to_dict(self) -> dict[str, Any]:
        """Every field, as values that strict JSON can hold."""
        records = [
            to_plain(vars(record) | {"clusters": None}) | {"clusters": dict(vars(record.clusters))}
            for record in self.records
        ]
        return super().to_dict() | {"records": records}

    def __repr__(self) -> str:
        notes = "".join(f"\n  warning: {message}" for message in self.warnings)
        return f"InformationFlow({self._summary()})\n{format_table(self)}{notes}"

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"

    def _summary(self) -> str:
        steps = self.steps
        history = f"{len(steps)} steps, of which {steps[-1]} is shown; " if len(steps) > 1 else ""
        return f"{history}{self.unit}, estimator={self.estimator!r}, n_samples={self.n_samples}"

    def _parts(self) -> list[Mapping[str, Any]]:
        own = {"step": self.records[0].step, "seed": self.seed, **self.diagnostics}
        return self.diagnostics.get("parts", [own])

    def _scaled(self, factor: float) -> dict[str, Any]:
        def scale(record: LayerRecord) -> LayerRecord:
            return replace(record, **{name: getattr(record, name) * factor for name in _AMOUNTS})

        return {"records": [scale(record) for record in self.records]}


def format_table(flow: InformationFlow) -> str:
    """The last step, as aligned text."""
    rows = [("layer", "I(X;T)", "I(Y;T)", "H(Bin(T))")]
    for record in flow.select(step=flow.steps[-1]).records:
        x, y = (
            _cell(record.i_x, record.i_x_low, record.i_x_high),
            _cell(record.i_y, record.i_y_low, record.i_y_high),
        )
        rows.append((record.layer, x, y, f"{record.binned_entropy:.3f}"))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _cell(value: float, low: float, high: float) -> str:
    bounds = "" if math.isnan(low) else f" [{low:.3f}, {high:.3f}]"
    return "-" if math.isnan(value) else f"{value:z.3f}{bounds}"


def _require_alike(flows: list[Any]) -> list[Any]:
    if not flows or not all(isinstance(flow, InformationFlow) for flow in flows):
        raise InputError("concat needs one or more InformationFlow results")
    for name in ("estimator", "n_samples", "settings"):
        first = getattr(flows[0], name)
        for other in (getattr(flow, name) for flow in flows):
            if other != first:
                raise InputError(f"these are not one history: {name} is both {first} and {other}")
    return flows
