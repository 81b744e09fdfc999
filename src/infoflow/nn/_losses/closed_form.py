"""A critic that is solved afresh on each batch, so that an encoder cannot run ahead of it.

It is regularised canonical correlation (Vinod 1976) on random Fourier features (Rahimi and Recht
2007), once what the conditions predict has been taken out of both sides.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from infoflow.nn._losses.batch import without_autocast

_FREQUENCIES_PER_COLUMN, _MOST_FREQUENCIES = 8, 64
_FREQUENCY = 1.5  # in radians for each standard deviation
# In rows: a ridge is worth a fixed amount of data, so small batches get more of it.
_WAVE_RIDGE, _RIDGE_PER_COLUMN = 64.0, 0.05
_LEAST_RIDGE = 1e-4
# A line through more columns than this would fit any batch, so it takes a fresh projection.
_MOST_COLUMNS, _ROWS_PER_COLUMN = 64, 4
# The learnt critic follows links of any form, and this one cannot lag. Each gives half.
_SHARE = 0.5


class _Features(NamedTuple):
    """Random features of some of a batch's columns."""

    own: slice
    projection: Tensor | None
    frequencies: Tensor  # (column of the batch, frequency)

    @classmethod
    def draw(cls, rows: Tensor, own: slice, has_waves: bool, context: slice | None = None) -> Self:
        def normal(columns: slice, count: int) -> Tensor:
            width = columns.stop - columns.start
            return rows.new_empty(width, count).normal_(std=width**-0.5)

        width = own.stop - own.start
        most = min(_MOST_COLUMNS, max(len(rows) // _ROWS_PER_COLUMN, 1))
        count = min(_FREQUENCIES_PER_COLUMN * width, _MOST_FREQUENCIES) * has_waves
        count = count if context is None else _MOST_FREQUENCIES
        frequencies = rows.new_zeros(rows.shape[1], count)
        frequencies[own] = normal(own, count)
        if context is not None:  # half of them, for a link that differs with the conditions
            frequencies[context, : count // 2] = normal(context, count // 2)
        return cls(own, normal(own, most) if width > most else None, _FREQUENCY * frequencies)

    def of(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """The centred features, and the ridge of each."""
        lines = rows[:, self.own]
        lines = lines if self.projection is None else lines @ self.projection
        angles = rows @ self.frequencies
        features = torch.cat([lines, angles.cos(), angles.sin()], dim=1)
        ridges = rows.new_full(features.shape[1:], _WAVE_RIDGE)
        ridges[: lines.shape[1]] = _RIDGE_PER_COLUMN * (lines.shape[1] - 1)
        return features - features.mean(dim=0), ridges / len(rows) + _LEAST_RIDGE


class ClosedFormCritic(NamedTuple):
    """For standardised rows of x, y and z side by side."""

    x: _Features
    y: _Features
    z: _Features | None
    rank: int  # the most correlations that Gaussian sides of these widths have
    counted: Tensor | None  # false for a row that is alone in its class

    @classmethod
    def draw(
        cls, rows: Tensor, dims: tuple[int, int], are_classes: tuple[bool, bool], counted: Any
    ) -> Self:
        x, y, z = slice(0, dims[0]), slice(dims[0], sum(dims)), slice(sum(dims), rows.shape[1])
        context = z if z.stop > z.start else None
        # It is enough for one side to see the conditions. Indicators of classes need no waves.
        x_takes = are_classes[1] or (not are_classes[0] and dims[0] >= dims[1])
        return cls(
            _Features.draw(rows, x, not are_classes[0], context if x_takes else None),
            _Features.draw(rows, y, not are_classes[1], None if x_takes else context),
            None if context is None else _Features.draw(rows, z, True),
            max(min(dims[0] - are_classes[0], dims[1] - are_classes[1]), 1),
            counted,
        )

    def __call__(self, rows: Tensor) -> Tensor:
        """−½ Σ ln(1 − ρ²) over the leading canonical correlations: for Gaussians, I(X;Y|Z)."""
        # The factorisations would raise on a batch that overflowed, which a scaler only skips.
        rows = rows.nan_to_num(0, 0, 0)
        sides = [self.x.of(rows), self.y.of(rows)]
        if self.z is not None:
            known = self.z.of(rows)[0]
            basis = _whitened(known, known.new_full(known.shape[1:], _LEAST_RIDGE))
            sides = [(own - basis @ (basis.T @ own), ridges) for own, ridges in sides]
        if self.counted is not None:
            sides = [(own * self.counted[:, None], ridges) for own, ridges in sides]
        narrow, wide = sorted((_whitened(*side) for side in sides), key=lambda own: own.shape[1])
        links = narrow.T @ wide
        # Further ones would count the powers of one link again.
        count = min(self.rank, narrow.shape[1])
        squares = torch.linalg.eigvalsh(links @ links.T)[-count:]
        return -torch.log1p(_LEAST_RIDGE - squares.clamp(max=1)).sum() / 2


def _whitened(features: Tensor, ridges: Tensor) -> Tensor:
    """Columns that are orthonormal but for the ridge."""
    squares = features.T @ features + len(features) * ridges.diag()
    factor = torch.linalg.cholesky_ex(squares, upper=True).L
    return torch.linalg.solve_triangular(factor, features, upper=True, left=False)


def hard_to_fool(value: Tensor, rows: Tensor, critic: ClosedFormCritic) -> Tensor:
    """The same value. Where a loss lowers it, a share of its gradient is the critic's instead.

    A learnt critic that lags only understates the information. That is harmless to an encoder
    that raises it, but one that lowers it would learn to exploit the lag.
    """
    if torch.compiler.is_compiling():  # a graph cannot skip the critic by a gradient's sign
        return _Shared.apply(value, critic(rows).to(value.dtype))
    return _SharedOnDemand.apply(value, rows, critic)


class _Shared(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, value: Tensor, other: Tensor) -> Tensor:
        return value.clone()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        share = _SHARE * gradient.clamp(min=0)
        return gradient - share, share


class _SharedOnDemand(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, value: Tensor, rows: Tensor, critic: Callable[[Tensor], Tensor]
    ) -> Tensor:
        ctx.save_for_backward(rows)
        ctx.critic = critic
        return value.clone()

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor | None, None]:
        if not gradient > 0:
            return gradient, None, None
        rows, share = ctx.saved_tensors[0].detach().requires_grad_(), _SHARE * gradient
        with torch.enable_grad(), without_autocast(rows.device):
            (slopes,) = torch.autograd.grad(ctx.critic(rows), rows, share.to(rows.dtype))
        return gradient - share, slopes, None
