"""The small network that a bound uses as its classifier, and as its regression on Z."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn
from torch.nn.functional import linear


class Perceptron(nn.Module):
    """ReLU layers, beside a direct path from the first layer to the output.

    That path is linear, or with `quadratic` a quadratic form. So Gaussian data, whose mean is
    linear and whose log density ratio is quadratic, is fitted exactly.
    """

    def __init__(self, sizes: Sequence[int], quadratic: bool) -> None:
        super().__init__()
        self.quadratic = quadratic
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(sizes))
        self.direct = nn.Linear(sizes[1], sizes[-1], bias=False)

    def forward(self, rows: Tensor, frozen: bool = False) -> Tensor:
        """With `frozen`, the gradient passes through to the rows and leaves the weights alone."""
        first, *rest = (
            (it.weight.detach(), it.bias.detach()) if frozen else (it.weight, it.bias)
            for it in self.layers
        )
        direct = self.direct.weight.detach() if frozen else self.direct.weight
        hidden = projected = linear(rows.to(direct.dtype), *first)
        for layer in rest:
            hidden = linear(hidden.relu(), *layer)
        features = projected * projected if self.quadratic else projected
        return (hidden + linear(features, direct)).to(rows.dtype)
