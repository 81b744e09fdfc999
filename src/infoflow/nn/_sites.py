"""Which tapped layers run, in what order, and where the batch lies in their outputs."""

from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from infoflow._errors import InputError
from infoflow.nn._noise import noise_of
from infoflow.nn._taps import Call, TappedModel

_SMALL, _LARGE = 2, 3  # batch sizes
_MULTIPLIES_PER_OPERATION = 40


@dataclass(frozen=True)
class Site:
    """One call of one layer. `sigma` is 0 without noise; `cost` is the work per row to get here."""

    call: Call
    name: str
    sigma: float
    width: int
    batch_axis: int
    cost: float

    def to_rows(self, output: torch.Tensor, n_rows: int) -> torch.Tensor:
        if output.numel() != n_rows * self.width:
            raise InputError(_no_row_each(self.name))
        return output.movedim(self.batch_axis, 0).reshape(n_rows, self.width)

    def from_rows(self, rows: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
        shape = like.movedim(self.batch_axis, 0).shape
        return rows.to(like).reshape(shape).movedim(0, self.batch_axis)


def find_sites(tapped: TappedModel) -> list[Site]:
    """The batch axis is the one that grows with the batch, so sequences may come time first."""
    small, large = _try_out(tapped), _trace(tapped, _LARGE)
    n_calls = Counter(name for name, _ in large)
    sites = []
    for call, (shape, cost) in large.items():
        module, turn = call
        name = module if n_calls[module] == 1 else f"{module}#{turn + 1}"
        noise = noise_of(tapped.layers[module])
        axis = _batch_axis(small[call][0] if call in small else shape, shape, name)
        sigma = 0.0 if noise is None else noise.sigma
        sites.append(Site(call, name, sigma, shape.numel() // _LARGE, axis, cost / _LARGE))
    return sites


def _try_out(tapped: TappedModel) -> dict[Call, tuple[torch.Size, float]]:
    """Whole numbers may be tokens or amounts; only the model can say."""
    errors = []
    for prepare in (lambda it: it, lambda it: it.as_floats()):
        tapped.examples = prepare(tapped.examples)
        try:
            return _trace(tapped, _SMALL)
        except InputError:
            raise
        except (RuntimeError, TypeError, ValueError, IndexError, AssertionError) as error:
            errors.append(error)
    shapes = ", ".join(str(tuple(it.shape)) for it in tapped.examples.tensors.values())
    raise InputError(f"the model fails on inputs of shape {shapes}: {errors[0]}") from errors[0]


def _trace(tapped: TappedModel, n_rows: int) -> dict[Call, tuple[torch.Size, float]]:
    found = {}
    costs = [0.0]

    def count(module: torch.nn.Module, arguments: Any, output: Any) -> None:
        while isinstance(output, tuple | list) and output:
            output = output[0]
        if isinstance(output, torch.Tensor) and output.ndim:
            weights = (it for it in module.parameters(recurse=False) if it.ndim > 1)
            fan_in = sum(it[0].numel() for it in weights)
            costs.append(output.numel() * (1 + fan_in / _MULTIPLIES_PER_OPERATION))

    def record(call: Call, output: torch.Tensor) -> torch.Tensor:
        costs.append(8 * output.numel())
        found[call] = output.shape, sum(costs)
        return output

    with ExitStack() as stack:
        for module in tapped.model.modules():
            if not isinstance(module, torch.jit.ScriptModule):
                stack.enter_context(module.register_forward_hook(count))
        tapped.run(np.arange(n_rows) % len(tapped.examples), record)
    return found


def _batch_axis(small: torch.Size, large: torch.Size, name: str) -> int:
    changed = [axis for axis, (a, b) in enumerate(zip(small, large, strict=False)) if a != b]
    if len(changed) != 1 or small.numel() * _LARGE != large.numel() * _SMALL or not large.numel():
        raise InputError(_no_row_each(name))
    return changed[0]


def _no_row_each(name: str) -> str:
    return f"layer {name!r} does not give an output of the same size for every row of the inputs"
