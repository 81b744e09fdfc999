"""How every command reads its FILE.

Put `@table_file` on the command, and it receives an open `Table` in place of FILE and the
reading flags:

    @click.command("directed")
    @table_file
    @click.option("--source", type=ColumnList(), required=True)
    @click.option("--time")
    def command(table: Table, source: list[str], time: str) -> None:
        source = table.select(source)  # what was typed -> the file's own names
        data = table.read(source)      # name -> Column; pass it on as `data=`
        times = table.times(time)      # datetime64, or float64 for a column of numbers

`table.names` lists every column, `table.select_one` resolves a flag that takes one column, and
`table.matrix(names)` gives finite numbers, of all columns if `names` is empty. Call `read` or
`matrix` once: each says on stderr what it read, and fills `table.kinds`. Bad input raises
`InputError`. The function under `@table_file` cannot have parameters named like the flags.
"""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from functools import wraps
from typing import TYPE_CHECKING, Any, cast

import click
import numpy as np

from infoflow._cli.interrupt import keeping_interrupt
from infoflow._cli.output import warn_once
from infoflow._cli.table_flags import table_flags
from infoflow._cli.table_names import ColumnNames
from infoflow._errors import InputError
from infoflow._inputs import Column, read_matrix, read_variable
from infoflow._inputs.dates import compact_dates
from infoflow._inputs.gap_codes import gap_code_warnings
from infoflow._inputs.labels import fold, listed

if TYPE_CHECKING:
    from infoflow._tables import Source, Values

_MOST_LISTED = 8
_MOST_LABELS_COMPARED = 1000


class Table:
    def __init__(self, source: "Source", gap_numbers: Sequence[float] = ()) -> None:
        self._source, self._gap_numbers = source, gap_numbers
        self._names = ColumnNames(source.labels, source.aliases, source.advice)
        self.names = self._names.listed
        self.unnamed = [name for name in self._names.places if name not in self.names]
        self.kinds: dict[str, str] = {}  # of those read: "numbers", "dates" or "categories"

    def select(self, typed: Sequence[str]) -> list[str]:
        """The columns that these names and patterns stand for, each once."""
        return list(dict.fromkeys(name for word in typed for name in self._names.matching(word)))

    def select_one(self, typed: str) -> str:
        first, *others = self._names.matching(typed)
        if others:
            raise InputError(f"{typed!r} stands for {1 + len(others)} columns, and one is needed")
        return first

    def read(self, names: Sequence[str], discrete: Sequence[str] = ()) -> dict[str, Column]:
        """Columns named in `discrete` are categories, even where they mix numbers and words."""
        discrete = self.select(discrete)
        fetched = self._fetch(self.select(names), discrete)
        columns = {name: self._as_column(name, values) for name, values in fetched.items()}
        kinds = {name: _kind(fetched[name], column) for name, column in columns.items()}
        self.kinds |= kinds
        n_rows = max((len(column.values) for column in columns.values()), default=0)
        remarks = [*self._source.remarks, *_lookalike_remarks(fetched)]
        click.echo(_summary(n_rows, len(self.names), kinds, remarks), err=True)
        for message in gap_code_warnings(columns[name] for name in columns if name not in discrete):
            warn_once(message)
        return columns

    def times(self, name: str) -> np.ndarray:
        """datetime64 with NaT for a gap, or float64 with NaN for a column of numbers."""
        name = self.select_one(name)
        values = self._fetch([name], [])[name]
        if _holds_dates(values):
            return np.asarray(values).astype("datetime64[us]")
        column = self._as_column(name, values)
        if column.nominal:
            raise InputError(
                f"column {name!r} holds {str(values[0])!r}, which is not a time. Write times as "
                "numbers or like 2024-01-31 18:30:00."
            )
        return compact_dates(column.values)

    def matrix(self, names: Sequence[str] = ()) -> np.ndarray:
        columns = self.read(names or self.names)
        for name in columns:
            if self.kinds[name] == "dates" or columns[name].is_text:
                raise InputError(
                    f"column {name!r} holds {self.kinds[name]}, and only numbers will do. Name "
                    "the columns to use."
                )
        return read_matrix(columns, "the table")

    def _fetch(self, names: list[str], discrete: list[str]) -> dict[str, "Values"]:
        if not names:
            raise InputError("no column is chosen")
        places = self._names.places
        found = self._source.fetch(
            {places[name]: name for name in names}, {places[name] for name in discrete}
        )
        return {name: found[places[name]] for name in names}

    def _as_column(self, name: str, values: "Values") -> Column:
        if isinstance(values, np.ndarray) and values.dtype == float:
            column = Column(name, np.ascontiguousarray(values))
        else:
            (column,) = read_variable(name, name, {name: values})
        if column.nominal or not self._gap_numbers:
            return column
        is_gap = np.isin(column.values, self._gap_numbers)
        return dataclasses.replace(column, values=np.where(is_gap, np.nan, column.values))


def table_file(command: Callable[..., None]) -> Callable[..., None]:
    @table_flags
    @wraps(command)
    def with_table(file: str, **arguments: Any) -> None:
        with keeping_interrupt():
            from infoflow._tables import Form, open_source

        form = Form(**{flag.name: arguments.pop(flag.name) for flag in dataclasses.fields(Form)})
        with click.open_file(file, "rb") as stream:
            table = Table(open_source(cast(Any, stream), form), form.missing_numbers)
            command(table=table, **arguments)

    return with_table


def _kind(values: "Values", column: Column) -> str:
    if column.nominal:
        return "categories"
    return "dates" if _holds_dates(values) else "numbers"


def _holds_dates(values: "Values") -> bool:
    return str(values.dtype).lower().startswith("date")


def _lookalike_remarks(fetched: dict[str, "Values"]) -> Iterator[str]:
    """They stay apart, since `Aa` and `AA` may be two genotypes."""
    for name, values in fetched.items():
        if isinstance(values, np.ndarray) or str(values.dtype) != "Categorical":
            continue
        seen: dict[str, str] = {}
        for label in values.drop_nulls().unique(maintain_order=True).head(_MOST_LABELS_COMPARED):
            if (first := seen.setdefault(fold(label).rstrip("."), label)) != label:
                yield f"{first!r} and {label!r} in column {name!r} are read as two categories"
                break


def _summary(n_rows: int, n_columns: int, kinds: dict[str, str], remarks: list[str]) -> str:
    parts = []
    for kind in dict.fromkeys(kinds.values()):
        names = [repr(name) for name in kinds if kinds[name] == kind]
        parts.append(f"{listed(names, _MOST_LISTED)} as {kind}")
    notes = "".join(f"\nNote: {remark}." for remark in remarks)
    return (
        f"Read {n_rows:,} rows, {len(kinds):,} of {n_columns:,} columns: {'; '.join(parts)}.{notes}"
    )
