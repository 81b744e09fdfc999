"""The rows of X, Y and Z, checked to line up and to be finite."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from infoflow._errors import InputError, require_choice
from infoflow._inputs.column import Column, Variable, joint_states
from infoflow._inputs.design import Design
from infoflow._inputs.gap_codes import Missing, without_gap_codes
from infoflow._inputs.labels import find_label
from infoflow._inputs.reading import indexes_of, read_variable
from infoflow._runtime import require_memory

NanPolicy = Literal["raise", "omit", "keep"]
DiscreteSpec = bool | str | int | Iterable[Any] | Mapping[Any, bool] | None


@dataclass(frozen=True)
class Sample:
    """One question: the columns of X, Y and the conditions Z, and the design of their rows."""

    x: Variable
    y: Variable
    z: Variable
    design: Design
    n_omitted: int = 0

    @property
    def n_rows(self) -> int:
        return self.design.n_rows

    @property
    def serial(self) -> bool:
        """To an estimator that does not read groups, those in order are stretches of a series."""
        return not self.design.is_independent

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
        return replace(self, x=x, y=y, z=z, design=self.design.take(rows))

    def without_gaps(self) -> Self:
        gaps = np.any([np.isnan(column.values) for column in self.columns], axis=0)
        return self.take(np.flatnonzero(~gaps)) if gaps.any() else self

    def with_gap_flags(self) -> Self:
        """A regression on numbers needs a flag for a kept gap. A lone pair is measured without."""
        if len(self.columns) <= 2:
            return self
        z = gap_flags(self.z)
        x, y = (
            [f for key, f in gap_flags(own).items() if key not in z] for own in (self.x, self.y)
        )
        return replace(self, x=(*self.x, *x), y=(*self.y, *y), z=(*self.z, *z.values()))


def gap_flags(variable: Variable) -> dict[object, Column]:
    """By their content, as columns often share their gaps."""
    flags = (
        Column(f"{column.name} is missing", 1.0 * (column.values == column.kept_gap), nominal=True)
        for column in variable
        if column.kept_gap is not None and not column.nominal
    )
    return {flag.key: flag for flag in flags if flag.n_levels > 1}


class Rows(NamedTuple):
    """The keywords that describe the rows, as the user gave them."""

    groups: Any = None
    weights: Any = None
    serial: Any = "auto"

    @property
    def sources(self) -> dict[str, Any]:
        return {"groups": self.groups, "weights": self.weights}

    def read(
        self, variables: Mapping[str, Variable], data: Any, nan_policy: NanPolicy
    ) -> tuple[np.ndarray, Design, int]:
        """The rows to use, their design, and how many were omitted for a gap in the `variables`."""
        require_choice("serial", self.serial, ("auto", True, False))
        labels, amounts = (read_variable(own, role, data) for role, own in self.sources.items())
        n_rows = _common_length({**variables, "groups": labels, "weights": amounts})
        weights = _as_weights(amounts) if amounts else None
        if nan_policy == "keep":
            rows = np.arange(n_rows)
            for column in labels:
                _refuse_missing(column, " Every row needs a group.")
        else:
            rows = complete_rows(sum(variables.values(), ()) + labels, nan_policy)
        n_omitted = n_rows - len(rows)
        if weights is not None:
            rows = rows[weights[rows] > 0]
        groups = joint_states([c.take(rows) for c in labels], len(rows)) if labels else None
        weights = None if weights is None else weights[rows]
        return rows, Design(len(rows), weights, groups, self.serial), n_omitted


def _as_weights(columns: Variable) -> np.ndarray:
    if len(columns) != 1 or columns[0].is_text:
        raise InputError("weights must be one column of numbers")
    (weights,) = (column.values for column in columns)
    for is_bad, problem in (
        (np.isnan(weights), "missing (NaN)"),
        (np.isinf(weights), "infinite"),
        (weights < 0, "negative"),
    ):
        if is_bad.any():
            raise InputError(
                f"weights are {problem} {_where(np.flatnonzero(is_bad))}. Each must be a finite "
                "number of at least 0; a weight of 0 leaves its row out."
            )
    if not weights.any():
        raise InputError("weights are all zero, which leaves no rows")
    return weights


def read_sample(
    x: Any,
    y: Any,
    given: Any,
    data: Any,
    discrete: DiscreteSpec,
    nan_policy: NanPolicy,
    rows: Rows,
    missing: Missing = "auto",
) -> Sample:
    sources = {"x": x, "y": y, "given": given}
    roles, design, n_omitted = read_complete_roles(
        sources, data, discrete, nan_policy, rows, missing
    )
    return Sample(roles["x"], roles["y"], roles["given"], design, n_omitted)


def read_complete_roles(
    sources: Mapping[str, Any],
    data: Any,
    discrete: DiscreteSpec,
    nan_policy: NanPolicy,
    rows: Rows,
    missing: Missing,
) -> tuple[dict[str, Variable], Design, int]:
    """Each argument's columns with no NaN left, their design, and the number of rows omitted.

    Only "given" may be empty.
    """
    _require_same_index({**sources, **rows.sources}, data)
    variables = {
        role: read_variable(source, role, data, True, missing) for role, source in sources.items()
    }
    for role, variable in variables.items():
        if not variable and role != "given":
            raise InputError(f"{role} is empty")
    variables = _apply_kinds(variables, discrete)
    n_rows = _common_length(variables)
    variables = without_gap_codes(variables, missing, variables if nan_policy == "keep" else ())
    for column in sum(variables.values(), ()):
        _refuse_unusable(column)
    kept, design, n_omitted = rows.read(variables, data, nan_policy)
    if len(kept) < n_rows:
        variables = {role: tuple(c.take(kept) for c in own) for role, own in variables.items()}
    if nan_policy == "keep":
        variables = {
            role: tuple(c.with_gaps_kept() for c in own) for role, own in variables.items()
        }
    return variables, design, n_omitted


def complete_rows(columns: Variable, nan_policy: NanPolicy) -> np.ndarray:
    require_choice("nan_policy", nan_policy, ("raise", "omit", "keep"))
    gaps = np.zeros(len(columns[0].values), dtype=bool)
    for column in columns:
        if nan_policy == "raise":
            _refuse_missing(
                column,
                " To drop such rows, use nan_policy='omit' (--nan-policy omit); 'keep' makes a gap "
                "a value of its own.",
            )
        gaps |= np.isnan(column.values)
    return np.flatnonzero(~gaps)


def read_matrix(source: Any, role: str) -> np.ndarray:
    """Finite float64 values with one row per sample."""
    return np.column_stack([column.values for column in read_numbers(source, role)])


def read_numbers(source: Any, role: str, missing: Missing = ()) -> Variable:
    columns = _read_complete(source, role, missing)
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


def _read_complete(source: Any, role: str, missing: Missing = ()) -> Variable:
    _require_same_index({role: source})
    columns = without_gap_codes({role: read_variable(source, role, missing=missing)}, missing)[role]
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
    if not rows.size:
        return
    codes = [f"{code:.10g}" for code in column.gap_codes]
    if codes:
        advice += f" If {codes[0]} is a measurement, pass missing=() (--not-missing {codes[0]})."
    marks = f"marked {' or '.join(codes)}" if codes else "NaN"
    raise InputError(f"column {column.name!r} is missing ({marks}) {_where(rows)}.{advice}")


def _where(rows: np.ndarray) -> str:
    others = f" and {rows.size - 1} more" if rows.size > 1 else ""
    return f"in row {rows[0]} (counting from 0){others}"
