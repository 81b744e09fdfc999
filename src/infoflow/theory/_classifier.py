"""The classifier estimators: table I and theorem 2 of Molavipour et al."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from infoflow._errors import InputError, require_choice, require_count, require_positive
from infoflow.theory._arguments import read_count, read_range
from infoflow.theory._bound import Bound
from infoflow.theory._logs import LN2, exp_or_inf, log_hoeffding, log_sum
from infoflow.theory._resampling import ProductBatch, neighbour_schedule

_EVALUATION_TERMS = {"dv": 5, "nwj": 6, "ldr": 7}


@dataclass(frozen=True, kw_only=True)
class ClassifierBounds:
    """Table I and theorem 2, for one classifier and one distribution.

    Both batches come from n rows: the joint batch is all of them, and the product batch follows
    `neighbour_schedule`. A method asks only for the attributes that its formula holds.

    Attributes:
        dim: The dimension of z.
        tau: The classifier's output is clipped to [tau, 1 − tau].
        p1: The weight of the joint batch in the loss.
        epsilon0: The exponent of `neighbour_schedule`.
        n_parameters: The network's number of parameters, h.
        parameter_norm: A bound on their Euclidean norm, K.
        lipschitz: The Lipschitz constant of the output in the parameters, B.
        density_range: Bounds (α, β) on both p(x, y, z) and p(x|z) p(y, z).
        volume: The volume of their support, λ.

    References:
        Molavipour, Bassi and Skoglund (2020), Neural estimators for conditional mutual information
        using nearest neighbors sampling, arXiv 2006.07225.

    Example:
        >>> ClassifierBounds(dim=3, tau=1e-3).delta(7, 1e6, epsilon=0.05)
        Bound(0.002858)
    """

    dim: int
    tau: float
    p1: float = 0.5
    epsilon0: float = 0.25
    n_parameters: int | None = None
    parameter_norm: float | None = None
    lipschitz: float | None = None
    density_range: tuple[float, float] | None = None
    volume: float | None = None

    def __post_init__(self) -> None:
        require_count("dim", self.dim)
        require_positive("p1", self.p1, below=1)
        require_positive("tau", self.tau, below=min(0.5, self.p1))
        require_positive("epsilon0", self.epsilon0, below=0.5)
        if self.n_parameters is not None:
            read_count("n_parameters", self.n_parameters)
        for name in ("parameter_norm", "lipschitz", "volume"):
            if getattr(self, name) is not None:
                require_positive(name, getattr(self, name))
        if self.density_range is not None:
            least, _ = read_range("density_range", self.density_range)
            require_positive("the lower end of density_range", least)

    def delta(self, index: int, n: float, *, epsilon: float) -> Bound:
        """δ₂ to δ₇ of table I, by `index`, at the argument `epsilon`.

        δ₁ does not depend on the classifier: it is `resampling_failure` at error = 3 epsilon.
        """
        if read_count("index", index) not in range(2, 8):
            raise InputError(f"index must be from 2 to 7, not {index}; δ₁ is resampling_failure")
        require_positive("epsilon", epsilon)
        return _chance(self._log_delta(int(index), n, math.log(epsilon)))

    def eta(self, error: float) -> float:
        """η: how near the best classifier, in L¹, training must come for `error` nats."""
        return exp_or_inf(self._log_eta(error))

    def epsilon(self, error: float) -> float:
        """ε: how near the least loss training must come for `error` nats."""
        return exp_or_inf(self._log_epsilon(error))

    def failure(
        self, n: float, *, error: float, estimate: Literal["dv", "nwj", "ldr"] = "dv"
    ) -> Bound:
        """Theorem 2: the chance that the estimate misses I(X;Y|Z) by `error` nats or more.

        This is δ₄(ε/8) plus δ₅, δ₆ or δ₇ at `error`. Like theorem 1, it holds only past an
        unknown n. It also assumes that training finds the least empirical loss.
        """
        require_choice("estimate", estimate, _EVALUATION_TERMS)
        training = self._log_delta(4, n, self._log_epsilon(error) - math.log(8))
        evaluation = self._log_delta(_EVALUATION_TERMS[estimate], n, math.log(error))
        return _chance(log_sum(training, evaluation))

    def _log_delta(self, index: int, n: float, log_epsilon: float) -> float:
        k, m = neighbour_schedule(n, epsilon0=self.epsilon0)
        return getattr(self, f"_log_delta{index}")(ProductBatch.of(n, k, m, self.dim), log_epsilon)

    def _log_delta2(self, batch: ProductBatch, log_epsilon: float) -> float:
        return batch.log_delta1(log_epsilon, self._log_loss_width, math.log(-math.log(self.tau)))

    def _log_delta3(self, batch: ProductBatch, log_epsilon: float) -> float:
        log_share = log_epsilon - math.log(3 - 2 * self.p1)
        joint = log_hoeffding(math.log(batch.n), log_share, self._log_loss_width)
        return log_sum(self._log_delta2(batch, log_share), joint)

    def _log_delta4(self, batch: ProductBatch, log_epsilon: float) -> float:
        count, norm, lipschitz = self._given("δ₄", "n_parameters", "parameter_norm", "lipschitz")
        log_reach = math.log(4) + math.log(lipschitz) + math.log(norm) + math.log(count) / 2
        log_balls = count * (log_reach - math.log(self.tau) - log_epsilon)
        # The printed factor counts the balls of a cover, so it cannot be below one.
        return max(log_balls, 0) + self._log_delta3(batch, log_epsilon)

    def _log_delta5(self, batch: ProductBatch, log_epsilon: float) -> float:
        divisor = 2 * self.tau + 6 * self.p1 - 8 * self.p1 * self.tau
        log_share = log_epsilon + math.log((1 - self.p1) / divisor) + math.log(self.tau)
        return self._log_both_means(batch, log_share)

    def _log_delta6(self, batch: ProductBatch, log_epsilon: float) -> float:
        return self._log_both_means(batch, log_epsilon - math.log(8))

    def _log_delta7(self, batch: ProductBatch, log_epsilon: float) -> float:
        return self._log_joint_mean(batch, log_epsilon - LN2)

    def _log_both_means(self, batch: ProductBatch, log_deviation: float) -> float:
        """The mean ratio over the product batch, or the mean log ratio over the joint, strays."""
        log_prior_odds = math.log1p(-self.p1) - math.log(self.p1)
        log_variance = math.log(self.tau) + math.log1p(-self.tau)
        log_width = log_prior_odds + math.log1p(-2 * self.tau) - log_variance
        product = batch.log_delta1(log_deviation, log_width, log_prior_odds + self._largest_logit)
        return log_sum(product, self._log_joint_mean(batch, log_deviation))

    def _log_joint_mean(self, batch: ProductBatch, log_deviation: float) -> float:
        return log_hoeffding(math.log(batch.n), log_deviation, LN2 + self._log_loss_width)

    def _log_eta(self, error: float) -> float:
        require_positive("error", error)
        ((_, greatest),) = self._given("η", "density_range")
        divisor = 2 * (2 * self.tau**2 - 2 * self.tau + 1)
        log_clipping = 3 * math.log(self.tau) + math.log((1 - self.tau) / divisor)
        return log_clipping + math.log(error) - math.log(greatest)

    def _log_epsilon(self, error: float) -> float:
        (least, _), volume = self._given("ε", "density_range", "volume")
        log_distance = self._log_eta(error) - math.log1p(-self.tau)
        return 2 * log_distance + math.log(least) - LN2 - math.log(volume)

    @property
    def _largest_logit(self) -> float:
        return math.log1p(-self.tau) - math.log(self.tau)

    @property
    def _log_loss_width(self) -> float:
        return math.log(self._largest_logit)

    def _given(self, term: str, *names: str) -> list[Any]:
        if missing := [name for name in names if getattr(self, name) is None]:
            raise InputError(f"{term} needs a ClassifierBounds with {' and '.join(missing)}")
        return [getattr(self, name) for name in names]


def _chance(log_value: float) -> Bound:
    return Bound(log_value, vacuous=log_value >= 0)
