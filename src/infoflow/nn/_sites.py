"""Which tapped layers run, in what order, and where the batch lies in their outputs."""

from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn.utils.rnn import PackedSequence

from infoflow._errors import InputError
from infoflow.nn._examples import Examples
from infoflow.nn._modules import first_entry
from infoflow.nn._padding import lengths_of
from infoflow.nn._taps import Call, TappedModel

_SMALL, _LARGE = 2, 3  # batch sizes
_ROWS_PER_SEARCH = 256
_MODEL_ERRORS = (RuntimeError, TypeError, ValueError, IndexError, AssertionError)
_MULTIPLIES_PER_OPERATION = 40


class _Traced(NamedTuple):
    shape: torch.Size
    cost: float
    features: tuple[int, int]  # the axis and the size that the latest weights gave their output


@dataclass(frozen=True)
class Site:
    """One call of one layer. `sigma` is 0 without noise; `cost` is the work per row to get here."""

    call: Call
    name: str
    sigma: float
    shape: torch.Size  # on a trial batch
    batch_axis: int
    feature_axis: int | None  # any other axes are positions
    cost: float
    step_axes: tuple[int, ...] = ()  # those that run along a padded sequence

    @property
    def width(self) -> int:
        return self.shape.numel() // _LARGE

    @property
    def position_axes(self) -> list[int]:
        others = self.batch_axis, self.feature_axis
        return [axis for axis in range(len(self.shape)) if axis not in others]

    def to_rows(self, output: torch.Tensor, n_rows: int) -> torch.Tensor:
        if output.numel() != n_rows * self.width:
            raise InputError(_no_row_each(self.name))
        return output.movedim(self.batch_axis, 0).reshape(n_rows, self.width)

    def is_real(self, output: torch.Tensor, mask: torch.Tensor | None) -> torch.Tensor:
        """False at padding, in a shape that broadcasts. `mask` is rows by steps."""
        found = output.new_ones([1] * output.ndim, dtype=torch.bool)
        if mask is None:
            return found
        for axis in self.step_axes:
            own = mask[:, : output.shape[axis]].to(output.device)
            own = own.reshape(*own.shape, *[1] * (output.ndim - 2))
            found = found & own.movedim((0, 1), (self.batch_axis, axis))
        return found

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
    for call, traced in large.items():
        module, turn = call
        name = module if n_calls[module] == 1 else f"{module}#{turn + 1}"
        batch = _batch_axis(small.get(call, traced).shape, traced.shape, name)
        steps = tuple(axis for axis in step_axes.get(call, ()) if axis != batch)
        feature = _feature_axis(traced, {batch, *steps})
        sigma, cost = tapped.sigmas[module], traced.cost / _LARGE
        sites.append(Site(call, name, sigma, traced.shape, batch, feature, cost, steps))
    return sites


def _try_out(tapped: TappedModel) -> dict[Call, _Traced]:
    """Whole numbers may be tokens or amounts; only the model can say."""
    errors, tensors = [], tapped.examples.tensors
    for as_floats in (False, True):
        tapped.examples = tapped.examples.as_floats() if as_floats else tapped.examples
        try:
            return _trace(tapped, _SMALL)
        except InputError:
            raise
        except _MODEL_ERRORS as error:
            errors.append(error)
    shapes = ", ".join(
        f"{tuple(tensor.shape)}" + f" for {name!r}" * (len(tensors) > 1)
        for name, tensor in tensors.items()
    )
    raise InputError(f"the model fails on inputs of shape {shapes}: {errors[0]}") from errors[0]


def _find_longest_sequences(tapped: TappedModel) -> None:
    rows = tapped.examples.longest_first(np.arange(len(tapped.examples)))
    for batch in np.array_split(rows, 1 + len(rows) // _ROWS_PER_SEARCH):
        tapped.run(batch, lambda call, output: output)


def _step_axes(tapped: TappedModel, traced: dict[Call, _Traced]) -> dict[Call, tuple[int, ...]]:
    """The axes that shrink with the inputs. Size alone cannot tell steps from as many units."""
    whole, found = tapped.examples, dict.fromkeys(tapped.longest, (1,))
    if whole.mask is None:
        return dict(found)
    n_steps, longest = whole.mask.shape[1], int(whole.mask[_trial_row(whole)].sum())
    fewer = (n_steps if lengths_of(whole.tensors) is None else longest) - 1
    tapped.examples = whole.cut(fewer)
    try:
        shorter = _trace(tapped, _LARGE)
    except _MODEL_ERRORS:  # the model takes one length only
        shorter = {}
    finally:
        tapped.examples = whole

    def axes(call: Call) -> tuple[int, ...]:
        shape = traced[call].shape
        if call not in shorter:
            return tuple(axis for axis, size in enumerate(shape[:-1]) if size == n_steps)
        pairs = enumerate(zip(shape, shorter[call].shape, strict=False))
        return tuple(axis for axis, (a, b) in pairs if a in (n_steps, longest) and b == fewer != a)

    return {call: found.get(call) or axes(call) for call in traced}


def _feature_axis(traced: _Traced, taken: set[int]) -> int | None:
    """The axis as long as the latest weights' output, preferring the place where they put it."""
    place, size = traced.features
    free = [axis for axis in range(len(traced.shape)) if axis not in taken]
    # Before any weights, a sequence has its features last and an image its channels first.
    if place == -1 or (not size and len(free) < 3):
        free.reverse()
    return next((axis for axis in free if traced.shape[axis] == size), free[0] if free else None)


def _trial_row(examples: Examples) -> int:
    return int(examples.longest_first(np.arange(len(examples)))[0])


def _trace(tapped: TappedModel, n_rows: int) -> dict[Call, _Traced]:
    found = {}
    costs, features = [0.0], [(0, 0)]

    def count(module: torch.nn.Module, arguments: Any, output: Any) -> None:
        output = first_entry(output)
        output = output.data if isinstance(output, PackedSequence) else output
        if isinstance(output, torch.Tensor) and output.ndim:
            weights = [weight for weight in module.parameters(recurse=False) if weight.ndim > 1]
            fan_in = sum(weight[0].numel() for weight in weights)
            costs.append(output.numel() * (1 + fan_in / _MULTIPLIES_PER_OPERATION))
            if weights:
                axis = 1 if hasattr(module, "out_channels") and output.ndim > 1 else -1
                features.append((axis, output.shape[axis]))

    def record(call: Call, output: torch.Tensor) -> torch.Tensor:
        costs.append(8 * output.numel())
        found[call] = _Traced(output.shape, sum(costs), features[-1])
        return output

    with ExitStack() as stack:
        for module in tapped.model.modules():
            if not isinstance(module, torch.jit.ScriptModule):
                stack.enter_context(module.register_forward_hook(count, prepend=True))
        tapped.run(np.full(n_rows, _trial_row(tapped.examples)), record)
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
