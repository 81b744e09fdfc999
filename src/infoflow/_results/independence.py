"""The outcome of a test of conditional independence."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from infoflow._results.base import Result
from infoflow._results.methods.of_tests import independence_sentences
from infoflow._results.plain import frozen_array
from infoflow._results.wording import MOST_NAMES, format_amount


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class IndependenceResult(Result):
    """A test of the hypothesis that X and Y are independent given Z.

    Attributes:
        statistic: The dependence found, as an amount of information.
        pvalue: The chance of at least this much evidence, were X and Y independent given Z.
        null: The name of the distribution that the statistic was compared with.
        null_distribution: The statistic of each resample, or None where nothing was resampled.
        components: The p-value of each kind of dependence that the test looked for, where it
            combines several. They are not corrected for one another.
    """

    _kind = "independence"

    statistic: float
    pvalue: float
    null: str
    null_distribution: np.ndarray | None = None
    components: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._coerce(
            statistic=float(self.statistic),
            pvalue=float(self.pvalue),
            null=str(self.null),
            components={name: float(pvalue) for name, pvalue in self.components.items()},
        )
        if not all(0 <= pvalue <= 1 for pvalue in (self.pvalue, *self.components.values())):
            raise ValueError("a p-value must lie between 0 and 1")
        if self.null_distribution is not None:
            self._coerce(null_distribution=frozen_array(self.null_distribution))

    def __repr__(self) -> str:
        notes = "".join(f"\n  warning: {message}" for message in self.warnings)
        return (
            f"IndependenceResult({self._question()}: pvalue={self.pvalue:.3g}, "
            f"statistic={format_amount(self.statistic)} {self.unit}, null={self.null!r}, "
            f"estimator={self.estimator!r}, n_samples={self.n_samples}){notes}"
        )

    def _question(self, most: int | None = MOST_NAMES) -> str:
        names = (self._names(role, most) for role in ("x", "y"))
        sides = (f"({side})" if ", " in side else side for side in names)
        return " and ".join(sides) + self._given(most=most)

    def _methods(self) -> list[str]:
        return independence_sentences(self)

    def _scaled(self, factor: float) -> dict[str, Any]:
        resampled = self.null_distribution
        return {
            "statistic": self.statistic * factor,
            "null_distribution": None if resampled is None else resampled * factor,
        }
