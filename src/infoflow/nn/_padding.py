"""Sequences of unequal length: batches padded to their own longest row, and packed sequences."""

from collections.abc import Mapping

import torch
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence

from infoflow._errors import InputError

MASK = "attention_mask"
_LENGTHS = ("lengths", "length")

Batch = Mapping[str, torch.Tensor]


def padded_alike(batches: list[Batch]) -> list[Batch]:
    """The batches at the length of the longest, padded on the side that their masks show."""
    uneven = [name for name in batches[0] if len({b[name].shape[1:2] for b in batches}) > 1]
    if not uneven:
        return batches
    if not batches[0].keys() & {MASK, *_LENGTHS}:
        raise InputError(
            "the batches of inputs differ in length, and more padding could change the model's "
            f"output. Pad all to one length, or make each batch a mapping with {MASK!r} or "
            f"{_LENGTHS[0]!r}."
        )
    at_start = any((batch[MASK][:, 0] == 0).any() for batch in batches if MASK in batch)
    padded = [dict(batch) for batch in batches]
    for name in uneven:
        length, filler = max(batch[name].shape[1] for batch in batches), _filler(batches, name)
        for batch in padded:
            tensor = batch[name]
            more = tensor.new_full(
                (len(tensor), length - tensor.shape[1], *tensor.shape[2:]), filler
            )
            batch[name] = torch.cat([more, tensor] if at_start else [tensor, more], dim=1)
    return list(padded)


def repacked(padded: torch.Tensor, like: PackedSequence, lengths: torch.Tensor) -> torch.Tensor:
    """The `data` of `like`, taken from its padded form."""
    if like.sorted_indices is not None:
        padded, lengths = padded[like.sorted_indices], lengths[like.sorted_indices.cpu()]
    return pack_padded_sequence(padded, lengths, batch_first=True).data


def _filler(batches: list[Batch], name: str) -> float:
    """What the loader pads with: some models find positions from the padding token."""
    for batch in batches:
        if MASK in batch and batch[MASK].shape == batch[name].shape[:2]:
            padding = batch[name][batch[MASK] == 0]
            if padding.numel():
                return padding.flatten()[0].item()
    return 0
