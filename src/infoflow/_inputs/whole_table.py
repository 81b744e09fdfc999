"""Every column of a table as it comes, where one that cannot be read must not stop the rest."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from infoflow._errors import InputError
from infoflow._inputs.column import Variable
from infoflow._inputs.gap_codes import Missing
from infoflow._inputs.reading import (
    _is_table,
    _open_table,
    _read_column,
    read_variable,
    split_columns,
)
from infoflow._inputs.sample import (
    DiscreteSpec,
    _apply_kinds,
    _common_length,
    _refuse_unusable,
    _require_same_index,
)

# These roles are checked with the rows.
_OF_ROWS = {"groups", "weights"}


def read_whole_table(
    data: Any, columns: Any, roles: Mapping[str, Any], discrete: DiscreteSpec, missing: Missing
) -> tuple[dict[str, Variable], dict[str, str]]:
    """The variable of each role, and of "columns"; and why any column could not be read.

    `columns` holds labels, or is None for all. It never yields a column that has another role.
    The labels of a 2-D array are its positions.
    """
    if not _is_table(data):
        data = dict(enumerate(own for own, _ in split_columns(data, "data", None, False)))
    _require_same_index({"data": data, **roles}, data)
    variables = {
        role: read_variable(source, role, data, missing=() if role in _OF_ROWS else missing)
        for role, source in roles.items()
    }
    labels, column_at = _open_table(data)
    taken = {c.name for variable in variables.values() for c in variable}
    found, unreadable = [], {}
    if columns is not None:
        is_one = isinstance(columns, str | int | np.integer)
        chosen = [columns] if is_one else list(columns)
        found = list(read_variable(chosen, "columns", data, missing=missing))
    for place, name in enumerate(map(str, labels if columns is None else ())):
        try:
            found += [_read_column(column_at(place), name, missing)] if name not in taken else []
        except InputError as error:
            unreadable[name] = str(error)
    variables["columns"] = tuple(column for column in found if column.name not in taken)
    if columns is None:
        variables["columns"] = _of_one_length(variables, unreadable)
    names = [column.name for column in variables["columns"]]
    if len(set(names)) < len(names):
        name = next(name for name in names if names.count(name) > 1)
        raise InputError(f"{names.count(name)} columns are named {name!r}; rename all but one")
    if not names:
        raise InputError(next(iter(unreadable.values()), "there is no column to measure"))
    _common_length({"columns": variables["columns"]} | variables)
    variables = _apply_kinds(variables, discrete)
    for role in roles.keys() - _OF_ROWS:
        for column in variables[role]:
            _refuse_unusable(column)
    return variables, unreadable


def _of_one_length(variables: Mapping[str, Variable], unreadable: dict[str, str]) -> Variable:
    """A mapping of arrays may hold others beside its columns, such as a list of their names."""
    columns = variables["columns"]
    asked = [column for role, side in variables.items() if role != "columns" for column in side]
    lengths = Counter(len(column.values) for column in asked or columns)
    n_rows = max(lengths, key=lambda length: length * lengths[length], default=0)
    kept = tuple(column for column in columns if len(column.values) == n_rows)
    if len(kept) < 2 - bool(asked):  # then the lengths are the fault to report
        return columns
    for column in columns:
        if len(column.values) != n_rows:
            unreadable[column.name] = f"it has {len(column.values):,} rows, not {n_rows:,}"
    return kept
