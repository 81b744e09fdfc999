"""Gaussian noise on a layer's output, which makes I(X;T) finite and a function of the weights."""

import sys
from collections.abc import Iterable, Mapping
from typing import Any, Self, cast

import torch
from torch.utils.hooks import RemovableHandle

from infoflow._errors import InputError, require_positive
from infoflow.nn._modules import find_layers, layer_output, with_layer_output


class GaussianNoise(torch.nn.Module):
    """Adds N(0, sigma²) to every element, in training and in evaluation alike.

    It has no parameters or buffers, and draws from torch's global generator as dropout does.
    """

    def __init__(self, sigma: float) -> None:
        require_positive("sigma", sigma)
        super().__init__()
        self.sigma = float(sigma)

    def forward(self, signal: torch.Tensor) -> torch.Tensor:
        return signal.add(torch.randn_like(signal), alpha=self.sigma)

    def extra_repr(self) -> str:
        return f"sigma={self.sigma:g}"


class _NoiseHook:
    """An object rather than a closure, so that a noisy model can be copied and pickled."""

    def __init__(self, name: str, sigma: float) -> None:
        self.name = name
        self.noise = GaussianNoise(sigma)

    def __call__(self, module: torch.nn.Module, arguments: Any, output: Any) -> Any:
        return with_layer_output(output, self.noise(layer_output(output, self.name)))


class NoiseHandle:
    """Takes the noise off again, by `remove()` or at the end of a `with` block."""

    def __init__(self, hooks: list[RemovableHandle]) -> None:
        self._hooks = hooks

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
) -> NoiseHandle:
    """Add Gaussian noise to the outputs of some layers, leaving the `state_dict` as it is.

    Args:
        model: Any module. Compiled code is discarded, and compiled again when it next runs.
        layers: Names from `model.named_modules()`. Of a layer that returns a tuple or a mapping,
            as LSTM and attention do, the first entry gets the noise.
        sigma: The standard deviation: one number, one per layer, or a mapping from their names.
    """
    names = [layers] if isinstance(layers, str) else list(layers)
    found = find_layers(model, names)
    if len(found) < len(names):
        raise InputError(f"layers names the same module twice: {names}")
    hooks = [_NoiseHook(*pair) for pair in zip(found, _one_each(sigma, names), strict=True)]
    for name, module in found.items():
        if noise_of(module) is not None:
            raise InputError(f"layer {name!r} has noise already; remove that first")
    _discard_compiled_code()
    return NoiseHandle([found[hook.name].register_forward_hook(hook) for hook in hooks])


def noise_of(module: torch.nn.Module) -> GaussianNoise | None:
    """What adds noise to this module's own output."""
    if isinstance(module, GaussianNoise):
        return module
    key = noise_hook_key(module)
    return None if key is None else cast(_NoiseHook, module._forward_hooks[key]).noise


def noise_hook_key(module: torch.nn.Module) -> int | None:
    hooks = module._forward_hooks.items()
    return next((key for key, hook in hooks if isinstance(hook, _NoiseHook)), None)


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
