"""Measure information in data and in neural networks."""

import importlib
from typing import TYPE_CHECKING, Any

from infoflow._version import __version__

if TYPE_CHECKING:
    from infoflow import datasets, theory
    from infoflow import integrations as integrations
    from infoflow import nn as nn
    from infoflow._core import Density
    from infoflow._discovery import discover
    from infoflow._errors import EstimationWarning, InputError
    from infoflow._estimators import KSG, Classifier, Discrete, Gaussian, MIDiff
    from infoflow._independence import independence_test
    from infoflow._independence.difference import compare
    from infoflow._measures.chain_rule import entropy, total_correlation
    from infoflow._measures.mutual_information import mutual_information
    from infoflow._measures.partial_information import decompose
    from infoflow._measures.relative_entropy import divergence
    from infoflow._plot import plot
    from infoflow._report import report
    from infoflow._resampling import isolated_knn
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
        TimeCourse,
        load,
    )
    from infoflow._screening import pairwise, rank
    from infoflow._series import (
        directed_information,
        directed_information_graph,
        information_storage,
        lag_scan,
        time_course,
    )
    from infoflow._smoothed_entropy import smoothed_entropy

__all__ = [
    "KSG",
    "Classifier",
    "Comparison",
    "Decomposition",
    "Density",
    "DiscoveredGraph",
    "Discrete",
    "Estimate",
    "EstimationWarning",
    "Gaussian",
    "IndependenceResult",
    "InformationFlow",
    "InformationGraph",
    "InformationMatrix",
    "InputError",
    "LagScan",
    "LayerProfile",
    "MIDiff",
    "Ranking",
    "TimeCourse",
    "__version__",
    "compare",
    "datasets",
    "decompose",
    "directed_information",
    "directed_information_graph",
    "discover",
    "divergence",
    "entropy",
    "independence_test",
    "information_storage",
    "isolated_knn",
    "lag_scan",
    "load",
    "mutual_information",
    "pairwise",
    "plot",
    "rank",
    "report",
    "smoothed_entropy",
    "theory",
    "time_course",
    "total_correlation",
]

# Each is imported on first use, so that a command loads only what it runs.
_PACKAGES = ("datasets", "integrations", "nn", "theory")
_EXPORTS = {
    "_series": (
        "directed_information",
        "directed_information_graph",
        "information_storage",
        "lag_scan",
        "time_course",
    ),
    "_core": ("Density",),
    "_discovery": ("discover",),
    "_errors": ("EstimationWarning", "InputError"),
    "_estimators": ("KSG", "Classifier", "Discrete", "Gaussian", "MIDiff"),
    "_independence": ("independence_test",),
    "_independence.difference": ("compare",),
    "_measures.mutual_information": ("mutual_information",),
    "_measures.chain_rule": ("entropy", "total_correlation"),
    "_measures.partial_information": ("decompose",),
    "_measures.relative_entropy": ("divergence",),
    "_results.decomposition": ("Decomposition",),
    "_results.discovered": ("DiscoveredGraph",),
    "_results.screened": ("InformationMatrix", "Ranking"),
    "_screening": ("pairwise", "rank"),
    "_plot": ("plot",),
    "_report": ("report",),
    "_resampling": ("isolated_knn",),
    "_results": (
        "Comparison",
        "Estimate",
        "IndependenceResult",
        "InformationFlow",
        "InformationGraph",
        "LagScan",
        "LayerProfile",
        "TimeCourse",
        "load",
    ),
    "_smoothed_entropy": ("smoothed_entropy",),
}


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return importlib.import_module(f"infoflow.{name}")
    for module, names in _EXPORTS.items():
        if name in names:
            return getattr(importlib.import_module(f"infoflow.{module}"), name)
    raise AttributeError(f"module 'infoflow' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__, *_PACKAGES})
