"""Data whose true information is known."""

from infoflow.datasets.chain import gaussian_chain
from infoflow.datasets.networks import one_neuron, twelve_bit
from infoflow.datasets.task import Task

__all__ = ["Task", "gaussian_chain", "one_neuron", "twelve_bit"]
