"""What every test provides."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np


@dataclass(frozen=True, kw_only=True)
class RawTestResult:
    """The fields of an `IndependenceResult` that come from the data, in nats."""

    statistic: float
    pvalue: float
    null: str
    null_distribution: np.ndarray | None = None
    components: dict[str, float] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    diagnostics: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def resampled(cls, statistic: float, draws: np.ndarray, null: str) -> Self:
        pvalue = (count_reaching(statistic, draws) + 1) / (len(draws) + 1)
        return cls(statistic=statistic, pvalue=pvalue, null=null, null_distribution=draws)


def count_reaching(statistic: float, draws: np.ndarray) -> int:
    """A draw that equals the statistic but for rounding counts against it."""
    return int(np.count_nonzero((draws >= statistic) | np.isclose(draws, statistic, 1e-9, 1e-12)))
