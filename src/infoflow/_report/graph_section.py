"""An `InformationGraph` in words."""

import numpy as np

from infoflow._plot.graph_plots import figure_size
from infoflow._report.pictures import plot_pictures
from infoflow._report.scales import as_correlation
from infoflow._report.section import MISSING, ReportTable, Section, amount, chance
from infoflow._results import InformationGraph

_MOST_LINKS_LISTED = 10_000
_CONTROLS = {
    "bh": "at a false discovery rate of {:g}",
    "holm": "at a family-wise error rate of {:g}",
    "none": "at p ≤ {:g}, with no correction for the number of links",
}
_PICTURES = {
    "network": "The strongest significant links, with their lags",
    "matrix": "The value of every link",
}
_HEADER = (
    "Source",
    "Target",
    "Value",
    "Lag",
    "Standard error",
    "p-value",
    "Adjusted p",
    "Low",
    "High",
    "All lags",
    "Significant",  # last, where the page's filter reads it
)


def graph_section(graph: InformationGraph) -> Section:
    present = "present and " if graph.settings.get("instantaneous") else ""
    width, height = figure_size(graph)
    links = graph._significant_links()
    return Section(
        subject="Directed-information graph",
        answer=_answer(graph),
        scale=as_correlation(links[0]["value"], graph.unit) if links else "",
        notes=[
            f"A link means that the source's {present}past helps to predict the target, beyond "
            "the other series and the target's own past.",
            "That alone does not show cause: a driver that was not recorded can make a link too.",
        ],
        tables=[_link_table(graph)],
        pictures=plot_pictures(graph, _PICTURES, height, width),
    )


def _answer(graph: InformationGraph) -> str:
    count, edges = len(graph.nodes), graph.edges
    control = _CONTROLS[graph.settings["correction"]].format(graph.settings["alpha"])
    if "threshold" in graph.settings:
        control = f"above {graph.settings['threshold']:g} nats {control}"
    kind = "possible" if graph._n_measured == count * (count - 1) else "measured"
    found = (
        f"{len(edges) or 'None'} of the {graph._n_measured:,} {kind} links among {count} "
        f"series {'are' if len(edges) > 1 else 'is'} significant {control}"
    )
    if not edges:
        return f"{found}."
    link = graph._significant_links()[0]
    strongest = (
        f"{(' – ' if link['lag'] == 0 else ' → ').join(edges[0])}, with {amount(link['value'])}"
    )
    when = "" if link["lag"] is None else f" at lag {link['lag']}"
    return f"{found}; the strongest is {strongest} {graph.unit} per step{when}."


def _link_table(graph: InformationGraph) -> ReportTable:
    links = [(i, j) for i, j in np.ndindex(graph.values.shape) if i != j]
    links = [link for link in links if not np.isnan(graph.values[link])]
    links.sort(key=lambda link: (not graph.adjacency[link], -graph.values[link]))
    listed = links[: max(_MOST_LINKS_LISTED, int(graph.adjacency.sum()))]
    caption = f"Links in {graph.unit} per step with 95% intervals, significant and strongest first"
    if len(listed) < len(links):
        caption += f"; {len(links) - len(listed):,} more that are not significant are left out"
    active: dict[tuple[int, int], list[str]] = {}
    for i, j, lag in graph.active_lags:
        active.setdefault((i, j), []).append(str(lag))
    rows = [_link_row(graph, *link, ", ".join(active.get(link, [MISSING]))) for link in listed]
    return ReportTable(caption, _HEADER, rows, graph.nodes)


def _link_row(graph: InformationGraph, i: int, j: int, lags: str) -> tuple[str, ...]:
    return (
        *(graph.nodes[i], graph.nodes[j]),
        amount(graph.values[i, j]),
        str(graph.lags[i, j]) if graph.lags[i, j] >= 0 else MISSING,
        amount(graph.stderrs[i, j]),
        *(chance(graph.pvalues[i, j]), chance(graph.adjusted_pvalues[i, j])),
        *(amount(graph.lows[i, j]), amount(graph.highs[i, j]), lags),
        "yes" if graph.adjacency[i, j] else "no",
    )
