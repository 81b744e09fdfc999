"""Measure information in data and in neural networks."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from infoflow._directed import directed_information, directed_information_graph
from infoflow._errors import EstimationWarning, InputError
from infoflow._estimators import KSG, Classifier, Density, Discrete, Gaussian, MIDiff
from infoflow._independence import independence_test
from infoflow._mutual_information import mutual_information
from infoflow._plot import plot
from infoflow._report import report
from infoflow._resampling import isolated_knn
from infoflow._results import Estimate, IndependenceResult, InformationFlow, InformationGraph, load
from infoflow._smoothed_entropy import smoothed_entropy
from infoflow._version import __version__

if TYPE_CHECKING:
    from infoflow import datasets, theory
    from infoflow import integrations as integrations
    from infoflow import nn as nn

__all__ = [
    "KSG",
    "Classifier",
    "Density",
    "Discrete",
    "Estimate",
    "EstimationWarning",
    "Gaussian",
    "IndependenceResult",
    "InformationFlow",
    "InformationGraph",
    "InputError",
    "MIDiff",
    "__version__",
    "datasets",
    "directed_information",
    "directed_information_graph",
    "independence_test",
    "isolated_knn",
    "load",
    "mutual_information",
    "plot",
    "report",
    "smoothed_entropy",
    "theory",
]

_ON_DEMAND = ("datasets", "integrations", "nn", "theory")


def __getattr__(name: str) -> ModuleType:
    if name in _ON_DEMAND:
        return importlib.import_module(f"infoflow.{name}")
    raise AttributeError(f"module 'infoflow' has no attribute {name!r}")
