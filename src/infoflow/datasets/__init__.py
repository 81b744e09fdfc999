"""Data whose true information is known."""

from infoflow.datasets.autoregressive import GraphTask, autoregressive_network
from infoflow.datasets.chain import gaussian_chain
from infoflow.datasets.families import synthetic
from infoflow.datasets.networks import one_neuron, twelve_bit
from infoflow.datasets.task import Task

__all__ = [
    "GraphTask",
    "Task",
    "autoregressive_network",
    "gaussian_chain",
    "one_neuron",
    "synthetic",
    "twelve_bit",
]
