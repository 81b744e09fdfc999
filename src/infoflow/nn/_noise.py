"""Gaussian noise on a layer's output, which makes I(X;T) finite and a function of the weights."""

from typing import Any, cast

import torch

from infoflow._errors import require_positive
from infoflow.nn._modules import layer_output, with_layer_output


class GaussianNoise(torch.nn.Module):
    """Adds N(0, sigma²) to every element, in training and in evaluation alike.

    It has no parameters or buffers, and draws from torch's global generator as dropout does.

    >>> round(GaussianNoise(0.5).eval()(torch.zeros(100_000)).std().item(), 1)
    0.5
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


def noise_of(module: torch.nn.Module) -> GaussianNoise | None:
    """What adds noise to this module's own output."""
    if isinstance(module, GaussianNoise):
        return module
    key = noise_hook_key(module)
    return None if key is None else cast(_NoiseHook, module._forward_hooks[key]).noise


def noise_hook_key(module: torch.nn.Module) -> int | None:
    hooks = module._forward_hooks.items()
    return next((key for key, hook in hooks if isinstance(hook, _NoiseHook)), None)
