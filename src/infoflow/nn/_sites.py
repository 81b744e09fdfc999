"""Which tapped layers run, in what order, and where the batch lies in their outputs."""

from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.nn.utils.rnn import PackedSequence

from infoflow._errors import InputError
from infoflow.nn._modules import first_entry
from infoflow.nn._taps import Call, TappedModel

_SMALL, _LARGE = 2, 3  # batch sizes
_ROWS_PER_SEARCH = 256
_MODEL_ERRORS = (RuntimeError, TypeError, ValueError, IndexError, AssertionError)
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
    step_axes: tuple[int, ...] = ()  # those that run along a padded sequence

    def to_rows(self, output: torch.Tensor, n_rows: int) -> torch.Tensor:
        if output.numel() != n_rows * self.width:
            raise InputError(_no_row_each(self.name))
        return output.movedim(self.batch_axis, 0).reshape(n_rows, self.width)

    def without_padding(self, output: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        """Zero where `mask`, of rows by steps, is false."""
        for axis in self.step_axes:
            is_padding = ~mask.to(output.device).reshape(*mask.shape, *[1] * (output.ndim - 2))
            output = output.masked_fill(is_padding.movedim((0, 1), (self.batch_axis, axis)), 0)
        return output

    def from_rows(self, rows: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
        shape = like.movedim(self.batch_axis, 0).shape
        return rows.to(like).reshape(shape).movedim(0, self.batch_axis)


def find_sites(tapped: TappedModel) -> list[Site]:
    """The batch axis is the one that grows with the batch, so sequences may come time first."""
    small = _try_out(tapped)
    if tapped.longest:
        _find_longest_sequences(tapped)
        small = _trace(tapped, _SMALL)
    large = _trace(tapped, _LARGE)
    step_axes = _step_axes(tapped, large)
    n_calls = Counter(name for name, _ in large)
    sites = []
    for call, (shape, cost) in large.items():
        module, turn = call
        name = module if n_calls[module] == 1 else f"{module}#{turn + 1}"
        axis = _batch_axis(small[call][0] if call in small else shape, shape, name)
        sigma, width = tapped.sigmas[module], shape.numel() // _LARGE
        sites.append(Site(call, name, sigma, width, axis, cost / _LARGE, step_axes.get(call, ())))
    return sites


def _try_out(tapped: TappedModel) -> dict[Call, tuple[torch.Size, float]]:
    """Whole numbers may be tokens or amounts; only the model can say."""
    errors = []
    for as_floats in (False, True):
        tapped.examples = tapped.examples.as_floats() if as_floats else tapped.examples
        try:
            return _trace(tapped, _SMALL)
        except InputError:
            raise
        except _MODEL_ERRORS as error:
            errors.append(error)
    shapes = ", ".join(str(tuple(tensor.shape)) for tensor in tapped.examples.tensors.values())
    raise InputError(f"the model fails on inputs of shape {shapes}: {errors[0]}") from errors[0]


def _find_longest_sequences(tapped: TappedModel) -> None:
    rows = np.arange(len(tapped.examples))
    for batch in np.array_split(rows, 1 + len(rows) // _ROWS_PER_SEARCH):
        tapped.run(batch, lambda call, output: output)


def _step_axes(
    tapped: TappedModel, traced: dict[Call, tuple[torch.Size, float]]
) -> dict[Call, tuple[int, ...]]:
    """The axes that shrink with the inputs. Size alone cannot tell steps from as many units."""
    whole = tapped.examples
    if whole.mask is None:
        return {}
    n_steps = whole.mask.shape[1]
    tapped.examples = whole.one_step_shorter()
    try:
        shorter = _trace(tapped, _LARGE)
    except _MODEL_ERRORS:  # the model takes one length only, so its padding is part of the input
        return {}
    finally:
        tapped.examples = whole
    return {
        call: tuple(
            axis
            for axis, sizes in enumerate(zip(traced[call][0], shorter[call][0], strict=False))
            if sizes == (n_steps, n_steps - 1)
        )
        for call in traced.keys() & shorter.keys()
    }


def _trace(tapped: TappedModel, n_rows: int) -> dict[Call, tuple[torch.Size, float]]:
    found = {}
    costs = [0.0]

    def count(module: torch.nn.Module, arguments: Any, output: Any) -> None:
        output = first_entry(output)
        output = output.data if isinstance(output, PackedSequence) else output
        if isinstance(output, torch.Tensor) and output.ndim:
            weights = (weight for weight in module.parameters(recurse=False) if weight.ndim > 1)
            fan_in = sum(weight[0].numel() for weight in weights)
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
    return (
        f"layer {name!r} does not give an output of the same size for every row of the inputs. If "
        "it follows pad_packed_sequence, give that a total_length."
    )
