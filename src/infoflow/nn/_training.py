"""For the training loop: when to measure, and a step that keeps layers from clustering."""

from collections.abc import Iterable

import numpy as np
import torch

from infoflow._errors import InputError, require_count, require_positive
from infoflow.nn._modules import find_layers, named_layers

_WEIGHTED = (torch.nn.Linear, torch.nn.Conv1d, torch.nn.Conv2d, torch.nn.Conv3d)


def log_steps(last: int, count: int = 30) -> list[int]:
    """`count` distinct steps from 0 to `last`, as evenly spaced in the logarithm as they can be.

    Returns:
        The steps in order; all of them, if there are fewer than `count`.

    >>> log_steps(1000, 5)
    [0, 1, 10, 100, 1000]
    """
    require_count("last", last)
    require_count("count", count, minimum=2)
    steps = [0, 1] if count > 2 else [0]
    while len(steps) < count - 1 and steps[-1] < last - 1:
        ratio = (last / steps[-1]) ** (1 / (count - len(steps)))
        steps.append(int(np.clip(round(steps[-1] * ratio), steps[-1] + 1, last - 1)))
    return sorted({*steps, int(last)})


def orthonormality_step(
    model: torch.nn.Module, layers: str | Iterable[str] | None = None, *, alpha: float = 1e-4
) -> None:
    """Move weights towards orthonormal, in place: W ← W − alpha·(W Wᵀ W − W).

    Call it after each optimiser step. `layers` defaults to every dense and convolutional layer
    but the last. A convolution's kernel is read as one row per output channel.

    References:
        Goldfeld et al. (2019), Estimating information flow in deep neural networks.

    >>> layer = torch.nn.Linear(1, 1)
    >>> _ = torch.nn.init.constant_(layer.weight, 2)
    >>> orthonormality_step(layer, "", alpha=0.125)
    >>> layer.weight.item()
    1.25
    """
    require_positive("alpha", alpha)
    if layers is None:
        weighted = [pair for pair in named_layers(model).items() if isinstance(pair[1], _WEIGHTED)]
        found = dict(weighted[:-1])
    else:
        found = find_layers(model, layers)
    weights = {name: module._parameters.get("weight") for name, module in found.items()}
    matrices = [weight for weight in weights.values() if weight is not None and weight.ndim > 1]
    for name, weight in weights.items():
        if weight is None or weight.ndim < 2:
            raise InputError(f"layer {name!r} has no weight matrix of its own")
    with torch.no_grad():
        for weight in matrices:
            rows = weight.flatten(1)
            cubed = rows @ rows.T @ rows if len(rows) <= rows.shape[1] else rows @ (rows.T @ rows)
            weight.sub_((cubed - rows).view_as(weight), alpha=alpha)
