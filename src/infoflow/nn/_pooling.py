"""From a layer's output, with its positions and its padding, to one vector for each row."""

import math
from typing import Literal

import numpy as np
import torch

from infoflow._errors import InputError
from infoflow.nn._sites import Site
from infoflow.nn._taps import TappedModel

Pool = Literal["auto", "mean", "first", "last", "none", "tokens"] | None
POOLS = ("auto", "mean", "first", "last", "none")

# Maps of up to this many units cost little more to read whole, and their mean loses much.
_WIDEST_UNPOOLED = 2048


def choose_pools(sites: list[Site], pool: Pool) -> dict[str, str]:
    """Layers with positions all get the same, so that they can be compared."""
    spread = [site for site in sites if site.position_axes]
    if pool == "auto":
        is_small = all(site.width <= _WIDEST_UNPOOLED and not site.steps for site in spread)
        pool = "none" if is_small else "mean"
    return {site.name: pool if pool and site.position_axes else "none" for site in sites}


def require_poolable(site: Site, unknown_padding: str | None) -> None:
    if site.has_unknown_features:
        shape = tuple("rows" if a == site.batch_axis else n for a, n in enumerate(site.shape))
        raise InputError(
            f"it cannot be told which axis of layer {site.name!r}, shaped "
            f"({', '.join(map(str, shape))}), holds its features. Pass feature_axis=, such as 1 "
            "for channels first or -1 for channels last."
        )
    if unknown_padding:
        raise InputError(
            f"the padding of layer {site.name!r} cannot be told: {unknown_padding}. Pass mask= "
            "with the name of an entry of inputs that is 1 at that layer's real steps, or "
            "mask=False if it has no padding."
        )


def pooled(
    tapped: TappedModel, pools: dict[str, str], site: Site, output: torch.Tensor, rows: np.ndarray
) -> torch.Tensor:
    """Rows first. With "none" the other axes stay as they are, and padding is 0."""
    pool, is_real = pools[site.name], site.is_real(tapped, rows, output)
    output = output.to(torch.promote_types(output.dtype, torch.float32))
    if site.steps:
        output = output.masked_fill(~is_real, 0)
    if pool == "none":
        return output.movedim(site.batch_axis, 0)
    values, is_real = by_position(site, output), by_position(site, is_real.expand_as(output))
    flags = is_real[..., 0].int()
    if pool == "mean":
        return values.sum(dim=1) / flags.sum(dim=1, keepdim=True).clamp(min=1)
    places = flags.argmax(dim=1) if pool == "first" else -1 - flags.flip(1).argmax(dim=1)
    return values[torch.arange(len(values), device=values.device), places]


def moments(
    tapped: TappedModel, site: Site, output: torch.Tensor, rows: np.ndarray
) -> torch.Tensor:
    """(row, 3, unit): counts, sums and sums of squares. A sequence's real steps share units."""
    if site.steps:
        is_real = site.is_real(tapped, rows, output).expand_as(output)
        values, counts = (by_position(site, own).cpu().double() for own in (output, is_real))
    else:
        values = site.to_rows(output, output.shape[site.batch_axis])[:, None].cpu().double()
        counts = torch.ones_like(values)
    values = values.masked_fill(counts == 0, 0)
    return torch.stack([own.sum(dim=1) for own in (counts, values, values**2)], dim=1)


def by_position(site: Site, output: torch.Tensor) -> torch.Tensor:
    """(row, position, feature)."""
    features = [] if site.feature_axis is None else [site.feature_axis]
    ordered = output.permute(site.batch_axis, *site.position_axes, *features)
    n_positions = math.prod(output.shape[axis] for axis in site.position_axes)
    return ordered.reshape(len(ordered), n_positions, -1)
