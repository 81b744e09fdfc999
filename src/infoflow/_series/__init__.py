"""Directed information between series, one link at a time or as a graph."""

from infoflow._series.corrections import CORRECTIONS, Correction
from infoflow._series.information_graph import directed_information_graph
from infoflow._series.order import Lags, TargetLags
from infoflow._series.pair import directed_information

__all__ = [
    "CORRECTIONS",
    "Correction",
    "Lags",
    "TargetLags",
    "directed_information",
    "directed_information_graph",
]
