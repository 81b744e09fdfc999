"""An `InformationFlow` in words."""

import math

from infoflow._report.explorer import explorer_data
from infoflow._report.pictures import plot_pictures
from infoflow._report.scales import as_choice, as_share
from infoflow._report.section import ReportTable, Section, amount, counted, span
from infoflow._results import InformationFlow
from infoflow._results.by_layer import Record
from infoflow._results.information_flow import LayerRecord

_PICTURES = {
    "plane": "The information plane over all steps",
    "epochs": "Information about the input, by step",
    "labels": "Information about the label, by step",
    "binned": "Binned entropy, by step",
}


def flow_section(flow: InformationFlow) -> Section:
    noisy = [record for record in flow.records if math.isfinite(record.i_x)]
    is_history = len(flow.steps) > 1
    return Section(
        subject="Information flow",
        answer=_answer(noisy[-1], flow.unit) if noisy else _answer_without_noise(flow),
        scale=_scale(flow, noisy),
        notes=[*(_change(noisy, flow.unit) if noisy else ()), *_how_to_read(flow, bool(noisy))],
        tables=_seed_tables(flow),
        pictures=plot_pictures(flow, _PICTURES) if is_history else [],
        explorer=explorer_data(flow),
    )


def _answer(last: LayerRecord, unit: str) -> str:
    held = [f"{amount(last.i_x, 3)} {unit} about the input{_bounds(last.i_x_low, last.i_x_high)}"]
    if math.isfinite(last.i_y):
        held.append(f"{amount(last.i_y, 3)} about the label{_bounds(last.i_y_low, last.i_y_high)}")
        held[-1] += ", on these inputs only"
    if math.isfinite(last.i_y_shuffled):
        held[-1] += f": with shuffled labels it would read {amount(last.i_y_shuffled, 3)}"
    return f"{place_of(last)} holds {' and '.join(held)}."


def _scale(flow: InformationFlow, noisy: list[LayerRecord]) -> str:
    if not noisy:
        return as_choice(flow.records[-1].binned_entropy, flow.unit, "bins")
    about = f"which of {counted(flow.n_samples, 'input')} was given"
    return as_share(noisy[-1].i_x, flow.unit, flow._ceiling, about, "What it holds of the input")


def _bounds(low: float, high: float) -> str:
    return "" if math.isnan(low) else f" (bounds {span(low, high, 3)})"


def _answer_without_noise(flow: InformationFlow) -> str:
    last = flow.records[-1]
    return f"{place_of(last)} has a binned entropy of {amount(last.binned_entropy, 3)} {flow.unit}."


def place_of(record: Record) -> str:
    opening = "Layer" if record.step is None else f"At step {record.step:,}, layer"
    return f"{opening} {record.layer}"


def _change(noisy: list[LayerRecord], unit: str) -> list[str]:
    """A fall is called compression only where the bounds at its two ends do not overlap."""
    last = noisy[-1]
    earlier = [own for own in noisy if own.layer == last.layer and own.step != last.step]
    if not earlier:
        return []
    peak = max(earlier, key=lambda record: record.i_x)
    if peak.i_x <= last.i_x:
        return ["Its information about the input was no higher at any earlier step."]
    fall = (
        f"Its information about the input is {amount(peak.i_x - last.i_x, 3)} {unit} below its "
        f"peak at step {peak.step or 0:,}"
    )
    if math.isnan(last.i_x_high):
        return [f"{fall}, but this method gives no bounds to confirm it."]
    if peak.i_x_low > last.i_x_high:
        return [f"{fall}, and the bounds do not overlap: the layer has compressed."]
    return [f"{fall}, but the bounds overlap, so compression is not shown."]


def _seed_tables(flow: InformationFlow) -> list[ReportTable]:
    """A history whose steps had different seeds keeps them with its parts."""
    parts = flow.diagnostics.get("parts", ()) if flow.seed is None else ()
    seeds = {
        place if part["step"] is None else part["step"]: part["seed"]
        for place, part in enumerate(parts)
    }
    rows = [(f"{step:,}", str(seeds[step])) for step in flow.steps if step in seeds]
    return [ReportTable("The seed of each step", ("Step", "Seed"), rows)] if rows else []


def _how_to_read(flow: InformationFlow, has_noise: bool) -> list[str]:
    binned = "Binned entropy measures clustering, not information, and depends on the bin width."
    if not has_noise:
        return ["No layer has noise, so I(X;T) and I(Y;T) were not measured.", binned]
    inputs, ceiling = counted(flow.n_samples, "input"), flow._ceiling
    notes = [f"X is uniform over {inputs}, so I(X;T) is at most {ceiling:.3f} {flow.unit}."]
    if any(math.isfinite(record.i_y) for record in flow.records):
        notes.append(
            "A layer that tells these inputs apart gives any labels away, so I(Y;T) here is not "
            "what it knows about new data. infoflow.nn.probe measures that."
        )
    return [*notes, binned]
