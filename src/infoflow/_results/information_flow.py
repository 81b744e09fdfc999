"""Information by layer and by training step."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from infoflow._results.by_layer import Record, ResultByLayer, format_cell
from infoflow._results.plain import to_plain
from infoflow._results.wording import counted

# From this share of I(Y;T), and this many nats, the figure for shuffled labels is worth a warning.
_LARGE_SHARE, _LEAST_SHUFFLED = 1 / 3, 0.02

_PROPAGATION = (
    "Each is a difference of entropies of Gaussian mixtures centred on passes of the inputs, by "
    "sample propagation as published, which gives no bounds."
)
_BOUNDS = (
    "Each value estimates the variational lower bound of Barber and Agakov (2003), for a decoder "
    "that was scored on passes apart from those that it was fitted to. The lower and upper bounds "
    "were moved outwards by four Monte Carlo standard errors."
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
class LayerRecord(Record):
    """What was not measured is NaN, and `sigma` is 0 without noise."""

    amounts = (
        *("i_x", "i_x_low", "i_x_high", "i_y", "i_y_low", "i_y_high"),
        *("binned_entropy", "i_x_stderr", "i_y_stderr", "i_y_shuffled"),
    )

    sigma: float
    i_x: float
    i_x_low: float
    i_x_high: float
    i_x_stderr: float
    i_y: float
    i_y_low: float
    i_y_high: float
    i_y_stderr: float
    i_y_shuffled: float = math.nan
    binned_entropy: float
    clusters: Clusters = field(repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.clusters, Mapping):
            vars(self)["clusters"] = Clusters(**self.clusters)

    @property
    def fits_any_labels(self) -> bool:
        """Whether `i_y` comes largely from telling these inputs apart."""
        return self.i_y_shuffled > max(_LARGE_SHARE * self.i_y, _LEAST_SHUFFLED)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class InformationFlow(ResultByLayer):
    """I(X;T) and I(Y;T) on the rows that were passed, by layer, at one step or at many.

    Attributes:
        records: One per step and layer, in order of step and then in forward order. Each has the
            columns of `to_frame()` as attributes, and `sigma`, `n_units` and `clusters`.
        class_names: The sorted distinct labels of all its steps, as text.
    """

    _kind = "information_flow"
    _record = LayerRecord
    _columns = ("step", "layer", *LayerRecord.amounts)

    records: Sequence[LayerRecord]
    class_names: Sequence[str] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        self._coerce(class_names=tuple(map(str, self.class_names)))

    @classmethod
    def concat(cls, results: Iterable[Self]) -> Self:
        """A history, in the first result's unit. A result with no step gets its place as one."""
        parts = cls._require_alike(list(results))
        if len({tuple(part.class_names) for part in parts}) > 1:
            names = {name for part in parts for name in part.class_names}
            names |= {name for part in parts for own in part.records for name in part._drawn(own)}
            parts = [part._with_classes(sorted(names, key=_label_order)) for part in parts]
        return super().concat(parts)

    def _drawn(self, record: LayerRecord) -> list[str]:
        """The class of each of the record's points."""
        codes = record.clusters.classes
        is_labelled = self.class_names or any(codes)
        return [self._class_name(code) if is_labelled else "unlabelled" for code in codes]

    def _with_classes(self, names: list[str]) -> Self:
        codes, records = {name: code for code, name in enumerate(names)}, []
        for record in self.records:
            classes = [codes[name] for name in self._drawn(record)]
            records.append(replace(record, clusters=replace(record.clusters, classes=classes)))
        return replace(self, records=records, class_names=names)

    def to_dict(self) -> dict[str, Any]:
        """Every field, as values that strict JSON can hold."""
        records = []
        for record in self.records:
            plain = to_plain(vars(record) | {"clusters": None})
            if math.isnan(record.i_y_shuffled):  # so a file that lacks it is saved as it was
                del plain["i_y_shuffled"]
            records.append(plain | {"clusters": dict(vars(record.clusters))})
        return super().to_dict() | {"records": records}

    def _methods(self) -> list[str]:
        noisy = [record for record in self.records if record.sigma]
        inputs = counted(self.n_samples, "input")
        if not noisy:
            return [
                "We computed the entropy of the binned outputs of "
                f"{self._layers_in_words(self.layers)}, in {self.unit}, "
                f"on {inputs}, with bins of width {self.settings.get('bin_width')}.",
                "It measures clustering, and not information (Goldfeld et al. 2019).",
            ]
        has_labels = any(math.isfinite(record.i_y) for record in noisy)
        layers = self._layers_in_words(list(dict.fromkeys(record.layer for record in noisy)))
        least, most = (extreme(record.sigma for record in noisy) for extreme in (min, max))
        sigma = f"{least:.3g}" + f" to {most:.3g}" * (most > least)
        sentences = [
            f"We estimated I(X;T){' and I(Y;T)' * has_labels}, in {self.unit}, for {layers}, "
            f"with X uniform over {inputs}.",
            f"T is a layer's output plus Gaussian noise of σ = {sigma} (Goldfeld et al. 2019).",
            _PROPAGATION if self.estimator == "propagation" else _BOUNDS,
        ]
        if any(part.get("chains") for part in self._parts()):
            sentences.append("The data-processing inequality was applied along chains of layers.")
        if any(math.isfinite(record.i_y_shuffled) for record in noisy):
            sentences.append(
                "I(Y;T) describes these inputs only, so it was also computed for one random "
                "permutation of the labels."
            )
        return sentences

    @property
    def _ceiling(self) -> float:
        """The entropy of the input, which is uniform over the rows."""
        return math.log(self.n_samples, 2 if self.unit == "bits" else math.e)

    def _class_name(self, code: int) -> str:
        return self.class_names[code] if code < len(self.class_names) else str(code)

    def _table(self) -> list[tuple[str, ...]]:
        rows: list[tuple[str, ...]] = [
            ("layer", "I(X;T)", "I(Y;T)", "H(Bin(T))", "shuffled I(Y;T)")
        ]
        for own in self.records:
            x = format_cell(own.i_x, own.i_x_low, own.i_x_high)
            y = format_cell(own.i_y, own.i_y_low, own.i_y_high)
            rows.append(
                (own.layer, x, y, *map(format_cell, (own.binned_entropy, own.i_y_shuffled)))
            )
        return rows


def _label_order(name: str) -> tuple[list[float], str]:
    """Numbers by their value, and then text."""
    try:
        return [float(part) for part in name.split(", ")], name
    except ValueError:
        return [math.inf], name
