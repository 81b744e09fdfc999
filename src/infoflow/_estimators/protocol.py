"""What every estimator of I(X;Y|Z) provides."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, field
from typing import Any, ClassVar

import numpy as np
from scipy.special import stdtrit

from infoflow._inputs import Sample
from infoflow._runtime import Run

Z_95, Z_95_ONE_SIDED = 1.959964, 1.644854


@dataclass(frozen=True, kw_only=True)
class RawEstimate:
    """The fields of an `Estimate` that come from the data, in nats."""

    value: float
    is_lower_estimate: bool = False
    stderr: float | None = None
    interval: tuple[float, float] | None = None
    pointwise: np.ndarray | None = None
    alternatives: dict[str, float] = field(default_factory=dict)
    trace: dict[str, np.ndarray] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    diagnostics: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Estimator(ABC):
    """Options only: no seed, device or fitted state."""

    _name: ClassVar[str]

    def _settings(self) -> dict[str, Any]:
        """The options, as JSON values."""
        return asdict(self)

    @abstractmethod
    def _fewest_rows(self, sample: Sample) -> int: ...

    @abstractmethod
    def _estimate(self, sample: Sample, run: Run) -> RawEstimate:
        """`sample` has been screened: no column is constant or repeats the others."""


def standard_error(pointwise: np.ndarray, serial: bool = False) -> float:
    """With `serial`, the values are in time order, and means of stretches show their dependence."""
    error = float(np.std(pointwise, ddof=1) / np.sqrt(len(pointwise)))
    if not serial or len(pointwise) < 50:
        return error
    stretches = np.array_split(pointwise, int(np.sqrt(len(pointwise))))
    return max(error, standard_error(np.array([stretch.mean() for stretch in stretches])))


def clustered_error(pointwise: np.ndarray, groups: np.ndarray) -> float:
    """Of the mean, where only the groups are independent (Liang and Zeger 1986)."""
    n_groups = len(np.unique(groups))
    sums = np.bincount(groups, pointwise - pointwise.mean())
    error = np.sqrt(sums @ sums * n_groups / max(n_groups - 1, 1)) / len(pointwise)
    return float(error * stdtrit(max(n_groups - 1, 1), 0.975) / Z_95)


def normal_interval(value: float, stderr: float) -> tuple[float, float]:
    return value - Z_95 * stderr, value + Z_95 * stderr
