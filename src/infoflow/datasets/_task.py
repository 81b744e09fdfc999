"""Data that carries its true information."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Task:
    """Rows of X, Y and Z, and the true I(X;Y|Z) in nats. `z` is None where nothing is given."""

    x: np.ndarray
    y: np.ndarray
    z: np.ndarray | None
    truth: float


Generate = Callable[[int, np.random.Generator], Task]
