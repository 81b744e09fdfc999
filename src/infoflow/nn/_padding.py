"""Sequences of unequal length: which inputs run along the same steps, and which steps are real."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import torch
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence

from infoflow._errors import InputError

MASK, LABELS, DECODER = "attention_mask", "labels", "decoder_"
LENGTHS = ("lengths", "length", "lens", "seq_lens", "seq_lengths")
IGNORED = -100  # the label that torch's losses leave out
_NAMED_MASK = re.compile(r"(.*)(attention_mask|key_padding_mask)")
_BARE_MASK = re.compile(r"((src|input|attn|pad|padding)_)?mask")

Batch = Mapping[str, torch.Tensor]


@dataclass(frozen=True)
class Stream:
    """Inputs that share their steps, such as an encoder's or a decoder's."""

    mask: torch.Tensor  # rows by steps, false at padding
    axes: Mapping[str, int]  # where the steps lie in each of those inputs

    @property
    def n_steps(self) -> int:
        return self.mask.shape[1]


def lengths_of(batch: Batch) -> torch.Tensor | None:
    return next((batch[name] for name in LENGTHS if name in batch and batch[name].ndim == 1), None)


def find_streams(batch: Batch, declared: Collection[str] = ()) -> dict[str, Stream]:
    """By the prefix of their inputs' names, as in transformers and torch; "" is the main one."""
    sequences = {name: part for name, part in batch.items() if part.ndim > 1}
    masks = {}
    for name, marks in sequences.items():
        if (match := _NAMED_MASK.fullmatch(name)) and marks.ndim == 2:
            # Torch's own layers mark the padding instead.
            masks[match[1]] = marks != 0 if match[2] == MASK else marks == 0
    if DECODER not in masks and (decoded := _decoded_steps(sequences)) is not None:
        masks[DECODER] = decoded
    owners = {name: _owner(name, masks) for name in sequences}
    inputs = [name for name in sequences if not name.endswith("mask") and name not in declared]
    # A mask with no inputs of its own, such as Longformer's global one, is one more input.
    used = {prefix: masks[prefix] for prefix in masks if prefix in map(owners.get, inputs)}
    if unclaimed := [sequences[name] for name in inputs if not owners[name]]:
        spare = [mask for prefix, mask in masks.items() if prefix not in (*used, DECODER)]
        own = [batch[name] != 0 for name in declared if name in sequences]
        own = [mask for mask in own if mask.ndim == 2 and _step_axis(unclaimed[0], mask)]
        main = next(iter(own + spare), None) if "" not in used else used[""]
        if main is not None or (main := _unnamed_steps(batch, unclaimed[0])) is not None:
            used[""] = main
    streams = {}
    for prefix, mask in used.items():
        members = [name for name in sequences if _owner(name, used) == prefix]
        axes = {name: _step_axis(sequences[name], mask) for name in members}
        streams[prefix] = Stream(mask, {name: axis for name, axis in axes.items() if axis})
    return streams


def _owner(name: str, prefixes: Collection[str]) -> str:
    name = DECODER if name == LABELS else name
    return max((own for own in prefixes if f"{name}_".startswith(own)), key=len, default="")


def _step_axis(tensor: torch.Tensor, mask: torch.Tensor) -> int:
    """Second, or last as in a spectrogram; 0 where it has none."""
    return next((axis for axis in (1, tensor.ndim - 1) if tensor.shape[axis] == mask.shape[1]), 0)


def _decoded_steps(sequences: Batch) -> torch.Tensor | None:
    """With no mask of its own, a decoder's steps are real up to its last label."""
    ids, labels = sequences.get(f"{DECODER}input_ids"), sequences.get(LABELS)
    if labels is not None and labels.ndim == 2 and (ids is None or ids.shape == labels.shape):
        return (labels != IGNORED).flip(1).cumsum(dim=1).flip(1) > 0
    return None if ids is None else torch.ones(ids.shape[:2], dtype=torch.bool)


def _unnamed_steps(batch: Batch, first: torch.Tensor) -> torch.Tensor | None:
    if (lengths := lengths_of(batch)) is not None:
        return steps_within(lengths, first.shape[1 if lengths.max() <= first.shape[1] else -1])
    # A bare "mask" may mean anything, so it counts only if it looks like padding at the end.
    for name, marks in batch.items():
        if _BARE_MASK.fullmatch(name) and marks.ndim == 2 and _step_axis(first, marks):
            mask = marks == marks[:1, :1]
            if mask[:, 0].all() and looks_like_padding(mask):
                return mask
    return None


def looks_like_padding(marks: torch.Tensor) -> bool:
    """Whether zeros and ones part in one place at most, in the same order in every row."""
    if marks.ndim != 2 or not ((marks == 0) | (marks == 1)).all():
        return False
    changes = marks.long().diff(dim=1)
    return bool((changes <= 0).all() or (changes >= 0).all())


def unread_mask(batch: Batch, streams: Mapping[str, Stream]) -> str | None:
    """An input that may mark padding, in a way that is not known."""
    for name, marks in batch.items():
        is_named = _NAMED_MASK.fullmatch(name) or name == "pixel_mask"
        is_bare = _BARE_MASK.fullmatch(name) and "" not in streams
        may_pad = marks.ndim > 2 if is_named else is_bare and looks_like_padding(marks)
        if may_pad and (marks != marks[:1]).any():
            return name
    return None


def steps_within(lengths: torch.Tensor, n_steps: int) -> torch.Tensor:
    return torch.arange(n_steps, device=lengths.device) < lengths[:, None]


def padded_alike(batches: list[Batch]) -> list[Batch]:
    """The batches at the length of the longest, padded on the side that their masks show."""
    uneven = [name for name in batches[0] if len({b[name].shape[1:] for b in batches}) > 1]
    streams = [find_streams(batch) for batch in batches] if uneven else []
    padded = [dict(batch) for batch in batches]
    for name in uneven:
        own = [next((s for s in found.values() if name in s.axes), None) for found in streams]
        masks = [stream.mask for stream in own if stream is not None]
        if len(masks) < len(batches):
            raise InputError(
                "the batches of inputs differ in length, and more padding could change the "
                f"model's output. Pad all to one length, or make each batch a mapping with "
                f"{MASK!r} or {LENGTHS[0]!r}."
            )
        axis = max(stream.axes[name] for stream in own if stream is not None)
        parts = [batch[name].movedim(axis, 1) for batch in batches]
        at_start = any(map(pads_at_start, masks))
        parts = widened(parts, _filler(parts, masks, name), at_start)
        for batch, part in zip(padded, parts, strict=True):
            batch[name] = part.movedim(1, axis)
    return list(padded)


def pads_at_start(mask: torch.Tensor) -> bool:
    return bool((mask.any(dim=1) & ~mask[:, 0]).any())


def widened(parts: list[torch.Tensor], filler: float, at_start: bool) -> list[torch.Tensor]:
    """Each with as many steps as the longest."""
    length, found = max(part.shape[1] for part in parts), []
    for part in parts:
        more = part.new_full((len(part), length - part.shape[1], *part.shape[2:]), filler)
        found.append(torch.cat([more, part] if at_start else [part, more], dim=1))
    return found


def repacked(padded: torch.Tensor, like: PackedSequence, lengths: torch.Tensor) -> torch.Tensor:
    """The `data` of `like`, taken from its padded form."""
    if like.sorted_indices is not None:
        padded, lengths = padded[like.sorted_indices], lengths[like.sorted_indices.cpu()]
    return pack_padded_sequence(padded, lengths, batch_first=True).data


def _filler(parts: list[torch.Tensor], masks: list[torch.Tensor], name: str) -> float:
    """What the loader pads with: some models find positions from the padding token."""
    for part, mask in zip(parts, masks, strict=True):
        if (padding := part[~mask]).numel():
            return padding.flatten()[0].item()
    return IGNORED if name == LABELS else name.endswith("key_padding_mask")
