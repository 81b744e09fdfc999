"""The model, weights and arrays that `infoflow flow` is given. No data file can run code."""

import importlib
import sys
from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import torch

from infoflow._errors import InputError

_WEIGHT_KEYS = ("state_dict", "model_state_dict", "model")
_INPUT_KEYS, _LABEL_KEYS = ("inputs", "x", "X"), ("labels", "y", "Y")


def build_model(spec: str, seed: int) -> torch.nn.Module:
    """Weights that no file replaces are drawn from `seed`."""
    module, _, function = spec.rpartition(":")
    if not module or not function:
        raise InputError(f"MODEL must be module:function, such as nets:make_model, not {spec!r}")
    folder = Path.cwd()
    if module.endswith(".py"):
        folder, module = Path(module).resolve().parent, Path(module).stem
    sys.path.insert(0, str(folder))
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed % 2**63)
            make: Any = reduce(getattr, function.split("."), importlib.import_module(module))
            model = make()
    except Exception as error:  # the user's code may raise anything
        raise InputError(f"{spec} failed: {type(error).__name__}: {error}") from None
    finally:
        sys.path.remove(str(folder))
    if not isinstance(model, torch.nn.Module):
        raise InputError(f"{spec} returned {type(model).__name__}, not a torch.nn.Module")
    return model


def load_weights(model: torch.nn.Module, path: Path) -> None:
    """From a state_dict, or a checkpoint that holds one."""
    stored = _read(path)
    if not isinstance(stored, Mapping):
        raise InputError(f"{path} holds {type(stored).__name__}, not a state_dict")
    inner = (stored[key] for key in _WEIGHT_KEYS if isinstance(stored.get(key), Mapping))
    try:
        model.load_state_dict(next(inner, stored))
    except (RuntimeError, AttributeError) as error:
        reason = " ".join(str(error).split())
        raise InputError(f"{path} does not fit the model: {reason}") from None


def read_examples(inputs: Path, labels: Path | None) -> tuple[Any, Any]:
    stored = _read(inputs)
    if isinstance(stored, list | tuple):
        stored = dict(zip(("inputs", "labels"), stored, strict=False))
    if labels is not None:
        return _pick(stored, _INPUT_KEYS, inputs), _pick(_read(labels), _LABEL_KEYS, labels)
    has_labels = isinstance(stored, Mapping) and any(key in stored for key in _LABEL_KEYS)
    classes = _pick(stored, _LABEL_KEYS, inputs) if has_labels else None
    return _pick(stored, _INPUT_KEYS, inputs), classes


def _pick(stored: Any, keys: tuple[str, ...], path: Path) -> Any:
    if not isinstance(stored, Mapping):
        return stored
    names = [key for key in keys if key in stored] or list(stored)
    if len(names) != 1:
        raise InputError(f"{path} holds {list(stored)}; name the array to use {keys[0]!r}")
    return stored[names[0]]


def _read(path: Path) -> Any:
    try:
        if path.suffix.lower() not in (".npy", ".npz"):
            return torch.load(path, map_location="cpu", weights_only=True)
        stored = np.load(path, allow_pickle=False)
        if isinstance(stored, np.ndarray):
            return stored
        with stored:
            return dict(stored)
    except Exception:  # damaged files fail in many ways, and torch's advice is to load unsafely
        raise InputError(
            f"{path} is not a NumPy or torch file of plain arrays. Pickled objects are refused, "
            "because loading them can run code: save a state_dict or a tensor instead."
        ) from None
