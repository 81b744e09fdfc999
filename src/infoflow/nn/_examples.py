"""The inputs of a model, read from tensors or from a loader, and how the model takes them."""

import copy
import inspect
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence, pad_packed_sequence
from torch.utils.data import DataLoader, Dataset, IterableDataset

from infoflow._errors import InputError
from infoflow.nn._modules import named_layers
from infoflow.nn._padding import LENGTHS, lengths_of, padded_alike, real_steps

_LABEL_KEYS = ("labels", "label")
_DATASET_BATCH = 256
_Parameter = inspect.Parameter


@dataclass(frozen=True)
class Arguments:
    """Which tensors the model is called with, and how."""

    positional: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()
    packed: tuple[str, ...] = ()  # held padded, and packed again for the model
    as_mapping: bool = False


@dataclass(frozen=True)
class Examples:
    """Tensors with a row for each example, and the labels as the user gave them, or None."""

    tensors: Mapping[str, torch.Tensor]
    arguments: Arguments
    labels: Any = None

    def __len__(self) -> int:
        return len(next(iter(self.tensors.values())))

    def feed(
        self, model: torch.nn.Module, rows: np.ndarray, device: torch.device, dtype: torch.dtype
    ) -> None:
        batch: dict[str, Any] = {}
        for name, tensor in self.tensors.items():
            chosen = tensor.index_select(0, torch.as_tensor(rows, device=tensor.device))
            # Torch packs only by lengths that are on the CPU.
            where = chosen.device if name in LENGTHS else device
            batch[name] = chosen.to(where, dtype if tensor.is_floating_point() else None)
        for name in self.arguments.packed:
            batch[name] = pack_padded_sequence(batch[name], batch[LENGTHS[0]], True, False)
        keywords = {name: batch[name] for name in self.arguments.keywords}
        if self.arguments.as_mapping:
            model(keywords)
        else:
            model(*(batch[name] for name in self.arguments.positional), **keywords)

    def as_floats(self) -> Self:
        kept = {name: tensor for name, tensor in self.tensors.items() if name in LENGTHS}
        floats = {name: tensor.double() for name, tensor in self.tensors.items()}
        return replace(self, tensors=floats | kept)

    @cached_property
    def mask(self) -> torch.Tensor | None:
        """Rows by steps, false at padding. None where nothing says what is padding."""
        return real_steps(self.tensors)

    def longest_first(self, rows: np.ndarray) -> np.ndarray:
        """The order that `pack_padded_sequence` demands by default."""
        lengths = lengths_of(self.tensors)
        if lengths is None:
            return np.arange(len(rows))
        return np.argsort(-lengths.cpu().numpy()[rows], kind="stable")

    def cut(self, n_steps: int) -> Self:
        assert self.mask is not None
        tensors = dict(self.tensors)
        for name, tensor in self.tensors.items():
            if tensor.shape[:2] == self.mask.shape:
                tensors[name] = tensor[:, :n_steps]
            elif name in LENGTHS:
                tensors[name] = tensor.clamp(max=n_steps)
        return replace(self, tensors=tensors)

    def distinct_rows(self) -> np.ndarray:
        """A number for each row, which rows share when they are the same input."""
        keys = [0] * len(self)
        for tensor in self.tensors.values():
            # Flat first: an axis of length 1 may have any stride, which a view would refuse.
            raw = tensor.cpu().contiguous().flatten().view(torch.uint8).view(len(self), -1).numpy()
            keys = [hash((key, row.tobytes())) for key, row in zip(keys, raw, strict=True)]
        numbers: dict[int, int] = {}
        return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


def read_batches(model: torch.nn.Module, inputs: Any, has_labels: bool) -> Iterator[Examples]:
    """One batch at a time. With `has_labels`, a tuple of tensors can only be arguments."""
    forward = list(inspect.signature(named_layers(model)[""].forward).parameters.values())
    is_empty = True
    for batch in _batches(inputs, has_labels or len(_required(forward)) > 1):
        arguments, labels = _split(batch, forward)
        examples = replace(_bind(arguments, forward), labels=labels)
        if len(examples):
            is_empty = False
            yield examples
    if is_empty:
        raise InputError("inputs is empty")


def read_examples(model: torch.nn.Module, inputs: Any, labels: Any) -> Examples:
    """All the batches as one."""
    batches = list(read_batches(model, inputs, labels is not None))
    parts = padded_alike([batch.tensors for batch in batches])
    tensors = {name: _joined([part[name] for part in parts], "inputs") for name in parts[0]}
    if labels is None:
        labels = joined_labels([batch.labels for batch in batches])
    examples = Examples(tensors, batches[0].arguments, labels)
    if len(examples) < 2:
        raise InputError(f"inputs must have at least 2 rows, not {len(examples)}")
    return examples


def joined_labels(parts: list[Any]) -> Any:
    if len(parts) == 1 or parts[0] is None:
        return parts[0]
    if isinstance(parts[0], torch.Tensor):
        return _joined(parts, "the labels in inputs")
    return [label for part in parts for label in part]


def _batches(inputs: Any, tuple_is_arguments: bool) -> Iterable[Any]:
    if isinstance(inputs, Dataset):
        inputs = DataLoader(inputs, batch_size=_DATASET_BATCH)
    if isinstance(inputs, DataLoader):
        return _private_loader(inputs)
    if isinstance(inputs, Mapping) or _is_tensor(inputs):
        return [inputs]
    if isinstance(inputs, str) or not isinstance(inputs, Iterable):
        raise InputError(f"inputs must be a tensor or a DataLoader, not {type(inputs).__name__}")
    if not isinstance(inputs, list | tuple) or not inputs or _has_parts(inputs[0]):
        return inputs
    if isinstance(inputs, tuple) and tuple_is_arguments and _is_tensor(inputs[0]):
        return [(inputs,)]
    if isinstance(inputs[0], str):
        raise InputError("inputs is a list of texts. Tokenise them, and pass the tensors.")
    raise InputError(
        "inputs is a list that could hold rows, batches or (inputs, labels). Pass one tensor, "
        "with labels= apart, or a list of (inputs, labels) batches."
    )


def _is_tensor(part: Any) -> bool:
    return hasattr(part, "shape") or isinstance(part, PackedSequence)


def _has_parts(batch: Any) -> bool:
    if isinstance(batch, list | tuple) and batch:
        return _is_tensor(batch[0]) or _has_parts(batch[0])
    return isinstance(batch, Mapping)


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


def _positional(forward: list[_Parameter]) -> list[_Parameter]:
    return [own for own in forward if own.kind <= _Parameter.POSITIONAL_OR_KEYWORD]


def _required(forward: list[_Parameter]) -> list[_Parameter]:
    return [own for own in _positional(forward) if own.default is _Parameter.empty]


def _split(batch: Any, forward: list[_Parameter]) -> tuple[Any, Any]:
    """A batch's arguments, as a mapping or a list, and its labels."""
    if isinstance(batch, Mapping):
        labels = next((batch[key] for key in _LABEL_KEYS if key in batch), None)
        return {key: value for key, value in batch.items() if key not in _LABEL_KEYS}, labels
    if _is_tensor(batch) or not isinstance(batch, list | tuple):
        return [batch], None
    first, count = batch[0], 1
    if isinstance(first, Mapping):
        arguments = _split(first, forward)[0]
    elif _has_parts(first) and not _is_tensor(first):
        arguments = list(first)
    else:
        count = max(len(_required(forward)), 1)
        # Before the last item, what runs along the steps is a further argument, such as a mask.
        while count < min(len(batch) - 1, len(_positional(forward))) and (
            forward[count].name in LENGTHS or _has_same_steps(batch[count], first)
        ):
            count += 1
        arguments = list(batch[:count])
    return arguments, batch[count] if len(batch) > count else None


def _has_same_steps(one: Any, other: Any) -> bool:
    shapes = [tuple(getattr(part, "shape", ()))[:2] for part in (one, other)]
    return len(shapes[0]) == 2 and shapes[0] == shapes[1]


def _bind(given: Any, forward: list[_Parameter]) -> Examples:
    if isinstance(given, Mapping):
        given, arguments = _by_keyword(given, forward)
    else:
        names = [own.name for own in _positional(forward)]
        names += [f"argument {place + 1}" for place in range(len(names), len(given))]
        given = dict(zip(names, given, strict=False))
        arguments = Arguments(positional=tuple(given))
    packed = tuple(name for name, part in given.items() if isinstance(part, PackedSequence))
    for name in packed:
        given[name], given[LENGTHS[0]] = pad_packed_sequence(given[name], batch_first=True)
    tensors = {
        name: _joined([part], f"{name!r} in inputs" if len(given) > 1 else "inputs")
        for name, part in given.items()
    }
    lengths = {name: len(tensor) for name, tensor in tensors.items()}
    if not tensors:
        raise InputError("inputs is empty")
    if len(set(lengths.values())) > 1:
        raise InputError(f"the tensors in inputs differ in length: {lengths}")
    return Examples(tensors, replace(arguments, packed=packed))


def _by_keyword(given: Mapping, forward: list[_Parameter]) -> tuple[dict[str, Any], Arguments]:
    """Entries that the model has no argument for, such as a row's text, are not passed."""
    named = {own.name for own in forward}
    takes_any = any(own.kind == _Parameter.VAR_KEYWORD for own in forward)
    kept = {name: part for name, part in given.items() if name in named or _is_tensor(part)}
    if not named & kept.keys() and len(_required(forward)) == 1:
        return kept, Arguments(keywords=tuple(kept), as_mapping=True)
    return kept, Arguments(keywords=tuple(name for name in kept if takes_any or name in named))


def _joined(parts: list[Any], role: str) -> torch.Tensor:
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
