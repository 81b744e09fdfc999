"""Which axis of a layer's output holds its features. The others are positions."""

import torch

from infoflow.nn._taps import Call, TappedModel
from infoflow.nn._tracing import LARGE, Trace, trace

_LANDMARKS_TRIED = 3
_CONFINED = 0.55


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
    # As torch takes them, a sequence has its features last and an image its channels first.
    for tensor in tapped.examples.tensors.values():
        if len(free) == 2 and tensor.ndim in (2, 3) and tensor.shape[1] == sizes[0]:
            return free[-1]
        if len(free) > 2 and list(tensor.shape[2:]) == sizes[1:]:
            return free[0]
    return None


def _confined_axis(shaken: torch.Tensor, calm: torch.Tensor, axes: list[int]) -> int | None:
    """Noise in one feature of an earlier layer reaches every position, but only a few features."""
    if shaken.shape != calm.shape:
        return None
    changes, reaches = (shaken.float() - calm.float()).square(), {}
    for axis in axes:
        shares = changes.movedim(axis, 0).flatten(1).sum(dim=1) / changes.sum()
        reaches[axis] = float(1 / shares.square().sum()) / len(shares)  # 1 where all are alike
    first, second = sorted(axes, key=reaches.__getitem__)[:2]
    return first if reaches[first] < _CONFINED * reaches[second] else None
