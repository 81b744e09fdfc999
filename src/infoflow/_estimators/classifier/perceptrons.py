"""Several networks of one shape, evaluated together as batched products."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import silu


@dataclass(frozen=True)
class Networks:
    """Gated perceptrons whose output starts at zero, so that each begins as "no correction".

    Activations are (member, unit, row), and each weight is (member, output, input + bias). The
    last layer also reads the inputs, which gives a linear path.
    """

    weights: list[Tensor]
    masks: list[Tensor] | None = None

    @classmethod
    def create(
        cls,
        n_members: int,
        sizes: Sequence[int],
        rng: np.random.Generator,
        device: str,
        masks: Sequence[np.ndarray] | None = None,
    ) -> Self:
        """`sizes` runs from the inputs to the outputs; a mask says which links may exist."""
        n_inputs, *hidden, n_outputs = sizes
        arrays = []
        for fan_in, width in zip([n_inputs, *hidden], hidden, strict=False):
            # A unit is silu(a)·b. Starting b near 1 makes it an ordinary unit that can multiply.
            weight = rng.normal(size=(n_members, 2 * width, fan_in + 1))
            weight[..., :-1] /= np.sqrt(max(fan_in, 1))
            weight[:, width:] *= 0.3
            weight[:, width:, -1] += 1
            arrays.append(weight)
        arrays.append(np.zeros((n_members, n_outputs, hidden[-1] + n_inputs + 1)))
        return cls(
            [as_tensor(array, device) for array in arrays],
            None if masks is None else [as_tensor(mask, device) for mask in masks],
        )

    def __call__(self, inputs: Tensor) -> Tensor:
        weights = self.weights
        if self.masks is not None:
            weights = [weight * mask for weight, mask in zip(weights, self.masks, strict=True)]
        ones = inputs.new_ones(inputs.shape[0], 1, inputs.shape[2])
        units = inputs
        for weight in weights[:-1]:
            gate, value = torch.bmm(weight, torch.cat([units, ones], dim=1)).chunk(2, dim=1)
            units = silu(gate) * value
        return torch.bmm(weights[-1], torch.cat([units, inputs, ones], dim=1))

    def copy(self) -> Self:
        return replace(self, weights=[weight.detach().clone() for weight in self.weights])

    def member(self, index: int) -> Self:
        return replace(self, weights=[weight[index : index + 1] for weight in self.weights])


def as_tensor(array: np.ndarray, device: str) -> Tensor:
    return torch.from_numpy(np.array(array, dtype=np.float32, order="C")).to(device)
