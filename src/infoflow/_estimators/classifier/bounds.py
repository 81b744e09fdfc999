"""From a classifier's output to information: equations 16 to 18 of Molavipour et al."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

# By checkpoint: the epoch, and the bounds on held-out rows.
Trace = list[tuple[float, dict[str, float]]]


@dataclass(frozen=True)
class Odds:
    """The clipping and the class sizes that link a logit to a log density ratio."""

    tau: float
    product_ratio: float

    @property
    def prior(self) -> float:
        """The logit of a row that says nothing: log(b / b′)."""
        return -math.log(self.product_ratio)

    @property
    def limit(self) -> float:
        """The logit of 1 − τ."""
        return math.log1p(-self.tau) - math.log(self.tau)

    @property
    def ceiling(self) -> float:
        return self.limit - self.prior

    def clip(self, log_ratios: np.ndarray) -> np.ndarray:
        return np.clip(log_ratios, -self.limit - self.prior, self.ceiling, dtype=float)


def evaluate_bounds(joint: np.ndarray, product: np.ndarray) -> dict[str, float]:
    """From the clipped log ratios of a joint batch and of a product batch."""
    ldr, top = float(joint.mean()), float(product.max())
    log_mass = top + math.log(np.mean(np.exp(product - top)))
    return {"dv": ldr - log_mass, "nwj": ldr - math.expm1(min(log_mass, 700)), "ldr": ldr}


@dataclass(frozen=True)
class Trial:
    """One classifier, scored on rows that it never saw."""

    rows: np.ndarray
    joint: np.ndarray  # the log ratio of each of `rows`
    bounds: dict[str, float]
    n_pairs: int
    ceiling: float
    trace: Trace
    model: str
    # The information lost to clipping, and expected to be lost to error in the start's weights.
    excess_risk: float = 0.0

    @property
    def clipped_share(self) -> float:
        return float(np.mean(self.joint > self.ceiling - 1e-4))

    def summary(self) -> dict[str, Any]:
        ending = {"model": self.model, "epochs": self.trace[-1][0], "n_pairs": self.n_pairs}
        return self.bounds | ending | {"clipped_share": self.clipped_share}
