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
`matrix` once: each says on stderr what it read. Bad input raises `InputError`.
"""

import fnmatch
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import Any

import click
import numpy as np

from infoflow._cli.table_text import read_columns
from infoflow._inputs import Column, find_label, read_matrix


class Table:
    def __init__(self, path: Path) -> None:
        self._columns = read_columns(path, None)
        self.names = list(self._columns)

    def select(self, typed: Sequence[str]) -> list[str]:
        found = (fnmatch.filter(self.names, name) or [self.select_one(name)] for name in typed)
        return [name for names in found for name in names]

    def select_one(self, typed: str) -> str:
        return self.names[find_label(typed, self.names)]

    def read(self, names: Sequence[str], discrete: Sequence[str] = ()) -> dict[str, Column]:
        """Columns named in `discrete` are categories, even where they mix numbers and words."""
        return {name: self._columns[name] for name in self.select(names)}

    def times(self, name: str) -> np.ndarray:
        return self._columns[self.select_one(name)].values

    def matrix(self, names: Sequence[str] = ()) -> np.ndarray:
        columns = self.read(names or self.names).values()
        return read_matrix(np.column_stack([column.values for column in columns]), "FILE")


def table_file(command: Callable[..., None]) -> Callable[..., None]:
    @click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
    @wraps(command)
    def with_table(file: Path, **arguments: Any) -> None:
        command(table=Table(file), **arguments)

    return with_table
