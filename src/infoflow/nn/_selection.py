"""Which layers are measured."""

from collections import Counter
from collections.abc import Iterable

import torch

from infoflow._errors import InputError
from infoflow.nn._modules import find_layers, named_layers, outermost
from infoflow.nn._noise import noise_of
from infoflow.nn._sites import Site

_WAYS_OUT = (
    "Add noise with infoflow.nn.add_noise(model, layers, sigma=...), or pass bin_width= for the "
    "binned entropy alone, which measures clustering and not information."
)


def choose_layers(
    model: torch.nn.Module, layers: str | Iterable[str] | None, allow_noiseless: bool
) -> tuple[list[str], dict[str, torch.nn.Module]]:
    """The names to measure, and the modules to tap: those, and every source of noise."""
    modules = named_layers(model)
    noisy = {name: module for name, module in modules.items() if noise_of(module) is not None}
    wanted = (noisy or _activations(modules)) if layers is None else find_layers(model, layers)
    if not noisy and not allow_noiseless:
        raise InputError(
            "the model has no noise, so I(X;T) is constant or infinite in every layer, whatever "
            f"the weights. {_WAYS_OUT}"
        )
    for name in wanted:
        if name not in noisy and not allow_noiseless:
            raise InputError(
                f"layer {name!r} has no noise of its own, so I(X;T) there is constant or infinite, "
                f"or cannot be bounded. The noisy layers are {', '.join(map(repr, noisy))}. "
                + _WAYS_OUT
            )
    return list(wanted), noisy | wanted


def layers_to_read(
    model: torch.nn.Module, layers: str | Iterable[str] | None
) -> dict[str, torch.nn.Module]:
    """By default the noisy layers, or else the repeated blocks, or else the activations."""
    if layers is not None:
        return find_layers(model, layers)
    modules = named_layers(model)
    noisy = {name: module for name, module in modules.items() if noise_of(module) is not None}
    return noisy or _blocks(modules) or _activations(modules)


def choose_sites(sites: list[Site], wanted: list[str], named: bool) -> list[Site]:
    """`named` says that the user listed the layers. Unlisted, an idle activation is no mistake."""
    chosen = [site for site in sites if site.call[0] in wanted]
    idle = [name for name in wanted if all(site.call[0] != name for site in chosen)]
    if idle and (named or not chosen or any(site.sigma for site in chosen)):
        raise InputError(
            f"layer {idle[0]!r} never runs when the model is called in eval mode. "
            "Pass layers= with the ones that do."
        )
    return chosen


def _blocks(modules: dict[str, torch.nn.Module]) -> dict[str, torch.nn.Module]:
    """The outermost members of lists that have layers inside them, and others of their class."""
    lists = torch.nn.Sequential | torch.nn.ModuleList
    members = {
        name: module
        for name, module in modules.items()
        if name and isinstance(modules.get(name.rpartition(".")[0]), lists)
        if any(True for _ in module.children()) and not isinstance(module, torch.nn.ModuleList)
    }
    counts = Counter(map(type, members.values()))
    repeated = outermost(name for name, module in members.items() if counts[type(module)] > 1)
    return {name: members[name] for name in repeated} if len(repeated) > 1 else {}


def _activations(modules: dict[str, torch.nn.Module]) -> dict[str, torch.nn.Module]:
    """Torch's activation modules, or failing those, every module with none inside it."""
    leaves = {
        name: module for name, module in modules.items() if not any(True for _ in module.children())
    }
    home = torch.nn.ReLU.__module__
    return {
        name: module for name, module in leaves.items() if type(module).__module__ == home
    } or leaves
