"""The tensors of one batch: their shapes, class labels, blocks of rows and precision."""

import math
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor

from infoflow._errors import InputError

# Pairs of rows held at once: a few megabytes, and a batch of 512 is still a single block.
_BLOCK_PAIRS = 2**18
# Thinner blocks would spend their time reading the batch rather than multiplying.
_FEWEST_BLOCK_ROWS = 32


def read_rows(name: str, values: Any) -> Tensor:
    """As (row, column), with every further axis flattened."""
    if not isinstance(values, Tensor):
        raise InputError(f"{name} must be a torch tensor, not {type(values).__name__}")
    if values.is_complex():
        raise InputError(f"{name} is complex; pass torch.view_as_real({name})")
    if values.ndim == 0 or values.numel() == 0:
        raise InputError(
            f"{name} must have a row for each sample, but its shape is {tuple(values.shape)}"
        )
    return values if values.ndim == 2 else values.reshape(len(values), math.prod(values.shape[1:]))


def require_aligned(name: str, rows: Tensor, first_name: str, first: Tensor) -> None:
    if len(rows) != len(first):
        raise InputError(f"{name} has {len(rows)} rows, but {first_name} has {len(first)}")
    if rows.device != first.device:
        raise InputError(f"{name} is on {rows.device}, but {first_name} is on {first.device}")


def as_columns(name: str, rows: Tensor, width: int, dtype: torch.dtype) -> Tensor:
    """`width` columns of floats. One column of class indices becomes indicators."""
    if rows.shape[1] == width:
        return rows.to(dtype)
    if rows.shape[1] != 1 or rows.is_floating_point():
        raise InputError(f"{name} has {rows.shape[1]} columns, but {name}_dim is {width}")
    indicators = rows == torch.arange(width, device=rows.device)
    # A compiled graph cannot branch on values. There, a stray index has no indicator.
    if not torch.compiler.is_compiling() and not indicators.any(dim=1).all():
        raise InputError(
            f"{name} holds class indices from {int(rows.min())} to {int(rows.max())}, "
            f"but {name}_dim={width} allows 0 to {width - 1}"
        )
    return indicators.to(dtype)


def row_blocks(n_rows: int) -> list[slice]:
    """Blocks to compare with every row in turn, so that memory is linear in the batch."""
    size = max(_BLOCK_PAIRS // n_rows, _FEWEST_BLOCK_ROWS)
    return [slice(start, start + size) for start in range(0, n_rows, size)]


def same_class(labels: Tensor, block: slice) -> Tensor:
    """Whether each row of the block has the labels of each row of the batch."""
    return (labels[block, None] == labels).all(dim=2)


def without_autocast(device: torch.device) -> AbstractContextManager[object]:
    """Residuals, distances and log ratios are all small differences of large numbers."""
    # Torch 2.11 cannot trace the question of whether a device has autocast.
    has_autocast = torch.compiler.is_compiling() or torch.amp.is_autocast_available(device.type)
    is_on = has_autocast and torch.is_autocast_enabled(device.type)
    return torch.autocast(device.type, enabled=False) if is_on else nullcontext()
