"""Data whose true information is known."""

from infoflow.datasets._autoregressive import GraphTask, autoregressive_network
from infoflow.datasets._chain import gaussian_chain
from infoflow.datasets._dynamics import lorenz96, predator_prey
from infoflow.datasets._families import synthetic
from infoflow.datasets._networks import one_neuron, twelve_bit
from infoflow.datasets._suites import suite
from infoflow.datasets._task import Task

__all__ = [
    "GraphTask",
    "Task",
    "autoregressive_network",
    "gaussian_chain",
    "lorenz96",
    "one_neuron",
    "predator_prey",
    "suite",
    "synthetic",
    "twelve_bit",
]
