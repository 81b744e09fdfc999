"""The model, weights and arrays of `infoflow flow` and `probe`. No data file can run code."""

import hashlib
import importlib
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any, Self

import numpy as np
import torch

from infoflow._errors import InputError

_WEIGHT_KEYS = ("state_dict", "model_state_dict", "model")
_INPUT_KEYS, _LABEL_KEYS = ("inputs", "x", "X"), ("labels", "y", "Y")

_imported_digests: dict[str, str] = {}


@dataclass(frozen=True)
class ModelSource:
    """Where a model comes from, in a form that another process can follow."""

    spec: str
    folder: Path
    module: str
    function: str
    digest: str  # of the module's file; the module's name if it is an installed one

    @classmethod
    def find(cls, spec: str) -> Self:
        module, _, function = spec.rpartition(":")
        if not module or not function:
            raise InputError(
                f"MODEL must be module:function, such as nets:make_model, not {spec!r}"
            )
        folder = Path.cwd()
        if module.endswith(".py"):
            folder, module = Path(module).resolve().parent, Path(module).stem
        file = _module_file(folder, module)
        return cls(spec, folder, module, function, file_digest(file) if file.is_file() else module)

    def build(self, seed: int) -> torch.nn.Module:
        """Weights that no file replaces are drawn from `seed`."""
        if self.digest != self.module:
            require_unchanged(_module_file(self.folder, self.module), self.digest)
        sys.path.insert(0, str(self.folder))
        try:
            with torch.random.fork_rng(devices=[]):
                make: Any = reduce(getattr, self.function.split("."), self._imported(seed))
                torch.default_generator.manual_seed(seed % 2**63)
                model = make()
        except Exception as error:  # the user's code may raise anything
            raise InputError(f"{self.spec} failed: {type(error).__name__}: {error}") from None
        finally:
            sys.path.remove(str(self.folder))
        if not isinstance(model, torch.nn.Module):
            raise InputError(f"{self.spec} returned {type(model).__name__}, not a torch.nn.Module")
        return model

    def _imported(self, seed: int) -> ModuleType:
        # A worker outlives the command, and may hold an earlier module of this name.
        if _imported_digests.get(self.module, self.digest) != self.digest:
            sys.modules.pop(self.module, None)
        _imported_digests[self.module] = self.digest
        importlib.invalidate_caches()
        torch.default_generator.manual_seed(seed % 2**63)
        return importlib.import_module(self.module)


def _module_file(folder: Path, module: str) -> Path:
    return folder / f"{module.replace('.', '/')}.py"


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def require_unchanged(path: Path, digest: str) -> None:
    if not path.is_file() or file_digest(path) != digest:
        raise InputError(
            f"{path} is missing, or is not what it was when the command began. With --scheduler, "
            "every worker must see the model's file and the weights at the same paths."
        )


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


def read_arrays(inputs: Path, beside: Mapping[str, Path | None]) -> dict[str, Any]:
    """The inputs, and the labels or other arrays that are beside them, by keyword."""
    stored, labels = _read(inputs), None
    if isinstance(stored, list | tuple):
        stored = dict(zip(("inputs", "labels"), stored, strict=False))
    if isinstance(stored, Mapping) and any(key in stored for key in _LABEL_KEYS):
        labels = _pick(stored, _LABEL_KEYS, inputs)
        stored = {key: array for key, array in stored.items() if key not in _LABEL_KEYS}
    # Several arrays, such as tokens and their mask, are the model's keyword arguments.
    is_named = isinstance(stored, Mapping) and len(stored) > 1 and not stored.keys() & _INPUT_KEYS
    arguments = stored if is_named else _pick(stored, _INPUT_KEYS, inputs)
    # As one batch, since the model may need its labels too.
    batch = arguments if is_named else (arguments,), labels
    found = {"inputs": arguments if labels is None else [batch]}
    for role, path in beside.items():
        if path is not None:
            found[role] = _pick(_read(path), _LABEL_KEYS if role == "labels" else (role,), path)
    return found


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
