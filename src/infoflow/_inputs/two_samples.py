"""Two samples of the same columns, stacked before they are encoded so that their codes agree."""

from dataclasses import replace
from typing import Any

import numpy as np

from infoflow._errors import InputError
from infoflow._inputs.column import Column
from infoflow._inputs.encoding import encode
from infoflow._inputs.reading import read_cells, split_columns
from infoflow._inputs.sample import DiscreteSpec, NanPolicy, Sample, read_complete_roles


def read_two_samples(
    p: Any, q: Any, data: Any, discrete: DiscreteSpec, nan_policy: NanPolicy
) -> tuple[Sample, dict[str, tuple[str, ...]]]:
    """The rows of p and then those of q as x, with y = 1 for p; and each sample's names."""
    first, second = (split_columns(*own, data, True) for own in ((p, "p"), (q, "q")))
    if not first or len(first) != len(second):
        raise InputError(
            f"p and q must have the same columns, but p has {len(first)} and q has {len(second)}"
        )
    by_name = {name: (source, name) for source, name in second}
    if sorted(by_name) == sorted(name for _, name in first):
        second = [by_name[name] for _, name in first]

    # Each sample is checked alone, so that an error points at one of its own rows.
    sizes, names = [], {}
    for role, side in (("p", first), ("q", second)):
        columns = {place: _stacked([own]) for place, own in enumerate(side)}
        columns = {place: replace(column, doubt="") for place, column in columns.items()}
        kept, n_omitted = read_complete_roles({role: columns}, None, None, nan_policy)
        sizes.append(len(kept[role][0].values) + n_omitted)
        names[role] = tuple(name for _, name in side)
    stacked = dict(enumerate(map(_stacked, zip(first, second, strict=True))))
    is_p = Column("sample", np.repeat([1.0, 0.0], sizes), nominal=True)
    kept, n_omitted = read_complete_roles({"p": stacked}, None, discrete, nan_policy)
    is_complete = ~np.any([np.isnan(column.values) for column in stacked.values()], axis=0)
    sample = Sample(kept["p"], (is_p.take(is_complete),), (), sum(sizes) - n_omitted, n_omitted)
    return sample, names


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
