"""Variational bounds on I(X;Y|Z) whose gradient trains an encoder."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import hardtanh, softplus, threshold

from infoflow._errors import InputError, require_choice, require_count
from infoflow._estimators.classifier.bounds import Odds, donsker_varadhan, nguyen_wainwright_jordan
from infoflow.nn._losses.batch import as_columns, read_rows, require_aligned, without_autocast
from infoflow.nn._losses.closed_form import ClosedFormCritic, hard_to_fool
from infoflow.nn._losses.networks import Critic
from infoflow.nn._losses.resampling import Resampled, ResidualSwap, swap_at_random

# The clipping of Molavipour et al., which keeps exp(f) finite even in half precision.
_CEILING = Odds(tau=1e-4, product_ratio=1).ceiling
# Ratios and losses under e to this power add nothing, and their gradients are slow denormals.
_NEGLIGIBLE = -30.0


class Batch(NamedTuple):
    columns: Tensor  # x and y side by side
    are_classes: tuple[bool, bool]
    z: Tensor | None = None
    labels: Tensor | None = None  # z as it was passed, if it is discrete

    def detach(self) -> "Batch":
        z = None if self.z is None else self.z.detach()
        return self._replace(columns=self.columns.detach(), z=z)


class Scores(NamedTuple):
    """The critic's log density ratios."""

    ratios: Tensor  # (1 + donor, row): the joint rows, and then the product rows
    n_donors: Tensor | None  # by row, where some may be repeats

    @classmethod
    def of(cls, flat: Tensor, resampled: Resampled) -> "Scores":
        """A row with no donor is its own product row, so its ratio is 1."""
        inputs, n_donors = resampled
        ratios = flat.view(-1, inputs.shape[1])
        return cls(ratios if n_donors is None else ratios.where(n_donors > 0, 0), n_donors)

    def cross_entropy(self) -> Tensor:
        """Of telling the joint rows from one product row each."""
        joint, product = self.ratios
        return softplus(threshold(torch.cat([-joint, product]), _NEGLIGIBLE, _NEGLIGIBLE)).mean()

    def clipped_moments(self) -> tuple[Tensor, Tensor]:
        """The mean log ratio of joint rows, and the log of the mean ratio of product rows."""
        clipped = hardtanh(self.ratios, _NEGLIGIBLE, _CEILING)
        joint, product = clipped.split_with_sizes([1, len(clipped) - 1])
        return joint.mean(), product.exp().mean().log()


def _nwj(scores: Scores) -> Tensor:
    return nguyen_wainwright_jordan(*scores.clipped_moments(), torch.expm1)


def _dv(scores: Scores) -> Tensor:
    return donsker_varadhan(*scores.clipped_moments())


def _infonce(scores: Scores) -> Tensor:
    ratios, n_donors = scores
    if n_donors is None:
        n_donors = torch.full_like(ratios[0], len(ratios) - 1)
    # It is a bound only if each candidate appears once.
    is_repeat = torch.arange(len(ratios), device=ratios.device)[:, None] > n_donors
    chosen = ratios.masked_fill(is_repeat, -torch.inf).log_softmax(dim=0)[0]
    return (chosen + n_donors.to(ratios.dtype).log1p()).mean()


def _club(scores: Scores) -> Tensor:
    return scores.ratios[0].mean() - scores.ratios[1:].mean()


_FORMULAS: dict[str, Callable[[Scores], Tensor]] = {
    "nwj": _nwj,
    "dv": _dv,
    "infonce": _infonce,
    "club": _club,
}
# The mean of exp(f) is the noisy term, InfoNCE cannot pass ln(k + 1), and CLUB is linear in f.
_DEFAULT_K = {"nwj": 4, "dv": 4, "infonce": 31, "club": 1}


class InformationBound(nn.Module):
    """A differentiable bound on I(X;Y|Z) in nats, and the critic that it needs.

    The critic is the classifier of Molavipour, Bassi and Skoglund, "Neural Estimators for
    Conditional Mutual Information Using Nearest Neighbors Sampling" (arXiv 2006.07225). It tells
    the rows of a batch from rows swapped among neighbours in Z, so its logit is a log density
    ratio. The value has a gradient for the data alone, and `critic_loss` for this module alone. So
    one optimiser and one backward pass serve, whether the value is added to a loss or taken from
    it. An encoder that lowers the value would fool a critic that lags, so half of its gradient
    then comes from a second critic, which is solved in closed form on each batch.

    Args:
        x_dim: The columns of x, with further axes flattened; or, for class indices, their number.
        y_dim: Likewise for y.
        given_dim: Likewise for Z, and 0 for no conditions. Floats are continuous. Integers and
            booleans are classes, and rows are swapped only within one; a row alone in its class
            adds 0.
        bound: "nwj" errs low (Nguyen, Wainwright and Jordan, 2010). "dv" errs low, though on a
            small batch its logarithm can push it high (Donsker and Varadhan, 1983). "infonce" errs
            low, and never passes ln(k + 1) (van den Oord et al., 2018). "club" errs high once the
            critic has learnt, and may be low before (Cheng et al., 2020).
        k: Swapped rows for each row of the batch. The default is 4, or 31 for "infonce" and 1 for
            "club", and fewer if the batch has no more.
        hidden: The widths of the critic's layers, and of the regression's on Z.

    >>> bound = InformationBound(2, 1, given_dim=3)
    >>> encoder = nn.Linear(5, 2)
    >>> optimiser = torch.optim.Adam([*encoder.parameters(), *bound.parameters()], lr=3e-3)
    >>> t, s, z = encoder(torch.randn(256, 5)), torch.randn(256, 1), torch.randn(256, 3)
    >>> (bound(t, s, given=z) + bound.critic_loss(t, s, given=z)).backward()  # lowers I(T;S|Z)
    >>> optimiser.step()
    """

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
        with without_autocast(x.device):
            resampled = self._resample(batch, self._n_swaps(batch))
            scores = self.critic.frozen(resampled.inputs.flatten(0, 1))
            return self._value(scores, resampled, batch)

    def critic_loss(self, x: Tensor, y: Tensor, *, given: Tensor | None = None) -> Tensor:
        """A scalar to minimise, whose gradient reaches this module's parameters alone.

        It is the classifier's cross-entropy, plus the regression's loss if there are conditions.
        """
        batch = self._read(x, y, given).detach()
        with without_autocast(x.device):
            self._update(batch)
            resampled = self._resample(batch, 1)
            scores = self.critic(resampled.inputs.flatten(0, 1))
            return self._loss(Scores.of(scores, resampled), batch)

    def value_and_loss(
        self, x: Tensor, y: Tensor, *, given: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The bound and `critic_loss` from one resampling and one pass, which is faster."""
        batch = self._read(x, y, given)
        detached = batch.detach()
        with without_autocast(x.device):
            self._update(detached)
            resampled = self._resample(batch, self._n_swaps(batch))
            frozen, live = self.critic.frozen_and_live(resampled.inputs.flatten(0, 1), 2 * len(x))
            value = self._value(frozen, resampled, batch)
            return value, self._loss(Scores.of(live, resampled), detached)

    def extra_repr(self) -> str:
        return f"{self.x_dim}, {self.y_dim}, given_dim={self.given_dim}, bound={self.bound!r}"

    def _read(self, x: Tensor, y: Tensor, given: Tensor | None) -> Batch:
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
        columns = torch.cat(sides, dim=1)
        are_classes = x.shape[1] < self.x_dim, y.shape[1] < self.y_dim
        if given is None:
            return Batch(columns, are_classes)
        given = read_rows("given", given)
        require_aligned("given", given, "x", x)
        z = as_columns("given", given, self.given_dim, dtype)
        return Batch(columns, are_classes, z, None if given.is_floating_point() else given)

    def _n_swaps(self, batch: Batch) -> int:
        return self.k or min(_DEFAULT_K[self.bound], len(batch.columns) - 1)

    def _update(self, batch: Batch) -> None:
        is_learning = self.training and torch.is_grad_enabled()
        if self.swap is not None and batch.z is not None and is_learning:
            self.swap.update(batch.columns, batch.z)

    def _resample(self, batch: Batch, k: int) -> Resampled:
        if self.swap is None:
            return swap_at_random(batch.columns, self.x_dim, k)
        return self.swap(batch.columns, batch.z, batch.labels, k)

    def _value(self, scores: Tensor, resampled: Resampled, batch: Batch) -> Tensor:
        value = _FORMULAS[self.bound](Scores.of(scores, resampled))
        if resampled.inputs.requires_grad:
            joint, n_donors = resampled.inputs[0], resampled.n_donors
            counted = None if n_donors is None else n_donors > 0
            dims = self.x_dim, self.y_dim
            critic = ClosedFormCritic.draw(joint, dims, batch.are_classes, counted)
            value = hard_to_fool(value, joint, critic)
        return value.to(self.critic.direct.dtype)

    def _loss(self, scores: Scores, batch: Batch) -> Tensor:
        loss = scores.cross_entropy()
        if self.swap is not None and batch.z is not None:
            loss = loss + self.swap.loss(batch.columns, batch.z)
        return loss.to(self.critic.direct.dtype)
