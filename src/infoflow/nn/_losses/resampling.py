"""Joint rows, and product rows that stand for draws from p(x|z) p(y, z)."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from infoflow.nn._losses.batch import row_blocks, same_class
from infoflow.nn._losses.networks import LocationScaleNetwork

# In standard deviations. The critic is quadratic, so one outlier could otherwise rule a batch.
_LARGEST_INPUT = 8.0
# A variance this far below the column's own is rounding.
_EPSILON = 1e-10
# The spread may vary 400-fold with Z. Unbounded, the likelihood would shrink it onto single rows.
_LARGEST_LOG_SCALE = 3.0
# Running means follow an encoder over about 100 steps, with a fourteenth of a batch's noise.
_MOMENTUM = 0.01
# Ties are counted in so few rows that half precision does not make them.
_TIE_ROWS = 64
# Above that share of ties a column has atoms: labels, small counts, or a ReLU's zeros.
_MOST_TIES = 1 / 3
# As in `Classifier`: conditions count for less in the search than what they say of x and y.
_CONDITION_WEIGHT = 0.25
# Breaks ties in squared distance at random. It exceeds the rounding of standardised points.
_JITTER = 1e-4


class Resampled(NamedTuple):
    inputs: Tensor  # (1 + donor, row, column): the joint rows, and then the product rows
    n_donors: Tensor | None = None  # by row, where a row may have fewer than were asked for


def standardise(columns: Tensor) -> Tensor:
    """By the batch's own moments, so that no gradient asks an encoder to shift or to scale."""
    low, high = columns.detach().amin(dim=0), columns.detach().amax(dim=0)
    # A constant column becomes 0, and gets no gradient.
    ranged = (columns - low) / (high - low).masked_fill(high == low, torch.inf)
    return nn.functional.batch_norm(ranged, None, None, training=True, eps=_EPSILON)


def swap_at_random(columns: Tensor, x_dim: int, k: int) -> Resampled:
    """Each row takes the x of k different rows, and gives its own to k."""
    n_rows, width = columns.shape
    x, y = _limit(standardise(columns)).split_with_sizes([x_dim, width - x_dim], dim=1)
    order = torch.randperm(n_rows, device=x.device)
    places = torch.cat([order, order[:k]]).unfold(0, n_rows, 1)
    donated = x.index_select(0, places.flatten()).view(k + 1, n_rows, x_dim)
    # Not by `order` itself: torch 2.13's compiler fails where randperm is used as an index.
    kept = y.index_select(0, places[0]).expand(k + 1, -1, -1)
    return Resampled(torch.cat([donated, kept], dim=2))


def _limit(inputs: Tensor) -> Tensor:
    return nn.functional.hardtanh(inputs, -_LARGEST_INPUT, _LARGEST_INPUT)


class ResidualSwap(nn.Module):
    """Swaps among neighbours in Z what a regression on Z leaves over.

    A neighbour's raw x would betray that its z is not quite z, and a classifier would read that
    as information. Removing any location and scale given Z leaves I(X;Y|Z) as it is.
    """

    moments: Tensor
    ties: Tensor
    n_updates: Tensor

    def __init__(self, x_dim: int, y_dim: int, given_dim: int, hidden: Sequence[int]) -> None:
        super().__init__()
        self.x_dim = x_dim
        self.regression = LocationScaleNetwork((given_dim, *hidden, 2 * (x_dim + y_dim)))
        # A batch's own moments would move each z by several percent of its spread.
        self.register_buffer("moments", torch.zeros(2, given_dim))
        self.register_buffer("ties", torch.zeros(x_dim + y_dim))
        self.register_buffer("n_updates", torch.zeros((), dtype=torch.long))

    def update(self, columns: Tensor, z: Tensor) -> None:
        """The plain mean of the first batches, and then an exponential moving average."""
        self.n_updates += 1
        weight = self.n_updates.reciprocal().clamp(min=_MOMENTUM).to(z.dtype)

        def blend(old: Tensor, new: Tensor) -> Tensor:
            # A gradient scaler skips a batch that overflowed, so it must not stay in here.
            return old.addcmul((new - old).nan_to_num(0, 0, 0), weight).to(old.dtype)

        gaps = columns[:_TIE_ROWS].sort(dim=0).values.diff(dim=0)
        # Not in place: a backward pass that is still to come may need the old values.
        self.ties = blend(self.ties, (gaps == 0).to(z.dtype).mean(dim=0))
        self.moments = blend(self.moments, torch.stack([z.mean(dim=0), (z - z[0]).std(dim=0)]))

    def loss(self, columns: Tensor, z: Tensor) -> Tensor:
        """The regression's own loss. Trained by the classifier's, it would learn to leak Z."""
        columns = standardise(columns)
        slope, shape, log_scale = self._regress(columns, self._scale(z), frozen=False)
        errors = columns - slope * shape
        # Least squares for the location: weighted by precision, it would neglect the noisy rows.
        for_location = (errors.square().mean(dim=0) + _EPSILON).log().mean() / 2
        squares = (errors.detach() * torch.exp(-log_scale)).square()
        variance = squares.detach().mean(dim=0) + _EPSILON
        return for_location + (squares / (2 * variance) + log_scale).mean()

    def forward(self, columns: Tensor, z: Tensor, labels: Tensor | None, k: int) -> Resampled:
        columns, z, has_atoms = standardise(columns), self._scale(z), self.ties > _MOST_TIES
        slope, shape, log_scale = self._regress(columns, z, frozen=True)
        # Joint rows pass the gradient on to z. Product rows must not: z picks their donors too,
        # and the two effects cancel in the true gradient.
        shape, log_scale, z = (torch.stack([part, part.detach()]) for part in (shape, log_scale, z))
        location = slope * shape
        residuals = (columns - location) * torch.exp(-log_scale)
        variance = residuals[1].square().mean(dim=0) + _EPSILON

        # A swapped residual would fall between the atoms, so those columns stay as they are.
        joint, own = columns.where(has_atoms, residuals * variance.rsqrt())
        points = torch.cat([location[1], log_scale[1], _CONDITION_WEIGHT * z[1]], dim=1)
        donors, n_donors = nearest_donors(points.detach(), labels, k)
        is_x = torch.arange(len(has_atoms), device=z.device) < self.x_dim
        swaps_x = has_atoms[: self.x_dim].sum() <= has_atoms[self.x_dim :].sum()
        donated = own.index_select(0, donors.flatten()).view(k, *own.shape)
        product = torch.cat([donated.where(is_x == swaps_x, own), z[1].expand(k, -1, -1)], dim=2)
        inputs = torch.cat([torch.cat([joint, z[0]], dim=1)[None], product])
        return Resampled(_limit(inputs), n_donors)

    def _scale(self, z: Tensor) -> Tensor:
        centre, spread = self.moments
        return (z - centre) / spread.where(spread > 0, 1)

    def _regress(self, columns: Tensor, z: Tensor, frozen: bool) -> tuple[Tensor, Tensor, Tensor]:
        """Each column's location given z, as a slope times a shape, and its log scale."""
        outputs = self.regression(z, frozen)
        shape, log_scale = (outputs - outputs.detach().mean(dim=0)).chunk(2, dim=1)
        log_scale = _LARGEST_LOG_SCALE * (log_scale / _LARGEST_LOG_SCALE).tanh()
        # The batch sets the size of the fit, so that it never lags an encoder.
        fixed = shape.detach()
        slope = (columns * fixed).mean(dim=0) / (fixed.square().mean(dim=0) + _EPSILON)
        return slope, shape, log_scale.masked_fill(self.ties > _MOST_TIES, 0)


def nearest_donors(points: Tensor, labels: Tensor | None, k: int) -> tuple[Tensor, Tensor]:
    """(k, row) indices, and how many different donors each row has.

    This is the isolated k-NN of Molavipour et al., with each row isolated in turn. With `labels`,
    donors are classmates; a row with fewer than k of them repeats them in order.
    """
    lengths, found = points.square().sum(dim=1), []
    for block in row_blocks(len(points)):
        # A row's own squared length would add the same to all of its distances.
        squares = torch.addmm(lengths, points[block], points.T, alpha=-2)
        squares.add_(torch.rand_like(squares), alpha=_JITTER)
        squares.diagonal(block.start).fill_(torch.inf)
        if labels is not None:
            squares.masked_fill_(~same_class(labels, block), torch.inf)
        found.append(squares.topk(k, largest=False))
    counts = (torch.cat([block.values for block in found]) != torch.inf).sum(dim=1)
    ranks = torch.arange(k, device=points.device)[:, None] % counts.clamp(min=1)
    return torch.cat([block.indices for block in found]).T.gather(0, ranks), counts
