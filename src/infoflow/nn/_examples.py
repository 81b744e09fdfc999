"""The inputs of a model, read from tensors or from a loader, and how the model takes them."""

import inspect
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence, pad_packed_sequence
from torch.utils.data import DataLoader, Dataset

from infoflow._errors import InputError
from infoflow.nn._loaders import Batches, loader_batches
from infoflow.nn._modules import named_layers
from infoflow.nn._padding import (
    DECODER,
    IGNORED,
    LABELS,
    LENGTHS,
    MASK,
    Stream,
    find_streams,
    lengths_of,
    looks_like_padding,
    padded_alike,
    widened,
)

_LABEL_KEYS = (LABELS, "label")
_DATASET_BATCH = 256
_Parameter = inspect.Parameter


@dataclass(frozen=True)
class Arguments:
    """Which tensors the model is called with, and how."""

    positional: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()
    packed: tuple[str, ...] = ()  # held padded, and packed again for the model
    as_mapping: bool = False
    may_take_labels: bool = False


@dataclass(frozen=True)
class Examples:
    """Tensors with a row for each example, and the labels of their batches, or None."""

    tensors: Mapping[str, torch.Tensor]
    arguments: Arguments
    labels: Any = None
    declared: tuple[str, ...] = ()  # the entries that the user named as masks

    def __len__(self) -> int:
        return len(next(iter(self.tensors.values())))

    def feed(
        self, model: torch.nn.Module, rows: np.ndarray, device: torch.device, dtype: torch.dtype
    ) -> None:
        batch: dict[str, Any] = {}
        for name, tensor in self.take(rows).tensors.items():
            # Torch packs only by lengths that are on the CPU.
            where = tensor.device if name in LENGTHS else device
            batch[name] = tensor.to(where, dtype if tensor.is_floating_point() else None)
        for name in self.arguments.packed:
            batch[name] = pack_padded_sequence(batch[name], batch[LENGTHS[0]], True, False)
        keywords = {name: batch[name] for name in self.arguments.keywords}
        if self.arguments.as_mapping:
            model(keywords)
        else:
            model(*(batch[name] for name in self.arguments.positional), **keywords)

    def take(self, rows: np.ndarray) -> Self:
        tensors = {
            name: tensor.index_select(0, torch.as_tensor(rows, device=tensor.device))
            for name, tensor in self.tensors.items()
        }
        labels = self.labels[rows] if isinstance(self.labels, torch.Tensor) else None
        return replace(self, tensors=tensors, labels=labels)

    def as_floats(self) -> Self:
        kept = {name: tensor for name, tensor in self.tensors.items() if name in (*LENGTHS, LABELS)}
        floats = {name: tensor.double() for name, tensor in self.tensors.items()}
        return replace(self, tensors=floats | kept)

    def with_labels(self) -> Self:
        """With the labels as one more argument, if the model has one for them."""
        if not self.arguments.may_take_labels or self.labels is None or LABELS in self.tensors:
            return self
        tensors = {**self.tensors, LABELS: _joined([self.labels], "the labels in inputs")}
        arguments = replace(self.arguments, keywords=(*self.arguments.keywords, LABELS))
        return replace(self, tensors=tensors, arguments=arguments)

    @cached_property
    def streams(self) -> dict[str, Stream]:
        tensors = dict(self.tensors)
        if f"{DECODER}input_ids" in tensors and isinstance(self.labels, torch.Tensor):
            tensors.setdefault(LABELS, self.labels)
        return find_streams(tensors, self.declared)

    def longest_first(self, rows: np.ndarray) -> np.ndarray:
        """The order that `pack_padded_sequence` demands by default."""
        lengths = lengths_of(self.tensors)
        if lengths is None:
            return np.arange(len(rows))
        return np.argsort(-lengths.cpu().numpy()[rows], kind="stable")

    def resized(self, row: int, stream: str, n_steps: int) -> Self:
        """One row without padding, with that stream's steps cut or repeated."""
        own, tensors = self.streams[stream], dict(self.take(np.array([row])).tensors)
        real = own.mask[row].nonzero()[:, 0] if own.mask[row].any() else torch.arange(1)
        steps = real[torch.arange(n_steps) % len(real)]
        for name, tensor in tensors.items():
            if name in own.axes:
                tensors[name] = tensor.index_select(own.axes[name], steps.to(tensor.device))
            elif name in LENGTHS and not stream:
                tensors[name] = torch.full_like(tensor, n_steps)
        return replace(self, tensors=tensors, labels=None)

    def distinct_rows(self) -> np.ndarray:
        """A number for each row, which rows share when they are the same input."""
        keys = [0] * len(self)
        for tensor in self.tensors.values():
            # Flat first: an axis of length 1 may have any stride, which a view would refuse.
            raw = tensor.cpu().contiguous().flatten().view(torch.uint8).view(len(self), -1).numpy()
            keys = [hash((key, row.tobytes())) for key, row in zip(keys, raw, strict=True)]
        numbers: dict[int, int] = {}
        return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


def find_batches(model: torch.nn.Module, inputs: Any, has_labels: bool) -> Batches:
    """With `has_labels`, a tuple of tensors can only be arguments."""
    if isinstance(inputs, Batches):
        return inputs
    if isinstance(inputs, Dataset):
        inputs = DataLoader(inputs, batch_size=_DATASET_BATCH)
    if isinstance(inputs, DataLoader):
        return loader_batches(inputs)
    if isinstance(inputs, Mapping) or is_tensor(inputs):
        return Batches(lambda: [inputs])
    if isinstance(inputs, str) or not isinstance(inputs, Iterable):
        raise InputError(f"inputs must be a tensor or a DataLoader, not {type(inputs).__name__}")
    if not isinstance(inputs, list | tuple):
        return Batches(lambda: inputs, may_shuffle=not isinstance(inputs, Iterator))
    if not inputs or _has_parts(inputs[0]):
        return Batches(lambda: inputs)
    if isinstance(inputs, tuple) and is_tensor(inputs[0]):
        forward = _forward(model)
        if has_labels or len(_required(forward)) > 1 or _count(inputs, forward) == len(inputs):
            return Batches(lambda: [(inputs,)])
    if isinstance(inputs[0], str):
        raise InputError("inputs is a list of texts. Tokenise them, and pass the tensors.")
    raise InputError(
        "inputs is a list that could hold rows, batches or (inputs, labels). Pass one tensor, "
        "with labels= apart, or a list of (inputs, labels) batches."
    )


def read_batches(
    model: torch.nn.Module, batches: Batches, declared: tuple[str, ...] = ()
) -> Iterator[Examples]:
    forward, first = _forward(model), None
    for batch in batches.read():
        arguments, labels = _split(batch, forward)
        examples = _bind(arguments, forward, declared)
        labels = examples.tensors.get(LABELS) if labels is None else labels
        if isinstance(labels, np.ndarray) and labels.ndim > 1 and labels.dtype.kind in "biuf":
            labels = _joined([labels], "the labels in inputs")
        examples = replace(examples, labels=labels)
        if _decodes_its_labels(examples, forward):
            examples = examples.with_labels()
        if not len(examples):
            continue
        first = examples.arguments if first is None else first
        if examples.arguments != first:
            raise InputError(
                "the batches of inputs do not all hold the same arguments. Make each a mapping "
                f"with the model's own names for them, and {LABELS!r}."
            )
        yield examples
    if first is None:
        raise InputError("inputs is empty")


def read_examples(model: torch.nn.Module, batches: Batches) -> Examples:
    """All the batches as one, in the order read."""
    found = list(read_batches(model, batches))
    parts = padded_alike([batch.tensors for batch in found])
    tensors = {name: _joined([part[name] for part in parts], "inputs") for name in parts[0]}
    return Examples(tensors, found[0].arguments, joined_labels([own.labels for own in found]))


def joined_labels(parts: list[Any]) -> Any:
    if len(parts) == 1 or parts[0] is None:
        return parts[0]
    if not isinstance(parts[0], torch.Tensor):
        return [label for part in parts for label in part]
    is_uneven = len({part.shape[1:2] for part in parts}) > 1 and all(p.ndim > 1 for p in parts)
    return _joined(widened(parts, IGNORED, False) if is_uneven else parts, "the labels in inputs")


def is_tensor(part: Any) -> bool:
    return hasattr(part, "shape") or isinstance(part, PackedSequence)


def _has_parts(batch: Any) -> bool:
    if isinstance(batch, list | tuple) and batch:
        return is_tensor(batch[0]) or _has_parts(batch[0])
    return isinstance(batch, Mapping)


def _forward(model: torch.nn.Module) -> list[_Parameter]:
    return list(inspect.signature(named_layers(model)[""].forward).parameters.values())


def _positional(forward: list[_Parameter]) -> list[_Parameter]:
    return [own for own in forward if own.kind <= _Parameter.POSITIONAL_OR_KEYWORD]


def _required(forward: list[_Parameter]) -> list[_Parameter]:
    return [own for own in _positional(forward) if own.default is _Parameter.empty]


def _decodes_its_labels(examples: Examples, forward: list[_Parameter]) -> bool:
    """Without them T5 fails, but BART would decode its encoder's input instead."""
    ids = f"{DECODER}input_ids"
    is_missing = any(own.name == ids for own in forward) and ids not in examples.tensors
    return is_missing and getattr(examples.labels, "ndim", 0) == 2


def _split(batch: Any, forward: list[_Parameter]) -> tuple[Any, Any]:
    """A batch's arguments, as a mapping or a list, and its labels."""
    if isinstance(batch, Mapping):
        labels = next((batch[key] for key in _LABEL_KEYS if key in batch), None)
        return {key: value for key, value in batch.items() if key not in _LABEL_KEYS}, labels
    if is_tensor(batch) or not isinstance(batch, list | tuple):
        return [batch], None
    first, count, labels = batch[0], 1, None
    if isinstance(first, Mapping):
        arguments, labels = _split(first, forward)
    elif _has_parts(first) and not is_tensor(first):
        arguments = list(first)
    else:
        count = _count(batch, forward)
        arguments = list(batch[:count])
    return arguments, batch[count] if len(batch) > count else labels


def _count(batch: list | tuple, forward: list[_Parameter]) -> int:
    """How many of a batch's items are arguments. The next is the labels."""
    count, names = max(len(_required(forward)), 1), [own.name for own in _positional(forward)]
    while count < min(len(batch), len(names)):
        item, name, shape = batch[count], names[count], tuple(getattr(batch[count], "shape", ()))
        steps = [tuple(getattr(own, "shape", ()))[:2] for own in batch[:count]]
        has_steps = len(shape) > 1 and shape[:2] in steps
        if count < len(batch) - 1:
            is_decoded = name.startswith(DECODER) and len(shape) == 2
            is_argument = name != LABELS and (name in LENGTHS or has_steps or is_decoded)
        elif name in LENGTHS:
            is_argument = len(shape) == 1 and steps[0][1:] == (item.max(),) and item.min() > 0
        else:
            is_free = len(shape) == 2 and any("mask" in own for own in names[count:])
            is_argument = is_free and has_steps and _is_mask(item, names[count:])
        if not is_argument:
            break
        count += 1
    return count


def _is_mask(item: Any, free: list[str]) -> bool:
    marks = _joined([item], "inputs") if getattr(item, "ndim", 0) == 2 else None
    if marks is None or not looks_like_padding(marks):
        return False
    return not any(name.endswith(MASK) for name in free) or bool(marks.any(dim=1).all())


def _by_position(given: list, forward: list[_Parameter]) -> tuple[dict[str, Any], Arguments]:
    """A mask goes to the argument for it, which in GPT-2 and in torch's encoder is the third."""
    names = [own.name for own in _positional(forward)]
    names += [f"argument {place + 1}" for place in range(len(names), len(given))]
    count = max(len(_required(forward)), 1)
    free = [name for name in names[count:] if name.endswith((MASK, "key_padding_mask"))]
    masks = [place for place in range(count, len(given)) if free and _is_mask(given[place], free)]
    if masks and names[masks[0]] != free[0] and len(given) <= len(_positional(forward)):
        names.remove(free[0])
        names.insert(masks[0], free[0])
        arguments = Arguments(tuple(names[:count]), tuple(names[count : len(given)]))
    else:
        arguments = Arguments(tuple(names[: len(given)]))
    return dict(zip(names, given, strict=False)), arguments


def _by_keyword(
    given: Mapping, forward: list[_Parameter], declared: tuple[str, ...]
) -> tuple[dict[str, Any], Arguments]:
    """Entries that the model has no argument for, such as a row's text, are not passed."""
    named = {own.name for own in forward}
    takes_any = any(own.kind == _Parameter.VAR_KEYWORD for own in forward)
    kept = {name: part for name, part in given.items() if name in named or is_tensor(part)}
    if not named & kept.keys() and len(_required(forward)) == 1:
        return kept, Arguments(keywords=tuple(kept), as_mapping=True)
    others = [name for name in kept if takes_any and (name not in declared or name.endswith(MASK))]
    return kept, Arguments(keywords=tuple(name for name in kept if name in (*named, *others)))


def _bind(given: Any, forward: list[_Parameter], declared: tuple[str, ...]) -> Examples:
    if isinstance(given, Mapping):
        given, arguments = _by_keyword(given, forward, declared)
    else:
        given, arguments = _by_position(given, forward)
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
    for name in declared:
        if name not in tensors or tensors[name].ndim != 2:
            raise InputError(
                f"mask must name an entry of inputs that is shaped (rows, steps), not {name!r}. "
                f"The entries are {', '.join(map(repr, tensors))}."
            )
    is_open = any(own.name == LABELS or own.kind == _Parameter.VAR_KEYWORD for own in forward)
    arguments = replace(arguments, packed=packed, may_take_labels=is_open or arguments.as_mapping)
    return Examples(tensors, arguments, None, declared)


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
