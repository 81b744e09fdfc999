"""Two samples of the same columns, stacked before they are encoded so that their codes agree."""

from dataclasses import replace
from typing import Any

import numpy as np

from infoflow._errors import InputError
from infoflow._inputs.column import Column
from infoflow._inputs.encoding import encode
from infoflow._inputs.reading import read_cells, split_columns
from infoflow._inputs.sample import (
    DiscreteSpec,
    NanPolicy,
    Rows,
    Sample,
    _apply_kinds,
    _refuse_unusable,
)


def read_two_samples(
    p: Any, q: Any, data: Any, discrete: DiscreteSpec, nan_policy: NanPolicy, rows: Rows
) -> dict[str, Sample]:
    """The columns of "p" and of "q", each as the x of a sample with a design of its own."""
    first, second = (split_columns(*own, data, True) for own in ((p, "p"), (q, "q")))
    if not first or len(first) != len(second):
        raise InputError(
            f"p and q must have the same columns, but p has {len(first)} and q has {len(second)}"
        )
    by_name = {name: (source, name) for source, name in second}
    if sorted(by_name) == sorted(name for _, name in first):
        second = [by_name[name] for _, name in first]

    sides, kept = {"p": first, "q": second}, {}
    for (role, side), own in zip(sides.items(), _for_each(rows), strict=True):
        # Each sample is checked alone, so that an error points at one of its own rows.
        columns = tuple(replace(_stacked([part]), doubt="") for part in side)
        for column in columns:
            _refuse_unusable(column)
        kept[role] = len(columns[0].values), *own.read({role: columns}, data, nan_policy)

    stacked = _apply_kinds({"p": tuple(map(_stacked, zip(first, second, strict=True)))}, discrete)
    samples, start = {}, 0
    for role, (n_rows, used, design, n_omitted) in kept.items():
        x = []
        for column, (_, name) in zip(stacked["p"], sides[role], strict=True):
            _refuse_unusable(column)
            x.append(replace(column.take(start + used), name=name))
        samples[role], start = Sample(tuple(x), (), (), design, n_omitted), start + n_rows
    return samples


def _for_each(rows: Rows) -> list[Rows]:
    """A pair has one value for each sample. None, a label or a flag stands for both."""
    pairs = []
    for keyword, value in rows._asdict().items():
        if value is None or np.isscalar(value):
            value = value, value
        if not isinstance(value, tuple | list) or len(value) != 2:
            raise InputError(f"{keyword} must be a pair here: that of p, and that of q")
        pairs.append(value)
    return [Rows(*own) for own in zip(*pairs, strict=True)]


def _stacked(parts: Any) -> Column:
    """`parts` are columns with their names, as `split_columns` gives them."""
    names = [name for _, name in parts]
    arrays, gaps, flags = zip(*(read_cells(*part) for part in parts), strict=True)
    kinds = {array.dtype.kind for array in arrays}
    if len(kinds) > 1 and not kinds <= set("biuf"):  # or NumPy would write numbers as text
        arrays = tuple(array.astype(object) for array in arrays)
    try:
        column = encode(np.concatenate(arrays), np.concatenate(gaps), names[0])
    except InputError:
        if len(parts) == 1:
            raise
        raise InputError(
            f"{names[0]!r} of p and {names[1]!r} of q hold different kinds of values"
        ) from None
    return replace(column, nominal=True, doubt="") if any(flags) else column
