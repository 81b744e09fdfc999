"""Finding a model's layers by name, and the tensor in a layer's output."""

import copy
import difflib
from collections.abc import Iterable, Mapping, MutableMapping
from fnmatch import fnmatchcase
from typing import Any

import torch
from torch.nn.utils.rnn import PackedSequence

from infoflow._errors import InputError

_COMPILED = "_orig_mod"  # the level that torch.compile adds to every name
_MOST_LISTED = 60


def named_layers(model: torch.nn.Module) -> dict[str, torch.nn.Module]:
    """Each module once, under the name that it has in the uncompiled model."""
    _require_module(model)
    return {_plain(name): module for name, module in model.named_modules()}


def find_layers(model: torch.nn.Module, names: str | Iterable[str]) -> dict[str, torch.nn.Module]:
    """By names or patterns. A module that has several names is returned under its first."""
    first_names = {id(module): name for name, module in named_layers(model).items()}
    known = {_plain(name): module for name, module in model.named_modules(remove_duplicate=False)}
    found: dict[str, torch.nn.Module] = {}
    for name in [names] if isinstance(names, str) else names:
        matches = _matches(_plain(name), known) if isinstance(name, str) else []
        if not matches:
            raise InputError(_unknown(name, list(filter(None, known))))
        found |= {first_names[id(known[match])]: known[match] for match in matches}
    if not found:
        raise InputError("layers is empty")
    return found


def outermost(names: Iterable[str]) -> list[str]:
    """Of names in the order of `named_modules`, those that are not inside another."""
    kept: list[str] = []
    for name in names:
        if not (kept and name.startswith(f"{kept[-1]}.")):
            kept.append(name)
    return kept


def _matches(pattern: str, known: Mapping[str, torch.nn.Module]) -> list[str]:
    if pattern in known:
        return [pattern]
    lists = torch.nn.ModuleList | torch.nn.ModuleDict  # which never run themselves
    runnable = (name for name, module in known.items() if name and not isinstance(module, lists))
    return outermost(name for name in runnable if fnmatchcase(name, pattern))


def first_entry(output: Any) -> Any:
    """The output itself, or the first entry of a tuple, list or mapping that is not a loss."""
    while isinstance(output, tuple | list | Mapping) and output:
        if isinstance(output, PackedSequence):
            break
        output = output[_first_key(output)]
    return output


def _first_key(output: tuple | list | Mapping) -> Any:
    keys = list(output) if isinstance(output, Mapping) else range(len(output))
    return next((key for key in keys if getattr(output[key], "ndim", 1)), keys[0])


def layer_output(output: Any, name: str) -> torch.Tensor:
    output = first_entry(output)
    if isinstance(output, PackedSequence):
        output = output.data
    if not isinstance(output, torch.Tensor) or not output.is_floating_point():
        kind = output.dtype if isinstance(output, torch.Tensor) else type(output).__name__
        raise InputError(f"layer {name!r} returns {kind}, not a floating-point tensor")
    if output.is_meta:
        raise InputError(f"layer {name!r} has its output on the meta device; load its weights")
    return output


def with_layer_output(output: Any, tensor: torch.Tensor) -> Any:
    if isinstance(output, Mapping):
        key = _first_key(output)
        # A copy keeps the class, whose entries the model may read as attributes.
        changed = copy.copy(output) if isinstance(output, MutableMapping) else dict(output)
        changed[key] = with_layer_output(output[key], tensor)
        return changed
    if not isinstance(output, tuple | list):
        return tensor
    parts, place = list(output), _first_key(output)
    parts[place] = with_layer_output(output[place], tensor)
    return type(output)(*parts) if hasattr(output, "_fields") else type(output)(parts)


def _require_module(model: object) -> None:
    if not isinstance(model, torch.nn.Module):
        raise InputError(f"model must be a torch.nn.Module, not {type(model).__name__}")


def _plain(name: str) -> str:
    return ".".join(part for part in name.split(".") if part != _COMPILED)


def _unknown(name: object, known: list[str]) -> str:
    nearest = difflib.get_close_matches(str(name), known, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    more = f" and {len(known) - _MOST_LISTED} more" if len(known) > _MOST_LISTED else ""
    listed = ", ".join(map(repr, known[:_MOST_LISTED])) or "'' (the model itself)"
    return f"there is no layer {name!r}.{hint} The layers are {listed}{more}."
