"""From the links' figures to one result."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from infoflow._measures.mutual_information import omission_notes
from infoflow._results import InformationGraph
from infoflow._series.history import History

Figures = Mapping[tuple[str, ...], Mapping[str, Any]]
_MOST_NAMED = 3
_NUMBER_OUTSIDE_QUOTES = re.compile(r"('[^']*')|\d[\d.,]*")


def assemble(
    found: Figures,
    nodes: Mapping[str, str],
    history: History,
    settings: Mapping[str, Any],
    notes: tuple[str, ...],
    estimator: str,
    seed: int,
) -> InformationGraph:
    """`nodes` maps each series' key to its name, in the user's order."""

    def matrix(figure: str, diagonal: float) -> np.ndarray:
        return np.array(
            [[diagonal if a == b else found[a, b][figure] for b in nodes] for a in nodes]
        )

    notes += omission_notes(history.n_omitted, len(history.rows))
    estimators = Counter(link["estimator"] for link in found.values())
    adjusted = matrix("adjusted_pvalue", 1)
    return InformationGraph(
        nodes=tuple(nodes.values()),
        values=matrix("value", 0),
        stderrs=matrix("stderr", 0),
        pvalues=matrix("pvalue", 1),
        adjusted_pvalues=adjusted,
        adjacency=adjusted <= settings["alpha"],
        estimator=estimator,
        n_samples=len(history.rows),
        seed=seed,
        settings=settings,
        warnings=notes + _link_warnings(found, nodes),
        diagnostics={
            "n_omitted": history.n_omitted,
            "n_conditions": matrix("n_conditions", 0),
            "links_by_estimator": estimators,
        },
    )


def _link_warnings(found: Figures, nodes: Mapping[str, str]) -> tuple[str, ...]:
    """One line for all the messages that differ only in their figures."""
    alike: dict[str, tuple[str, dict[str, None]]] = {}
    for (source, target), link in found.items():
        for message in link["warnings"]:
            _, links = alike.setdefault(_NUMBER_OUTSIDE_QUOTES.sub(r"\1", message), (message, {}))
            links[f"{nodes[source]} -> {nodes[target]}"] = None
    return tuple(f"{_listed(list(links))}: {message}" for message, links in alike.values())


def _listed(links: list[str]) -> str:
    more = f" and {len(links) - _MOST_NAMED:,} more" if len(links) > _MOST_NAMED else ""
    return ", ".join(links[:_MOST_NAMED]) + more
