"""Directed information between series, one link at a time or as a graph."""

from infoflow._directed.corrections import CORRECTIONS, Correction
from infoflow._directed.graph import directed_information_graph
from infoflow._directed.order import Lags
from infoflow._directed.pair import directed_information

__all__ = [
    "CORRECTIONS",
    "Correction",
    "Lags",
    "directed_information",
    "directed_information_graph",
]
