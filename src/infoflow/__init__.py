"""Measure information in data and in neural networks."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from infoflow._errors import EstimationWarning, InputError
from infoflow._results import Estimate, load
from infoflow._version import __version__

if TYPE_CHECKING:
    from infoflow import datasets

__all__ = [
    "Estimate",
    "EstimationWarning",
    "InputError",
    "__version__",
    "datasets",
    "load",
]

_ON_DEMAND = ("datasets",)


def __getattr__(name: str) -> ModuleType:
    if name in _ON_DEMAND:
        return importlib.import_module(f"infoflow.{name}")
    raise AttributeError(f"module 'infoflow' has no attribute {name!r}")
