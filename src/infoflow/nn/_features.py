"""Which axis of a layer's output holds its features. The others are positions."""

import torch

from infoflow.nn._taps import Call, TappedModel
from infoflow.nn._tracing import LARGE, Trace, trace

_LANDMARKS_TRIED = 3


def feature_axis(tapped: TappedModel, traced: Trace, call: Call, free: list[int]) -> int | None:
    """One of the `free` axes, or None if that cannot be told."""
    own = traced.calls[call]
    shape, n_before = own.shape, own.n_landmarks
    wide = [axis for axis in free if shape[axis] > 1]
    if len(free) == 1 or not wide:
        return free[-1]

    def only_axis(other: torch.Size | None, axis: int) -> int | None:
        """Where `other` is this shape in some order, and no position is as long as its features."""
        if other is None or sorted(other) != sorted(shape):
            return None
        matches = [place for place in free if shape[place] == other[axis]]
        return matches[0] if len(matches) == 1 else None

    for place in reversed(range(max(n_before - _LANDMARKS_TRIED, 0), n_before)):
        landmark = traced.landmarks[place]
        found = only_axis(landmark.shape, landmark.axis)
        if found is None and len(wide) > 1:
            shaken = trace(tapped, LARGE, shaken=place, may_fail=True).calls.get(call, own)
            found = _confined_axis(shaken.output, own.output, wide)
        if found is not None:
            return found
    for landmark in traced.landmarks[n_before : n_before + 1]:
        if (found := only_axis(landmark.input_shape, landmark.axis)) is not None:
            return found
    if len(wide) == 1 and n_before:
        return wide[0]
    sizes = [shape[axis] for axis in free]
    if len(free) == 3 and sizes[0] != sizes[2] and sizes[1] in (sizes[0], sizes[2]):
        return free[0] if sizes[1] == sizes[2] else free[2]  # beside a square map
    if not n_before and any(shape[1:] == t.shape[1:] for t in tapped.examples.tensors.values()):
        # As torch takes them, a sequence has its features last and an image its channels first.
        return free[-1] if len(free) < 3 else free[0]
    return None


def _confined_axis(shaken: torch.Tensor, calm: torch.Tensor, axes: list[int]) -> int | None:
    """Noise in one feature of an earlier layer shows at one index of the features' axis."""
    if shaken.shape != calm.shape:
        return None
    changes, found = (shaken.float() - calm.float()).square(), []
    for axis in axes:
        shares = changes.movedim(axis, 0).flatten(1).sum(dim=1) / changes.sum()
        if shares.max() > (1 + 1 / len(shares)) / 2:  # halfway from even to all in one place
            found.append(axis)
    return found[0] if len(found) == 1 else None
