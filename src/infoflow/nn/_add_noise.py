"""Putting noise on the layers of an existing model, and taking it off."""

import sys
from collections.abc import Iterable, Mapping
from typing import Any, Self

import torch
from torch.utils.hooks import RemovableHandle

from infoflow._errors import InputError, require_positive
from infoflow.nn._activations import layer_scales
from infoflow.nn._modules import find_layers
from infoflow.nn._noise import _NoiseHook, noise_of


class NoiseHandle:
    """Takes the noise off again, by `remove()` or at the end of a `with` block.

    Attributes:
        sigmas: The standard deviation on each layer.
    """

    def __init__(self, hooks: list[RemovableHandle], sigmas: dict[str, float]) -> None:
        self._hooks, self.sigmas = hooks, sigmas

    def remove(self) -> None:
        for hook in self._hooks:
            hook.remove()
        _discard_compiled_code()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()


def add_noise(
    model: torch.nn.Module,
    layers: str | Iterable[str],
    *,
    sigma: float | Iterable[float] | Mapping[str, float],
    relative_to: Any = None,
) -> NoiseHandle:
    """Add Gaussian noise to the outputs of some layers, leaving the `state_dict` as it is.

    Args:
        model: Any module. Compiled code is discarded, and compiled again when it next runs.
        layers: Names from `model.named_modules()`, or patterns such as "blocks.*". Of a layer that
            returns a tuple or a mapping, as LSTM and attention do, the first entry gets the noise.
        sigma: The standard deviation: one number, one per name, or a mapping from the names.
        relative_to: Inputs, in any form that `information_flow` takes. `sigma` is then a share of
            each layer's standard deviation over them. That is measured now, and then stays fixed.

    Returns:
        A handle with `remove()` and `sigmas`, which also works in a `with` block.

    >>> model = torch.nn.Sequential(torch.nn.Identity())
    >>> inputs = torch.tensor([[-20.0], [20.0]])
    >>> add_noise(model, "0", sigma=0.1, relative_to=inputs).sigmas
    {'0': 2.0}
    """
    names = [layers] if isinstance(layers, str) else list(layers)
    found = find_layers(model, names)
    sigmas: dict[str, float] = {}
    for name, size in zip(names, _one_each(sigma, names), strict=True):
        require_positive("sigma", size)
        matches = find_layers(model, name)
        if sigmas.keys() & matches.keys():
            raise InputError(f"layers names the same module twice: {names}")
        sigmas |= dict.fromkeys(matches, float(size))
    for name, module in found.items():
        if noise_of(module) is not None:
            raise InputError(f"layer {name!r} has noise already; remove that first")
    if relative_to is not None:
        scales = layer_scales(model, relative_to, list(found))
        sigmas = {name: size * scales[name] for name, size in sigmas.items()}
    _discard_compiled_code()
    hooks = [found[name].register_forward_hook(_NoiseHook(name, sigmas[name])) for name in found]
    return NoiseHandle(hooks, sigmas)


def _discard_compiled_code() -> None:
    """Compiled code ignores a new hook, and a module does not know whether it was compiled."""
    if "torch._dynamo" in sys.modules:  # otherwise nothing is compiled, and it is slow to load
        torch.compiler.reset()


def _one_each(sigma: Any, names: list[str]) -> list[Any]:
    if isinstance(sigma, Mapping):
        if set(sigma) != set(names):
            raise InputError(f"sigma is given for {list(sigma)}, but the layers are {names}")
        return [sigma[name] for name in names]
    sigma = sigma.tolist() if hasattr(sigma, "tolist") else sigma
    if isinstance(sigma, str) or not isinstance(sigma, Iterable):
        return [sigma] * len(names)
    sigmas = list(sigma)
    if len(sigmas) != len(names):
        raise InputError(f"sigma has {len(sigmas)} values, but there are {len(names)} layers")
    return sigmas
