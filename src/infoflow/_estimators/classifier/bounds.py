"""From a classifier's output to information: equations 16 to 18 of Molavipour et al."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

if TYPE_CHECKING:
    from torch import Tensor

# A float for an estimate, and a tensor for a training loss.
Scalar = TypeVar("Scalar", float, "Tensor")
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


def donsker_varadhan(ldr: Scalar, log_mass: Scalar) -> Scalar:
    """From the mean log ratio of joint rows, and the log of the mean ratio of product rows."""
    return ldr - log_mass


def nguyen_wainwright_jordan(
    ldr: Scalar, log_mass: Scalar, expm1: Callable[[Scalar], Scalar]
) -> Scalar:
    """From the same two terms. It is linear in the mean ratio, so an average is still a bound."""
    return ldr - expm1(log_mass)


def evaluate_bounds(joint: np.ndarray, product: np.ndarray) -> dict[str, float]:
    """From the clipped log ratios of a joint batch and of a product batch."""
    ldr, top = float(joint.mean()), float(product.max())
    log_mass = top + math.log(np.mean(np.exp(product - top)))
    nwj = nguyen_wainwright_jordan(ldr, min(log_mass, 700.0), math.expm1)
    return {"dv": donsker_varadhan(ldr, log_mass), "nwj": nwj, "ldr": ldr}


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
