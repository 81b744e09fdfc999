"""Which axes of a layer's output run along a padded input, and how many of their steps are real.

A row's real steps in a layer are those that it would have alone, with no padding.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import torch

from infoflow.nn._examples import Examples
from infoflow.nn._padding import Stream, pads_at_start, steps_within
from infoflow.nn._taps import Call, TappedModel
from infoflow.nn._tracing import LARGE, SMALL, Trace, fed, trace, trial_row

_SHORT = 16  # a shorter sequence is doubled for the trial, and a longer one halved
_LENGTHS_CHECKED = 4


@dataclass(frozen=True)
class Steps:
    """One axis of an output. `source` is a stream, or with "declared" an entry of the inputs."""

    axis: int
    source: str
    kind: Literal["same", "packed", "declared", "measured", "strided"] = "same"
    # For "measured": a row's length here, by its length in the inputs.
    lengths: dict[int, int] = field(default_factory=dict, compare=False)

    def mask(self, tapped: TappedModel, call: Call, rows: np.ndarray, size: int) -> torch.Tensor:
        """Rows by `size` steps, false at padding."""
        if self.kind == "packed":
            return tapped.packed_steps[call]
        if self.kind == "declared":
            return tapped.examples.tensors[self.source][rows, :size] != 0
        mask = tapped.examples.streams[self.source].mask[rows]
        if self.kind == "same":
            return mask[:, :size]
        if self.kind == "strided":
            return mask[:, :: mask.shape[1] // size]
        lengths = [self.lengths.get(length, size) for length in mask.sum(dim=1).tolist()]
        return steps_within(torch.tensor(lengths), size)


def follow_streams(
    tapped: TappedModel, traced: Trace
) -> tuple[dict[Call, list[Steps]], dict[Call, list[str]]]:
    """The axes that change with each stream's length. Size alone cannot tell steps from units.

    Also the streams that could not be tried on each call, since the model takes one length only.
    """
    examples, row = tapped.examples, trial_row(tapped.examples)
    steps: dict[Call, list[Steps]] = {call: [] for call in traced.calls}
    untried: dict[Call, list[str]] = {call: [] for call in traced.calls}
    for name, stream in examples.streams.items():
        n_steps, pending = stream.n_steps, [call for call in steps if call not in tapped.longest]
        lengths = [2 * n_steps + 1] * (n_steps < _SHORT) + [n_steps // 2, n_steps - 1]
        for length in filter(None, lengths):
            if not pending:
                break
            with fed(tapped, examples.resized(row, name, length)):
                resized = trace(tapped, LARGE, may_fail=True).calls
            for call in filter(resized.__contains__, pending):
                pairs = zip(traced.calls[call].shape, resized[call].shape, strict=False)
                for axis, (before, after) in enumerate(pairs):
                    is_same = after == length and before in (n_steps, stream.mask[row].sum())
                    if before != after:
                        steps[call].append(Steps(axis, name, "same" if is_same else "measured"))
            pending = [call for call in pending if call not in resized]
        for call in pending:
            untried[call].append(name)
    return steps | {call: [Steps(1, "", "packed")] for call in tapped.longest}, untried


def steps_by_size(
    traced: Trace, call: Call, axes: list[int], streams: Mapping[str, Stream]
) -> list[Steps] | None:
    """In a model of one length, the axes as long as an input or as a convolution of it."""
    own, found = traced.calls[call], []
    before = traced.landmarks[: own.n_landmarks]
    convolved = {mark.shape[2] for mark in before if mark.axis == 1 and len(mark.shape) == 3}
    for axis in axes:
        size = own.shape[axis]
        matches = [Steps(axis, name) for name, s in streams.items() if s.n_steps == size] or [
            Steps(axis, name, "strided")
            for name, stream in streams.items()
            if size in convolved and stream.n_steps % size == 0
        ]
        if len(matches) > 1:
            return None
        found += matches
    return found or None


def measure_lengths(tapped: TappedModel, axes: Iterable[tuple[Call, Steps]]) -> set[Call]:
    """Learns the lengths of the present examples. Returns the calls whose padding is not known."""
    examples, unknown = tapped.examples, set()
    measured = [(call, steps) for call, steps in axes if steps.kind == "measured"]
    for name in {steps.source for _, steps in measured}:
        own = [(call, steps) for call, steps in measured if steps.source == name]
        mask = examples.streams[name].mask
        lengths = mask.sum(dim=1)
        if pads_at_start(mask):
            unknown |= {call for call, _ in own}
            continue
        for length in lengths[lengths < mask.shape[1]].unique().tolist():
            found = [_predicted(steps.lengths, length) for _, steps in own]
            if None in found:
                alone = examples.resized(int((lengths == length).int().argmax()), name, length)
                with fed(tapped, alone):
                    calls = trace(tapped, SMALL, may_fail=True).calls
                found = [calls[c].shape[s.axis] if c in calls else None for c, s in own]
            for (call, steps), size in zip(own, found, strict=True):
                is_new = not steps.lengths
                if size is None or (
                    is_new and size > length and not _pads_last(tapped, call, steps, length)
                ):
                    unknown.add(call)
                else:
                    steps.lengths[length] = size
    return unknown


def _predicted(known: Mapping[int, int], length: int) -> int | None:
    """Convolutions and pools make ⌊(length + offset) / stride⌋ steps, and so does a chain of them.

    This is the answer where every stride and offset that fit the `known` lengths agree on it.
    """
    if length in known or len(known) < _LENGTHS_CHECKED:
        return known.get(length)
    lengths, sizes = np.array(list(known.items())).T
    if not np.ptp(sizes):
        return None
    strides = np.arange(1, 2 + np.ptp(lengths) // max(np.ptp(sizes) - 1, 1))
    offsets = strides[:, None] * sizes - lengths
    least, most = offsets.max(axis=1), offsets.min(axis=1) + strides - 1
    answers = np.unique(((length + np.array([least, most])) // strides)[:, least <= most])
    return int(answers[0]) if len(answers) == 1 and np.ptp(sizes) > 1 else None


def _pads_last(tapped: TappedModel, call: Call, steps: Steps, length: int) -> bool:
    """Steps that a model adds may come first, as a class token does, or after the padding."""
    examples: Examples = tapped.examples
    row = int((examples.streams[steps.source].mask.sum(dim=1) == length).int().argmax())
    outputs = []
    for one in (examples.resized(row, steps.source, length), examples.take(np.array([row]))):
        with fed(tapped, one):
            outputs.append(trace(tapped, SMALL).calls[call].output.movedim(steps.axis, 0).float())
    alone, padded = outputs
    if alone.shape[1:] != padded.shape[1:]:
        return False
    return bool(alone[-1].dist(padded[len(alone) - 1]) <= alone[-1].dist(padded[-1]))
