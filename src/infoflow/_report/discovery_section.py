"""A `DiscoveredGraph` in words."""

from infoflow._plot.graph_plots import figure_size
from infoflow._report.pictures import plot_pictures
from infoflow._report.section import ReportTable, Section, amount, chance, span
from infoflow._results import DiscoveredGraph

_HEADER = ("Link", "Value", "95% interval", "Correlation", "Lag", "Adjusted p", "Reason")


def discovery_section(graph: DiscoveredGraph) -> Section:
    width, height = figure_size(graph)
    rows = [
        (
            f"{link['source']} {'→' if link['oriented'] else '–'} {link['target']}",
            amount(link["value"]),
            span(link["low"], link["high"]),
            amount(link["correlation"], 2),
            str(link["lag"]),
            chance(link["adjusted_pvalue"]),
            link["reason"],
        )
        for link in graph._distinct_links()
    ]
    tables = [ReportTable(f"Links in {graph.unit}, strongest first", _HEADER, rows)] * bool(rows)
    if graph.skipped:
        tables.append(ReportTable("Skipped", ("Column", "Reason"), list(graph.skipped.items())))
    return Section(
        subject="Graph of direct links",
        answer=f"Among {len(graph.nodes):,} columns, the search found {graph._summary()}.",
        notes=[
            "A link stays open where the data and what is known give no reason for an arrow.",
            "A driver that was not recorded can make a link, and can turn an arrow round.",
            "The links were chosen and tested on the same rows, so their figures lean their way.",
        ],
        tables=tables,
        pictures=plot_pictures(graph, {"network": "The strongest links"}, height, width),
    )
