"""The inputs and labels, read once from a tensor, a mapping of tensors or a loader."""

import copy
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset, IterableDataset

from infoflow._errors import InputError
from infoflow._inputs import joint_states, read_variable
from infoflow.nn._padding import MASK, padded_alike

_POSITIONAL = ""  # the key of a model's one unnamed argument
_LABEL_KEYS = ("labels", "label")
_DATASET_BATCH = 256


@dataclass(frozen=True)
class Examples:
    """`classes` numbers the distinct labels from 0, and is None without labels."""

    tensors: Mapping[str, torch.Tensor]
    classes: np.ndarray | None

    def __len__(self) -> int:
        return len(next(iter(self.tensors.values())))

    def feed(
        self, model: torch.nn.Module, rows: np.ndarray, device: torch.device, dtype: torch.dtype
    ) -> None:
        batch = {}
        for name, tensor in self.tensors.items():
            chosen = tensor.index_select(0, torch.as_tensor(rows, device=tensor.device))
            batch[name] = chosen.to(device, dtype if tensor.is_floating_point() else None)
        if _POSITIONAL in batch:
            model(batch[_POSITIONAL])
        else:
            model(**batch)

    def as_floats(self) -> Self:
        floats = {name: tensor.double() for name, tensor in self.tensors.items()}
        return replace(self, tensors=floats)

    @cached_property
    def mask(self) -> torch.Tensor | None:
        """Rows by steps, false at padding. None where there is no padding."""
        mask = self.tensors.get(MASK)
        return None if mask is None or mask.ndim != 2 or mask.all() else mask != 0

    def one_step_shorter(self) -> Self:
        shape = self.tensors[MASK].shape
        cut = {name: part[:, :-1] for name, part in self.tensors.items() if part.shape[:2] == shape}
        return replace(self, tensors={**self.tensors, **cut})


def read_examples(inputs: Any, labels: Any) -> Examples:
    if isinstance(inputs, Dataset):
        inputs = DataLoader(inputs, batch_size=_DATASET_BATCH)
    batches = [_split(batch) for batch in _batches(inputs)]
    if not batches or not batches[0][0]:
        raise InputError("inputs is empty")
    parts = padded_alike(
        [{name: _join([part], "inputs") for name, part in batch.items()} for batch, _ in batches]
    )
    tensors = {name: _join([batch[name] for batch in parts], "inputs") for name in parts[0]}
    lengths = {len(tensor) for tensor in tensors.values()}
    if len(lengths) > 1:
        raise InputError(f"the tensors in inputs differ in length: {sorted(lengths)}")
    n_rows = lengths.pop()
    if n_rows < 2:
        raise InputError(f"inputs must have at least 2 rows, not {n_rows}")
    if labels is None and batches[0][1] is not None:
        labels = _join_labels([batch_labels for _, batch_labels in batches])
    return Examples(tensors, None if labels is None else _classes(labels, n_rows))


def _batches(inputs: Any) -> Iterable[Any]:
    if isinstance(inputs, DataLoader):
        return _private_loader(inputs)
    if isinstance(inputs, Mapping) or hasattr(inputs, "shape"):
        return [inputs]
    if isinstance(inputs, str) or not isinstance(inputs, Iterable):
        raise InputError(f"inputs must be a tensor or a DataLoader, not {type(inputs).__name__}")
    batches = list(inputs)
    if batches and hasattr(batches[0], "shape") and not isinstance(inputs, list | tuple):
        return batches
    if batches and not _is_batch_with_parts(batches[0]):
        raise InputError(
            "inputs is a list that could hold rows, batches or (inputs, labels). Pass one tensor, "
            "with labels= apart, or a list of (inputs, labels) batches."
        )
    return batches


def _is_batch_with_parts(batch: Any) -> bool:
    has_tensor = isinstance(batch, list | tuple) and len(batch) > 0 and hasattr(batch[0], "shape")
    return has_tensor or isinstance(batch, Mapping)


def _private_loader(loader: DataLoader) -> DataLoader:
    """The loader's rows in the data set's order. Its own generator and workers stay untouched."""
    dataset, size, collate = loader.dataset, loader.batch_size, loader.collate_fn
    if isinstance(dataset, IterableDataset):
        return DataLoader(dataset, batch_size=size, collate_fn=collate)
    shared = {id(dataset): dataset}
    if size is None and loader.batch_sampler is not None:
        batches = copy.deepcopy(loader.batch_sampler, shared)
        return DataLoader(dataset, batch_sampler=batches, collate_fn=collate)
    rows = sorted(copy.deepcopy(loader.sampler, shared))
    return DataLoader(dataset, batch_size=size, sampler=rows, collate_fn=collate)


def _split(batch: Any) -> tuple[dict[str, Any], Any]:
    """A batch's inputs by argument name, and its labels."""
    if isinstance(batch, Mapping):
        labels = next((batch[key] for key in _LABEL_KEYS if key in batch), None)
        return {key: value for key, value in batch.items() if key not in _LABEL_KEYS}, labels
    if isinstance(batch, list | tuple):
        return _split(batch[0])[0], batch[1] if len(batch) > 1 else None
    return {_POSITIONAL: batch}, None


def _join(parts: list[Any], role: str) -> torch.Tensor:
    try:
        tensors = [
            part.detach() if isinstance(part, torch.Tensor) else torch.from_numpy(np.array(part))
            for part in parts
        ]
        joined = tensors[0] if len(tensors) == 1 else torch.cat(tensors)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{role} must be numbers, in rows of one shape: {error}") from None
    if joined.ndim == 0:
        raise InputError(f"{role} must have one row per example")
    return joined


def _join_labels(parts: list[Any]) -> Any:
    if isinstance(parts[0], torch.Tensor):
        return _join(parts, "labels")
    return parts[0] if len(parts) == 1 else [label for part in parts for label in part]


def _classes(labels: Any, n_rows: int) -> np.ndarray:
    """A row of several columns, such as a one-hot vector, is one label."""
    columns = read_variable(labels, "labels")
    n_labels = len(columns[0].values) if columns else 0
    if n_labels != n_rows:
        raise InputError(f"labels has {n_labels:,} rows, but inputs has {n_rows:,}")
    missing = np.flatnonzero(np.any([~np.isfinite(column.values) for column in columns], 0))
    if missing.size:
        raise InputError(f"labels is missing or infinite in row {missing[0]} (counting from 0)")
    return joint_states(columns, n_rows)
