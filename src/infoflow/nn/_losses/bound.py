"""Variational bounds on I(X;Y|Z) whose gradient trains an encoder."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import hardtanh, softplus, threshold

from infoflow._errors import InputError, require_choice, require_count
from infoflow._estimators.classifier.bounds import Odds, donsker_varadhan, nguyen_wainwright_jordan
from infoflow.nn._losses.batch import as_columns, read_rows, require_aligned
from infoflow.nn._losses.networks import Critic
from infoflow.nn._losses.resampling import Resampled, ResidualSwap, swap_at_random

# The clipping of Molavipour et al., which keeps exp(f) finite even in half precision.
_CEILING = Odds(tau=1e-4, product_ratio=1).ceiling
# Ratios and losses under e to this power add nothing, and their gradients are slow denormals.
_NEGLIGIBLE = -30.0


class Scores(NamedTuple):
    """The critic's log density ratios."""

    joint: Tensor  # (1, row)
    product: Tensor  # (donor, row)
    n_donors: Tensor | None  # by row, where some may be repeats

    def clipped_moments(self) -> tuple[Tensor, Tensor]:
        """The mean log ratio of joint rows, and the log of the mean ratio of product rows."""
        joint, product = (hardtanh(it, _NEGLIGIBLE, _CEILING) for it in (self.joint, self.product))
        return joint.mean(), product.exp().mean().log()


def _nwj(scores: Scores) -> Tensor:
    return nguyen_wainwright_jordan(*scores.clipped_moments(), torch.expm1)


def _dv(scores: Scores) -> Tensor:
    return donsker_varadhan(*scores.clipped_moments())


def _infonce(scores: Scores) -> Tensor:
    joint, product, n_donors = scores
    if n_donors is None:
        n_donors = torch.full_like(joint, len(product))
    # It is a bound only if each candidate appears once.
    is_repeat = torch.arange(len(product), device=joint.device)[:, None] >= n_donors
    candidates = torch.cat([joint, product.masked_fill(is_repeat, -torch.inf)])
    return (candidates.log_softmax(dim=0)[0] + n_donors.to(joint.dtype).log1p()).mean()


def _club(scores: Scores) -> Tensor:
    return scores.joint.mean() - scores.product.mean()


_FORMULAS: dict[str, Callable[[Scores], Tensor]] = {
    "nwj": _nwj,
    "dv": _dv,
    "infonce": _infonce,
    "club": _club,
}
_DEFAULT_K = {"nwj": 4, "dv": 4, "infonce": 31, "club": 1}


class InformationBound(nn.Module):
    """DOC"""

    def __init__(
        self,
        x_dim: int,
        y_dim: int,
        *,
        given_dim: int = 0,
        bound: Literal["nwj", "dv", "infonce", "club"] = "nwj",
        k: int | None = None,
        hidden: Sequence[int] = (64, 64),
    ) -> None:
        require_count("x_dim", x_dim)
        require_count("y_dim", y_dim)
        require_count("given_dim", given_dim, minimum=0)
        require_choice("bound", bound, _FORMULAS)
        if k is not None:
            require_count("k", k)
        if not isinstance(hidden, Sequence) or not hidden:
            raise InputError(f"hidden must list the width of at least one layer, not {hidden!r}")
        for size in hidden:
            require_count("each width in hidden", size)
        super().__init__()
        self.x_dim, self.y_dim, self.given_dim = int(x_dim), int(y_dim), int(given_dim)
        self.bound, self.k = bound, k
        self.critic = Critic((x_dim + y_dim + given_dim, *hidden, 1))
        self.swap = ResidualSwap(x_dim, y_dim, given_dim, hidden) if given_dim else None

    def forward(self, x: Tensor, y: Tensor, *, given: Tensor | None = None) -> Tensor:
        """The bound in nats: a scalar whose gradient reaches the data, and not the critic."""
        batch = self._read(x, y, given)
        k = self.k or min(_DEFAULT_K[self.bound], len(x) - 1)
        scores = self._score(self._resample(*batch, k, frozen=True), frozen=True)
        return _FORMULAS[self.bound](scores).to(self.critic.direct.dtype)

    def critic_loss(self, x: Tensor, y: Tensor, *, given: Tensor | None = None) -> Tensor:
        """A scalar to minimise, whose gradient reaches this module's parameters alone."""
        columns, z, labels = self._read(x, y, given)
        columns, z = columns.detach(), None if z is None else z.detach()
        if self.swap is not None and z is not None and self.training and torch.is_grad_enabled():
            self.swap.update(columns, z)
        resampled = self._resample(columns, z, labels, 1, frozen=False)
        joint, product, _ = self._score(resampled, frozen=False)
        loss = softplus(threshold(torch.cat([-joint, product]), _NEGLIGIBLE, _NEGLIGIBLE)).mean()
        if resampled.regression_loss is not None:
            loss = loss + resampled.regression_loss
        return loss.to(self.critic.direct.dtype)

    def extra_repr(self) -> str:
        return f"{self.x_dim}, {self.y_dim}, given_dim={self.given_dim}, bound={self.bound!r}"

    def _read(
        self, x: Tensor, y: Tensor, given: Tensor | None
    ) -> tuple[Tensor, Tensor | None, Tensor | None]:
        """The columns of x and y side by side, those of z, and z's labels if it is discrete."""
        if self.given_dim and given is None:
            raise InputError(f"given is missing, but given_dim is {self.given_dim}")
        if not self.given_dim and given is not None:
            raise InputError("given was passed, but given_dim is 0; set it when making the bound")
        x, y, weight = read_rows("x", x), read_rows("y", y), self.critic.direct
        require_aligned("y", y, "x", x)
        if x.device != weight.device:
            raise InputError(f"x is on {x.device}, but the bound is on {weight.device}")
        if len(x) <= (self.k or 1):
            raise InputError(
                f"the batch is too small: each row is paired with {self.k or 1} of the others, "
                f"and it has only {len(x)}. Use larger batches, or a loader with drop_last=True."
            )
        dtype = torch.promote_types(weight.dtype, torch.float32)
        sides = as_columns("x", x, self.x_dim, dtype), as_columns("y", y, self.y_dim, dtype)
        if given is None:
            return torch.cat(sides, dim=1), None, None
        given = read_rows("given", given)
        require_aligned("given", given, "x", x)
        z = as_columns("given", given, self.given_dim, dtype)
        return torch.cat(sides, dim=1), z, None if given.is_floating_point() else given

    def _resample(
        self, columns: Tensor, z: Tensor | None, labels: Tensor | None, k: int, frozen: bool
    ) -> Resampled:
        if self.swap is None:
            return swap_at_random(columns, self.x_dim, k)
        # Residuals and distances are small differences of large numbers.
        with torch.autocast(columns.device.type, enabled=False):
            return self.swap(columns, z, labels, k, frozen)

    def _score(self, resampled: Resampled, frozen: bool) -> Scores:
        inputs, n_donors, _ = resampled
        ratios = self.critic(inputs.flatten(0, 1), frozen).view(len(inputs), -1)
        if n_donors is not None:
            ratios = ratios.where(n_donors > 0, 0)
        return Scores(*ratios.split_with_sizes([1, len(ratios) - 1]), n_donors)
