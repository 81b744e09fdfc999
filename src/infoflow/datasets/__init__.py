"""Data whose true information is known."""

from infoflow.datasets.chain import gaussian_chain
from infoflow.datasets.task import Task

__all__ = ["Task", "gaussian_chain"]
