"""One forward pass in which a function sees, and may replace, the output of chosen layers."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.nn.utils.rnn import PackedSequence, pad_packed_sequence

from infoflow.nn._examples import Examples
from infoflow.nn._modules import first_entry, layer_output, with_layer_output
from infoflow.nn._noise import noise_hook_key, noise_of
from infoflow.nn._padding import repacked, steps_within

Call = tuple[str, int]  # a module's name, and how often it has run before in this pass
Visitor = Callable[[Call, torch.Tensor], torch.Tensor]


class Enough(BaseException):
    """A visitor raises this to end the pass. A model's `except Exception` does not catch it."""


@dataclass
class TappedModel:
    """A noisy layer shows its output before the noise, and adding that is up to the visitor."""

    model: torch.nn.Module
    examples: Examples
    device: torch.device
    dtype: torch.dtype
    layers: Mapping[str, torch.nn.Module]
    sigmas: dict[str, float] = field(default_factory=dict)  # 0 for a layer without noise
    longest: dict[Call, int] = field(default_factory=dict)  # packed sequences are padded to these
    packed_steps: dict[Call, torch.Tensor] = field(default_factory=dict)  # in their latest pass
    # Outputs with windows or tokens folded into the batch: its axis, and whether rows lie inside.
    folds: dict[Call, tuple[int, bool]] = field(default_factory=dict)
    with_labels: bool = False
    as_floats: bool = False
    n_rows_run: int = 0

    def use(self, examples: Examples) -> None:
        """Takes them up in the form that the model was found to need."""
        examples = examples.with_labels() if self.with_labels else examples
        self.examples = examples.as_floats() if self.as_floats else examples

    @contextmanager
    def installed(self) -> Iterator[None]:
        with ExitStack() as stack:
            for name, module in self.layers.items():
                noise, key = noise_of(module), noise_hook_key(module)
                self.sigmas[name] = 0.0 if noise is None else noise.sigma
                if key is not None:  # in the noise's own place among the user's hooks
                    hooks = module._forward_hooks
                    stack.callback(hooks.__setitem__, key, hooks[key])
                    hooks[key] = partial(self._hook, name)
                elif noise is None:
                    stack.enter_context(module.register_forward_hook(partial(self._hook, name)))
                else:
                    vars(noise)["forward"] = partial(self._tap, name)
                    stack.callback(vars(noise).pop, "forward")
            yield

    def run(self, rows: np.ndarray, visitor: Visitor) -> None:
        self._visitor, self._n_rows = visitor, len(rows)
        self.n_rows_run += len(rows)
        self._calls: Counter[str] = Counter()
        with suppress(Enough):
            self.examples.feed(self.model, rows, self.device, self.dtype)

    def _tap(self, name: str, output: Any) -> torch.Tensor:
        call = name, self._calls[name]
        self._calls[name] += 1
        packed = first_entry(output)
        if call in self.folds:
            axis, is_inside = self.folds[call]
            sizes = (-1, self._n_rows) if is_inside else (self._n_rows, -1)
            unfolded = layer_output(output, name).unflatten(axis, sizes)
            return self._visitor(call, unfolded).flatten(axis, axis + 1)
        if not isinstance(packed, PackedSequence):
            return self._visitor(call, layer_output(output, name))
        self.longest[call] = max(self.longest.get(call, 0), len(packed.batch_sizes))
        padded, lengths = pad_packed_sequence(packed, True, total_length=self.longest[call])
        self.packed_steps[call] = steps_within(lengths, self.longest[call])
        return repacked(self._visitor(call, layer_output(padded, name)), packed, lengths)

    def _hook(self, name: str, module: torch.nn.Module, arguments: Any, output: Any) -> Any:
        return with_layer_output(output, self._tap(name, output))
