"""The rows of X, Y and Z, checked to line up and to be finite."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from infoflow._errors import InputError, require_choice
from infoflow._inputs.column import Column, Variable, joint_states
from infoflow._inputs.labels import find_label
from infoflow._inputs.reading import indexes_of, read_variable
from infoflow._runtime import require_memory

NanPolicy = Literal["raise", "omit"]
DiscreteSpec = bool | str | int | Iterable[Any] | Mapping[Any, bool] | None


@dataclass(frozen=True)
class Sample:
    x: Variable
    y: Variable
    z: Variable
    n_rows: int
    n_omitted: int = 0
    # The rows are in time order, and rows close together depend on each other.
    serial: bool = False
    # The caller has settled that, so no test may decide otherwise.
    is_serial_known: bool = False
    # For each row, a code for the subject or cluster whose other rows it may depend on.
    groups: np.ndarray | None = None

    @property
    def columns(self) -> Variable:
        return self.x + self.y + self.z

    @property
    def names(self) -> dict[str, tuple[str, ...]]:
        sides = {"x": self.x, "y": self.y, "given": self.z}
        return {role: tuple(column.name for column in side) for role, side in sides.items()}

    def swapped(self) -> Self:
        return replace(self, x=self.y, y=self.x)

    def take(self, rows: np.ndarray) -> Self:
        x, y, z = (tuple(c.take(rows) for c in side) for side in (self.x, self.y, self.z))
        groups = None if self.groups is None else self.groups[rows]
        return replace(self, x=x, y=y, z=z, n_rows=len(rows), groups=groups)


def read_sample(
    x: Any,
    y: Any,
    given: Any,
    data: Any,
    discrete: DiscreteSpec,
    nan_policy: NanPolicy,
    groups: Any = None,
) -> Sample:
    variables = read_roles({"x": x, "y": y, "given": given}, data, discrete, groups)
    sample = Sample(variables["x"], variables["y"], variables["given"], _common_length(variables))
    labels = read_variable(groups, "groups", data)
    if labels:
        _common_length({"x": sample.x, "groups": labels})
        sample = replace(sample, groups=joint_states(labels, sample.n_rows))

    for column in sample.columns:
        _refuse_unusable(column)
    rows = complete_rows(sample.columns + labels, nan_policy)
    if len(rows) == sample.n_rows:
        return sample
    return replace(sample.take(rows), n_omitted=sample.n_rows - len(rows))


def read_roles(
    sources: Mapping[str, Any], data: Any, discrete: DiscreteSpec, groups: Any = None
) -> dict[str, Variable]:
    """Each argument's columns, with their kinds and their gaps. Only "given" may be empty."""
    _require_same_index({**sources, "groups": groups}, data)
    variables = {
        role: read_variable(source, role, data, flatten=True) for role, source in sources.items()
    }
    for role, variable in variables.items():
        if not variable and role != "given":
            raise InputError(f"{role} is empty")
    return _apply_kinds(variables, discrete)


def read_complete_roles(
    sources: Mapping[str, Any], data: Any, discrete: DiscreteSpec, nan_policy: NanPolicy
) -> tuple[dict[str, Variable], int]:
    """The same on the rows that have no gap, and the number of rows omitted."""
    variables = read_roles(sources, data, discrete)
    n_rows, columns = _common_length(variables), sum(variables.values(), ())
    for column in columns:
        _refuse_unusable(column)
    rows = complete_rows(columns, nan_policy)
    kept = {role: tuple(c.take(rows) for c in variable) for role, variable in variables.items()}
    return kept, n_rows - len(rows)


def complete_rows(columns: Variable, nan_policy: NanPolicy) -> np.ndarray:
    require_choice("nan_policy", nan_policy, ("raise", "omit"))
    gaps = np.zeros(len(columns[0].values), dtype=bool)
    for column in columns:
        if nan_policy == "raise":
            _refuse_missing(
                column, " To drop such rows, use nan_policy='omit' (--nan-policy omit)."
            )
        gaps |= np.isnan(column.values)
    return np.flatnonzero(~gaps)


def read_matrix(source: Any, role: str) -> np.ndarray:
    """Finite float64 values with one row per sample."""
    return np.column_stack([column.values for column in read_numbers(source, role)])


def read_numbers(source: Any, role: str) -> Variable:
    columns = _read_complete(source, role)
    for column in columns:
        if column.is_text:
            raise InputError(f"column {column.name!r} holds text, and {role} must be numbers")
    return columns


def read_points(source: Any, role: str) -> np.ndarray:
    """Like `read_matrix`, but any two categories are placed a distance of 1 apart."""
    columns = _read_complete(source, role)
    n_rows, width = len(columns[0].values), sum(c.n_levels if c.nominal else 1 for c in columns)
    require_memory(
        16 * n_rows * width,
        f"{role}, as {n_rows:,} points in {width:,} dimensions (one per category),",
        "Pass fewer rows, or merge rare categories.",
    )
    return np.column_stack(
        [c.indicators() / np.sqrt(2) if c.nominal else c.values for c in columns]
    )


def _read_complete(source: Any, role: str) -> Variable:
    _require_same_index({role: source})
    columns = read_variable(source, role)
    if not columns or not _common_length({role: columns}):
        raise InputError(f"{role} is empty")
    for column in columns:
        _refuse_unusable(column)
        _refuse_missing(column)
    return columns


def _require_same_index(sources: Mapping[str, Any], data: Any = None) -> None:
    indexed = [
        index for role, source in sources.items() for index in indexes_of(source, role, data)
    ]
    for role, index in indexed[1:]:
        first_role, first = indexed[0]
        if len(index) == len(first) and not index.equals(first):
            raise InputError(
                f"{first_role} and {role} have different indexes. Align them, or pass "
                ".to_numpy() to pair their rows by position."
            )


def _common_length(variables: Mapping[str, Variable]) -> int:
    first_role, (first, *_) = next(iter(variables.items()))
    for role, variable in variables.items():
        for column in variable:
            if len(column.values) != len(first.values):
                raise InputError(
                    f"the lengths differ: {first_role} ({first.name!r}) has {len(first.values)} "
                    f"rows, and {role} ({column.name!r}) has {len(column.values)}. Each row "
                    "must be one sample."
                )
    return len(first.values)


def _apply_kinds(variables: dict[str, Variable], discrete: DiscreteSpec) -> dict[str, Variable]:
    if discrete is None:
        return variables
    names = list(dict.fromkeys(c.name for variable in variables.values() for c in variable))
    if isinstance(discrete, bool | np.bool_):
        discrete = dict.fromkeys(names, bool(discrete))
    elif isinstance(discrete, str) or not isinstance(discrete, Iterable):
        discrete = [discrete]
    if not isinstance(discrete, Mapping):
        discrete = dict.fromkeys(discrete, True)

    wanted: dict[str, bool] = {}
    for label, nominal in discrete.items():
        if label in variables and label not in names:
            wanted |= {column.name: nominal for column in variables[label]}
        else:
            try:
                wanted[names[find_label(str(label), names)]] = nominal
            except InputError as error:
                raise InputError(f"discrete must name columns in use, but {error}") from None

    def with_kind(column: Column) -> Column:
        nominal = bool(wanted.get(column.name, column.nominal))
        if column.is_text and not nominal:
            raise InputError(f"column {column.name!r} holds text, so it cannot be continuous")
        return replace(column, nominal=nominal, doubt="" if column.name in wanted else column.doubt)

    return {role: tuple(map(with_kind, variable)) for role, variable in variables.items()}


def _refuse_unusable(column: Column) -> None:
    if column.doubt:
        raise InputError(column.doubt)
    if len(column.values) and np.isnan(column.values).all():
        raise InputError(f"column {column.name!r} is missing (NaN) in every row")
    rows = np.flatnonzero(np.isinf(column.values))
    if rows.size:
        raise InputError(f"column {column.name!r} is infinite (inf) {_where(rows)}")


def _refuse_missing(column: Column, advice: str = "") -> None:
    rows = np.flatnonzero(np.isnan(column.values))
    if rows.size:
        raise InputError(f"column {column.name!r} is missing (NaN) {_where(rows)}.{advice}")


def _where(rows: np.ndarray) -> str:
    others = f" and {rows.size - 1} more" if rows.size > 1 else ""
    return f"in row {rows[0]} (counting from 0){others}"
