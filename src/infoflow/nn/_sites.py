"""Which tapped layers run, in what order, and what each axis of their outputs means."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any, Literal

import numpy as np
import torch

from infoflow._errors import InputError
from infoflow.nn._features import feature_axis
from infoflow.nn._padding import LABELS, unread_mask
from infoflow.nn._steps import Steps, follow_streams, measure_lengths, steps_by_size
from infoflow.nn._taps import Call, TappedModel
from infoflow.nn._tracing import LARGE, MODEL_ERRORS, SMALL, Trace, trace

FeatureAxis = int | Mapping[str, int] | None
Mask = str | Literal[False] | Mapping[str, str | Literal[False]] | None

_ROWS_PER_SEARCH = 256


@dataclass(frozen=True)
class Site:
    """One call of one layer. `sigma` is 0 without noise; `cost` is the work per row to get here."""

    call: Call
    name: str
    sigma: float
    shape: torch.Size  # on a trial batch
    batch_axis: int
    feature_axis: int | None  # any other axes are positions
    cost: float
    steps: tuple[Steps, ...] = ()  # the axes that run along a padded sequence
    has_unknown_features: bool = False
    unknown_streams: tuple[str, ...] = ()  # whose padding may be in here, but not known where
    is_declared: bool = False  # the user said what its padding is
    n_trial_steps: int = 0  # the second size of the first input, on the trial batch

    @property
    def width(self) -> int:
        return self.shape.numel() // LARGE

    @property
    def position_axes(self) -> list[int]:
        others = self.batch_axis, self.feature_axis
        return [axis for axis in range(len(self.shape)) if axis not in others]

    def to_rows(self, output: torch.Tensor, n_rows: int) -> torch.Tensor:
        if output.numel() != n_rows * self.width:
            raise InputError(_no_row_each(self.name))
        return output.movedim(self.batch_axis, 0).reshape(n_rows, self.width)

    def is_real(self, tapped: TappedModel, rows: np.ndarray, output: torch.Tensor) -> torch.Tensor:
        """False at the padding of the output for those rows, in a shape that broadcasts."""
        found = output.new_ones([1] * output.ndim, dtype=torch.bool)
        for steps in self.steps:
            own = steps.mask(tapped, self.call, rows, output.shape[steps.axis]).to(output.device)
            own = own.reshape(*own.shape, *[1] * (output.ndim - 2))
            found = found & own.movedim((0, 1), (self.batch_axis, steps.axis))
        return found

    def from_rows(self, rows: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
        shape = like.movedim(self.batch_axis, 0).shape
        return rows.to(like).reshape(shape).movedim(0, self.batch_axis)


def declared_masks(mask: Mask) -> tuple[str, ...]:
    names = list(mask.values()) if isinstance(mask, Mapping) else [] if mask is None else [mask]
    if not all(isinstance(name, str) or name is False for name in names):
        raise InputError(
            "mask must be the name of an entry of inputs, False, or a mapping from layers to those"
        )
    return tuple(dict.fromkeys(name for name in names if name))


def find_sites(tapped: TappedModel, features: FeatureAxis = None, mask: Mask = None) -> list[Site]:
    """The batch axis is the one that grows with the batch, so sequences may come time first."""
    small = _try_out(tapped)
    if tapped.longest:
        _find_longest_sequences(tapped)
        small = trace(tapped, SMALL)
    large = trace(tapped, LARGE)
    n_calls = Counter(name for name, _ in large.calls)
    names = {
        call: call[0] if n_calls[call[0]] == 1 else f"{call[0]}#{call[1] + 1}"
        for call in large.calls
    }
    for call, traced in large.calls.items():
        axis = _batch_axis(small.calls.get(call, traced).shape, traced.shape, names[call])
        if traced.shape[axis] > LARGE:
            tapped.folds[call] = axis, _has_rows_inside(traced.output, axis)
    if tapped.folds:
        small, large = trace(tapped, SMALL), trace(tapped, LARGE)
    followed, untried = follow_streams(tapped, large)
    sites = []
    for call, traced in large.calls.items():
        name, shape = names[call], traced.shape
        batch = _batch_axis(small.calls[call].shape, shape, name)
        # A sequence that was flattened has no steps left.
        steps = [own for own in followed[call] if len(shape) > 2 or own.kind == "same"]
        site = Site(call, name, tapped.sigmas[call[0]], shape, batch, None, traced.cost / LARGE)
        first = next(iter(tapped.examples.tensors.values()))
        site = replace(site, n_trial_steps=first.shape[1] if first.ndim > 1 else 0)
        site = replace(site, steps=tuple(own for own in steps if own.axis != batch))
        site = _with_features(site, tapped, large, _for_layer(features, site))
        site = _with_untried(site, tapped, large, untried[call])
        sites.append(_with_declared(site, tapped, _for_layer(mask, site)))
    for role, option in (("feature_axis", features), ("mask", mask)):
        for pattern in option if isinstance(option, Mapping) else ():
            if not any(_for_layer({pattern: True}, site) for site in sites):
                raise InputError(f"{role} names {pattern!r}, which is none of the layers read")
    return sites


def find_padding(tapped: TappedModel, sites: list[Site]) -> dict[str, str]:
    """Readies the sites for the present examples. Says why, of those whose padding is not known."""
    streams, found = tapped.examples.streams, {}
    unmeasured = measure_lengths(tapped, [(site.call, own) for site in sites for own in site.steps])
    unread = unread_mask(tapped.examples.tensors, streams)
    for site in sites:
        if site.call in unmeasured or any(not streams[s].mask.all() for s in site.unknown_streams):
            found[site.name] = "its steps cannot be matched to those of the padded inputs"
        elif unread and site.position_axes and not site.steps and not site.is_declared:
            found[site.name] = f"it is not known how {unread!r} marks padding"
    return found


def _for_layer(option: Any, site: Site) -> Any:
    if not isinstance(option, Mapping):
        return option
    names = site.name, site.call[0]
    matches = (own for key, own in option.items() if any(fnmatchcase(n, key) for n in names))
    return next(matches, None)


def _with_features(site: Site, tapped: TappedModel, traced: Trace, declared: Any) -> Site:
    taken = [own.axis for own in site.steps]
    free = [axis for axis in site.position_axes if axis not in taken]
    if declared is not None and len(free) > 1:
        ndim = len(site.shape)
        if declared not in [*free, *(axis - ndim for axis in free)]:
            raise InputError(
                f"feature_axis must be one of {free} for layer {site.name!r}, not {declared!r}"
            )
        return replace(site, feature_axis=int(declared) % ndim)
    if not free:
        return site
    found = feature_axis(tapped, traced, site.call, free)
    if found is None:
        return replace(site, feature_axis=free[-1], has_unknown_features=True)
    return replace(site, feature_axis=found)


def _with_untried(site: Site, tapped: TappedModel, traced: Trace, untried: list[str]) -> Site:
    if site.steps or not untried or not site.position_axes:
        return site
    streams = {name: tapped.examples.streams[name] for name in untried}
    found = steps_by_size(traced, site.call, site.position_axes, streams)
    if found is None:
        return replace(site, unknown_streams=tuple(untried))
    return replace(site, steps=tuple(found))


def _with_declared(site: Site, tapped: TappedModel, mask: str | Literal[False] | None) -> Site:
    if mask is None or not site.position_axes:
        return site
    site = replace(site, unknown_streams=(), is_declared=True)
    if mask is False:
        return replace(site, steps=())
    n_steps, streams = tapped.examples.tensors[mask].shape[1], tapped.examples.streams
    axes = [axis for axis in site.position_axes if site.shape[axis] == n_steps]
    if len(axes) == 1:
        return replace(site, steps=(Steps(axes[0], mask, "declared"),))
    if site.steps and all(mask in streams[own.source].axes for own in site.steps):
        return site
    raise InputError(
        f"mask {mask!r} has {n_steps:,} steps, but layer {site.name!r} has positions of shape "
        f"{tuple(site.shape[axis] for axis in site.position_axes)}"
    )


def _try_out(tapped: TappedModel) -> Trace:
    """Only the model can say whether it needs its labels, and whole numbers as floats."""
    errors, whole = [], tapped.examples
    for with_labels, as_floats in ((False, False), (True, False), (False, True), (True, True)):
        tapped.with_labels, tapped.as_floats = with_labels, as_floats
        try:
            tapped.use(whole)
            return trace(tapped, SMALL)
        except MODEL_ERRORS as error:
            if isinstance(error, InputError) and not with_labels:
                raise
            errors.append(error)
    shapes = ", ".join(
        f"{tuple(tensor.shape)}" + f" for {name!r}" * (len(whole.tensors) > 1)
        for name, tensor in whole.tensors.items()
    )
    lacks_labels = whole.arguments.may_take_labels and whole.labels is None
    hint = f" If it needs its labels, put them in inputs as {LABELS!r}." * lacks_labels
    raise InputError(f"the model fails on inputs of shape {shapes}: {errors[0]}{hint}") from errors[
        0
    ]


def _find_longest_sequences(tapped: TappedModel) -> None:
    rows = tapped.examples.longest_first(np.arange(len(tapped.examples)))
    for batch in np.array_split(rows, 1 + len(rows) // _ROWS_PER_SEARCH):
        tapped.run(batch, lambda call, output: output)


def _batch_axis(small: torch.Size, large: torch.Size, name: str) -> int:
    changed = [axis for axis, (a, b) in enumerate(zip(small, large, strict=False)) if a != b]
    if len(changed) != 1 or small.numel() * LARGE != large.numel() * SMALL or not large.numel():
        raise InputError(_no_row_each(name))
    return changed[0]


def _has_rows_inside(output: torch.Tensor, axis: int) -> bool:
    """Whether an axis is (position, row) and not (row, position). The trial's rows are equal."""
    output = output.movedim(axis, 0).float()
    outside, inside = output.unflatten(0, (LARGE, -1)), output.unflatten(0, (-1, LARGE))
    return bool(4 * inside.var(dim=1).mean() < outside.var(dim=0).mean())


def _no_row_each(name: str) -> str:
    return (
        f"layer {name!r} does not give an output of the same size for every row of the inputs. If "
        "it follows pad_packed_sequence, give that a total_length."
    )
