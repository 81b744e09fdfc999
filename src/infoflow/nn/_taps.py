"""One forward pass in which a function sees, and may replace, the output of chosen layers."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch

from infoflow.nn._examples import Examples
from infoflow.nn._modules import layer_output, with_layer_output
from infoflow.nn._noise import noise_of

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

    @contextmanager
    def installed(self) -> Iterator[None]:
        with ExitStack() as stack:
            for name, module in self.layers.items():
                noise = noise_of(module)
                if noise is None:
                    stack.enter_context(module.register_forward_hook(partial(self._hook, name)))
                else:
                    vars(noise)["forward"] = partial(self._tap, name)
                    stack.callback(vars(noise).pop, "forward")
            yield

    def run(self, rows: np.ndarray, visitor: Visitor) -> None:
        self._visitor = visitor
        self._calls: Counter[str] = Counter()
        with suppress(Enough):
            self.examples.feed(self.model, rows, self.device, self.dtype)

    def _tap(self, name: str, signal: torch.Tensor) -> torch.Tensor:
        self._calls[name] += 1
        return self._visitor((name, self._calls[name] - 1), layer_output(signal, name))

    def _hook(self, name: str, module: torch.nn.Module, arguments: Any, output: Any) -> Any:
        return with_layer_output(output, self._tap(name, output))
