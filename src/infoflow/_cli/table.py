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

`table.assign` selects for several flags at once, so that `--x '*'` leaves out what `--y` names.
`table.names` lists every column, `table.select_one` resolves a flag that takes one column, and
`table.numbers(names)` gives numeric columns, of all columns if `names` is empty. Call `read` or
`matrix` once: each says on stderr what it read, and fills `table.kinds`. Bad input raises
`InputError`. The function under `@table_file` cannot have parameters named like the flags.
"""

import dataclasses
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from typing import TYPE_CHECKING, Any, cast

import click
import numpy as np

from infoflow._cli.interrupt import keeping_interrupt
from infoflow._cli.output import warn_once
from infoflow._cli.table_flags import table_flags
from infoflow._cli.table_names import ColumnNames
from infoflow._errors import InputError, UnreadableColumn
from infoflow._inputs import Column, read_variable
from infoflow._inputs.dates import compact_dates
from infoflow._inputs.gap_codes import gap_code_warnings
from infoflow._inputs.labels import fold, listed

if TYPE_CHECKING:
    from infoflow._tables import Form, Source, Values

_MOST_LISTED = 8
_MOST_LABELS_COMPARED = 1000


class Table:
    def __init__(self, source: "Source", form: "Form") -> None:
        self._source, self.form, self._gap_numbers = source, form, form.missing_numbers
        self._names = ColumnNames(source.labels, source.aliases, source.advice)
        self.names = self._names.listed
        self.unnamed = [name for name in self._names.places if name not in self.names]
        self.kinds: dict[str, str] = {}  # of those read: "numbers", "dates" or "categories"

    def select(self, typed: Sequence[str]) -> list[str]:
        """The columns that these names and patterns stand for, each once."""
        return list(dict.fromkeys(name for word in typed for name in self._names.matching(word)))

    def assign(self, **typed: Sequence[str]) -> list[list[str]]:
        """`select` for each flag, where a pattern gives way to another flag's narrower choice."""
        matches = {flag: list(map(self._names.matching, words)) for flag, words in typed.items()}
        breadths = {
            flag: {name: len(names) for names in sorted(own, key=len)[::-1] for name in names}
            for flag, own in matches.items()
        }
        assigned = []
        for flag, own in breadths.items():
            names = self.select(typed[flag])
            for other, theirs in breadths.items():
                if taken := [name for name in names if theirs.get(name, math.inf) < own[name]]:
                    shown = listed(list(map(repr, taken)), _MOST_LISTED)
                    click.echo(
                        f"Note: left {shown} out of --{flag}, as --{other} has it.", err=True
                    )
                    names = [name for name in names if name not in taken]
            assigned.append(names)
        return assigned

    def select_one(self, typed: str) -> str:
        first, *others = self._names.matching(typed)
        if others:
            raise InputError(f"{typed!r} stands for {1 + len(others)} columns, and one is needed")
        return first

    def read(self, names: Sequence[str], discrete: Sequence[str] = ()) -> dict[str, Column]:
        """Columns named in `discrete` are categories, even where they mix numbers and words."""
        return self._read(names, discrete)[0]

    def read_all(self, needed: Sequence[str], discrete: Sequence[str]) -> dict[str, Column]:
        """Every column. One that is not needed and cannot be read holds only the reason."""
        names = list(dict.fromkeys([*self.names, *needed]))
        unreadable: dict[str, str] = {}
        while True:
            try:
                columns = self.read([name for name in names if name not in unreadable], discrete)
            except UnreadableColumn as error:
                if error.name in needed or len(unreadable) + 1 == len(names):
                    raise
                unreadable[error.name] = str(error)
            else:
                gaps = np.full(len(next(iter(columns.values())).values), np.nan)
                return columns | {n: Column(n, gaps, doubt=why) for n, why in unreadable.items()}

    def read_unencoded(self, names: Sequence[str], discrete: Sequence[str]) -> dict[str, "Values"]:
        """Like `read`, but text and dates stay as they are, to be compared with another table's."""
        columns, fetched = self._read(names, discrete)
        return {
            name: column.values if self.kinds[name] == "numbers" else fetched[name]
            for name, column in columns.items()
        }

    def _read(
        self, names: Sequence[str], discrete: Sequence[str]
    ) -> tuple[dict[str, Column], dict[str, "Values"]]:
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
        return columns, fetched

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

    def numbers(self, names: Sequence[str] = ()) -> dict[str, Column]:
        columns = self.read(names or self.names)
        for name in columns:
            if self.kinds[name] == "dates" or columns[name].is_text:
                raise InputError(
                    f"column {name!r} holds {self.kinds[name]}, and only numbers will do. Name "
                    "the columns to use."
                )
        return columns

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
            from infoflow._tables import Form

        form = Form(**{flag.name: arguments.pop(flag.name) for flag in dataclasses.fields(Form)})
        with open_table(file, form) as table:
            command(table=table, **arguments)

    return with_table


@contextmanager
def open_table(file: str, form: "Form") -> Iterator[Table]:
    from infoflow._tables import open_source

    with click.open_file(file, "rb") as stream:
        yield Table(open_source(cast(Any, stream), form), form)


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
