"""Sequences of unequal length: batches padded to their own longest row, and packed sequences."""

from collections.abc import Mapping

import torch
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence

from infoflow._errors import InputError

MASK = "attention_mask"
LENGTHS = ("lengths", "length", "lens", "seq_lens", "seq_lengths")

Batch = Mapping[str, torch.Tensor]


def lengths_of(batch: Batch) -> torch.Tensor | None:
    return next((batch[name] for name in LENGTHS if name in batch and batch[name].ndim == 1), None)


def real_steps(batch: Batch) -> torch.Tensor | None:
    """Rows by steps, false at padding."""
    if MASK in batch and batch[MASK].ndim == 2:
        return batch[MASK] != 0
    for name, marks in batch.items():  # torch's own layers mark the padding instead
        if name.endswith("key_padding_mask") and marks.ndim == 2:
            return marks == 0
    sequences, lengths = [part for part in batch.values() if part.ndim > 1], lengths_of(batch)
    if lengths is not None and sequences:
        return steps_within(lengths, sequences[0].shape[1])
    # A bare "mask" may mean anything, so it counts only if it looks like padding at the end.
    if "mask" in batch and sequences and batch["mask"].shape == sequences[0].shape[:2]:
        mask = batch["mask"] != 0
        if mask[:, 0].all() and (mask[:, 1:] <= mask[:, :-1]).all():
            return mask
    return None


def steps_within(lengths: torch.Tensor, n_steps: int) -> torch.Tensor:
    return torch.arange(n_steps, device=lengths.device) < lengths[:, None]


def padded_alike(batches: list[Batch]) -> list[Batch]:
    """The batches at the length of the longest, padded on the side that their masks show."""
    uneven = [name for name in batches[0] if len({b[name].shape[1:2] for b in batches}) > 1]
    if not uneven:
        return batches
    masks = [mask for mask in map(real_steps, batches) if mask is not None]
    if len(masks) < len(batches):
        raise InputError(
            "the batches of inputs differ in length, and more padding could change the model's "
            f"output. Pad all to one length, or make each batch a mapping with {MASK!r} or "
            f"{LENGTHS[0]!r}."
        )
    at_start = not all(mask[:, 0].all() for mask in masks)
    padded = [dict(batch) for batch in batches]
    for name in uneven:
        length = max(batch[name].shape[1] for batch in batches)
        filler = _filler(batches, masks, name)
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


def _filler(batches: list[Batch], masks: list[torch.Tensor], name: str) -> float:
    """What the loader pads with: some models find positions from the padding token."""
    for batch, mask in zip(batches, masks, strict=True):
        if mask.shape == batch[name].shape[:2]:
            padding = batch[name][~mask]
            if padding.numel():
                return padding.flatten()[0].item()
    return name.endswith("key_padding_mask")
