"""Trial passes of one row, which show the shape of each layer's output and what came before it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn.utils.rnn import PackedSequence

from infoflow.nn._examples import Examples
from infoflow.nn._modules import first_entry, with_layer_output
from infoflow.nn._taps import Call, TappedModel

SMALL, LARGE = 2, 3  # batch sizes
MODEL_ERRORS = (RuntimeError, TypeError, ValueError, LookupError, AssertionError, AttributeError)
_MULTIPLIES_PER_OPERATION = 40
_CHANNELS_FIRST = nn.modules.batchnorm._NormBase | nn.GroupNorm


class Landmark(NamedTuple):
    """A call of a module that is known to have its features on one axis."""

    axis: int
    shape: torch.Size
    input_shape: torch.Size | None  # where the input has its features there too


class Traced(NamedTuple):
    output: torch.Tensor
    cost: float
    n_landmarks: int  # how many came before

    @property
    def shape(self) -> torch.Size:
        return self.output.shape


class Trace(NamedTuple):
    calls: dict[Call, Traced]
    landmarks: list[Landmark]


def trial_row(examples: Examples) -> int:
    return int(examples.longest_first(np.arange(len(examples)))[0])


@contextmanager
def fed(tapped: TappedModel, examples: Examples) -> Iterator[None]:
    whole, longest = tapped.examples, dict(tapped.longest)
    tapped.examples = examples
    tapped.longest.clear()
    try:
        yield
    finally:
        tapped.examples, tapped.longest = whole, longest


def trace(
    tapped: TappedModel, n_rows: int, *, shaken: int | None = None, may_fail: bool = False
) -> Trace:
    """One row, `n_rows` times. The landmark numbered `shaken` gets noise in one of its features.

    With `may_fail`, a model that refuses the row gives the calls that came before.
    """
    found, costs = Trace({}, []), [0.0]

    def count(module: nn.Module, arguments: Any, whole: Any) -> Any:
        output = first_entry(whole)
        is_packed = isinstance(output, PackedSequence)
        output = output.data if is_packed else output
        if not isinstance(output, torch.Tensor) or not output.ndim:
            return None
        weights = [weight for weight in module.parameters(recurse=False) if weight.ndim > 1]
        fan_in = sum(weight[0].numel() for weight in weights)
        costs.append(output.numel() * (1 + fan_in / _MULTIPLIES_PER_OPERATION))
        axis = _feature_axis(module, output.ndim, bool(weights))
        if axis is None or is_packed or not output.is_floating_point():
            return None
        is_alike = bool(arguments) and getattr(arguments[0], "ndim", 0) == output.ndim
        found.landmarks.append(
            Landmark(axis, output.shape, arguments[0].shape if is_alike else None)
        )
        if len(found.landmarks) - 1 != shaken:
            return None
        output = output.clone()
        feature = output.select(axis, 0)
        feature.add_(torch.randn_like(feature).sign() * (output.float().std() + 1e-3))
        return with_layer_output(whole, output)

    def record(call: Call, output: torch.Tensor) -> torch.Tensor:
        costs.append(8 * output.numel())
        found.calls[call] = Traced(output.clone(), sum(costs), len(found.landmarks))
        return output

    with ExitStack() as stack:
        for module in tapped.model.modules():
            if not isinstance(module, torch.jit.ScriptModule):
                stack.enter_context(module.register_forward_hook(count, prepend=True))
        try:
            tapped.run(np.full(n_rows, trial_row(tapped.examples)), record)
        except MODEL_ERRORS:
            if not may_fail:
                raise
    return found


def _feature_axis(module: nn.Module, ndim: int, has_weights: bool) -> int | None:
    if ndim < 2:
        return None
    if isinstance(module, nn.modules.conv._ConvNd | _CHANNELS_FIRST):
        return 1
    # timm and transformers subclass LayerNorm for maps with their channels first.
    if type(module).forward is nn.LayerNorm.forward:
        return ndim - 1 if len(module.normalized_shape) == 1 else None  # type: ignore[arg-type]
    # A block's own weights are positions or biases, and say nothing of its output.
    is_leaf = not any(True for _ in module.children())
    if isinstance(module, nn.Linear | nn.MultiheadAttention):
        return ndim - 1
    if has_weights and is_leaf and ndim < 4:
        return 1 if hasattr(module, "out_channels") else ndim - 1
    return None
