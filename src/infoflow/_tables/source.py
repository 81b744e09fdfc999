"""What every file format offers, and what the user may say of a file."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import polars as pl

from infoflow._errors import UnreadableColumn
from infoflow._runtime import require_memory

Values = np.ndarray | pl.Series
INDEX = "index"  # the alias of a column that pandas or R wrote without a name
_SCANNING_BYTES = 220e6  # Polars's threads and the batches in flight
_RESERVED_BYTES = 400e6  # by those threads' allocators, which only `ulimit -v` counts


@dataclass(frozen=True)
class Form:
    """The reading flags. None leaves the matter to the file."""

    delimiter: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    missing: Collection[str] = ()
    header: int | None = None
    footer: int | None = None
    sheet: str | None = None
    encoding: str | None = None

    @property
    def missing_numbers(self) -> list[float]:
        """So that -999 also marks -999.0, and marks it in files that hold no text."""
        cells = pl.Series(list(self.missing), dtype=pl.String).str.strip_chars()
        return cells.cast(pl.Float64, strict=False).drop_nulls().to_list()


class Source(Protocol):
    labels: list[str]  # "" for a column that the header leaves unnamed
    aliases: dict[str, int]  # other names by which a column's place may be asked for
    remarks: list[str]  # what was assumed or skipped, for the user
    advice: str  # what to try when a column is not found

    def fetch(self, names: Mapping[int, str], discrete: Collection[int]) -> dict[int, Values]:
        """The columns at these places; `names` is what messages call them."""


@dataclass(frozen=True)
class Origin:
    """Where some cells come from, so that a message can point at one."""

    name: str
    locate: Callable[[int], str] = "row {} (counting from 0)".format

    def stray(self, cells: pl.Series, is_stray: pl.Series, kind: str) -> UnreadableColumn:
        rows = is_stray.arg_true()
        others = f" (the first of {len(rows):,} such cells)" if len(rows) > 1 else ""
        return UnreadableColumn(
            f"column {self.name!r} holds {kind}, but {self.locate(rows[0])} holds "
            f"{cells[rows[0]][:60]!r}{others}. Mend that cell, name it with --missing if it marks "
            "a gap, or use --discrete if the column is categories.",
            self.name,
        )


def require_room(n_rows: int, n_columns: int, bytes_per_cell: float, mapped: int = 0) -> None:
    """`mapped` is the size of a file that Polars will scan."""
    require_memory(
        n_rows * n_columns * bytes_per_cell + (_SCANNING_BYTES if mapped else 0),
        f"reading {n_columns:,} columns of about {n_rows:,} rows",
        "Use fewer rows or columns, or allow more memory.",
        mapped + (_RESERVED_BYTES if mapped else 0),
    )
