"""Rows that are not independent draws: groups, series and repeats."""

from dataclasses import replace
from typing import Literal

import numpy as np

from infoflow._errors import InputError, require_choice
from infoflow._inputs.column import Column, joint_states
from infoflow._inputs.sample import Sample

Serial = bool | Literal["auto"]

_FEWEST_GROUPS, _ENOUGH_GROUPS = 5, 15
_FEWEST_SERIAL_ROWS, _MOST_SERIAL_ROWS = 100, 20_000
# Fewer distinct values, or fewer that repeat, may well be categories or chance.
_FEWEST_DISTINCT, _FEWEST_REPEATED = 20, 5


def arrange_rows(sample: Sample, serial: Serial) -> tuple[Sample, np.ndarray, tuple[str, ...]]:
    """The sample with each group's rows together, the rows that it took, and warnings."""
    require_choice("serial", serial, ("auto", True, False))
    sample = replace(sample, serial=serial is True, is_serial_known=serial != "auto")
    if sample.groups is None:
        return sample, np.arange(sample.n_rows), ()
    order = np.argsort(sample.groups, kind="stable")
    n_groups = len(np.unique(sample.groups))
    if n_groups < _FEWEST_GROUPS:
        raise InputError(
            f"groups= needs at least {_FEWEST_GROUPS} groups, and there are {n_groups}. To compare "
            "rows within a few groups, pass them as a condition (given=)."
        )
    few = f"There are only {n_groups} groups, so the error between them is known only roughly."
    # To whatever does not read the groups themselves, they are then stretches of a series.
    sample = replace(sample.take(order), serial=True, is_serial_known=True)
    return sample, order, (few,) * (n_groups < _ENOUGH_GROUPS)


def looks_serial(sample: Sample) -> bool:
    """Whether both sides have a column whose neighbouring rows are alike."""
    return sample.n_rows >= _FEWEST_SERIAL_ROWS and all(
        any(map(_is_autocorrelated, side)) for side in (sample.x, sample.y)
    )


def _is_autocorrelated(column: Column) -> bool:
    """Sorting a table makes rows √n apart nearly as alike as adjacent ones; time does not."""
    ranks = column.codes[:_MOST_SERIAL_ROWS].astype(float)
    near, far = (np.mean((ranks[k:] - ranks[:-k]) ** 2) for k in (1, int(len(ranks) ** 0.5)))
    return bool(far - near > 0.3 * 2 * ranks.var() + 8 * far / len(ranks) ** 0.5)


def without_repeats(sample: Sample) -> tuple[Sample, tuple[str, ...]]:
    """Drop copies of whole rows, where some measurement shows that they cannot be chance."""
    measured = [column for column in sample.x + sample.y if _is_measurement(column)]
    if sample.serial or not any(column.tied_share > 0.02 for column in measured):
        return sample, ()
    states = joint_states(sample.columns, sample.n_rows)
    counts = np.bincount(states)
    # A state far commoner than the rest is an atom, such as zeros in every column.
    is_copied = (counts > 1) & (counts <= 10 * np.median(counts))
    is_telling = any(column.n_levels > 0.9 * len(counts) for column in measured)
    if not is_telling or is_copied.sum() < max(_FEWEST_REPEATED, 0.01 * len(counts)):
        return sample, ()
    kept = ~is_copied[states]
    kept[np.unique(states, return_index=True)[1]] = True
    note = (
        f"{np.sum(~kept):,} of {sample.n_rows:,} rows repeat another row exactly, as when a table "
        "is stacked, joined or resampled. Such duplicates add no evidence, so each counts once."
    )
    return sample.take(np.flatnonzero(kept)), (note,)


def _is_measurement(column: Column) -> bool:
    """Counts and rounded values lie on a grid, where equal values are no surprise."""
    if column.nominal or column.n_levels < _FEWEST_DISTINCT or not column.tied_share:
        return False
    gaps = np.diff(np.unique(column.values))
    return bool(np.mean(gaps < 1.5 * gaps.min()) < 0.2)


def without_lone_levels(sample: Sample) -> tuple[Sample, tuple[str, ...]]:
    """A row that is alone in a condition's category has no other to be compared with."""
    notes, kept = [], np.ones(sample.n_rows, dtype=bool)
    for column in sample.z:
        alone = column.nominal and column.counts[column.codes] == 1
        if column.tied_share >= 0.1 and np.sum(alone) > 0.02 * sample.n_rows:
            kept &= ~np.asarray(alone)
            notes.append(
                f"Left out {np.sum(alone):,} of {sample.n_rows:,} rows that are alone in their "
                f"category of {column.name!r}, where nothing can be compared."
            )
    return (sample.take(np.flatnonzero(kept)), tuple(notes)) if notes else (sample, ())
