"""What every file format offers, and what the user may say of a file."""

import io
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
import polars as pl

from infoflow._errors import InputError, UnreadableColumn
from infoflow._inputs.limits import Limit
from infoflow._runtime import require_memory

Values = np.ndarray | pl.Series
INDEX = "index"  # the alias of a column that pandas or R wrote without a name
KNOWN_FORMATS = (
    "Give CSV or TSV, xlsx, Parquet, Stata, SPSS, SAS, ARFF, NetCDF, npy, npz or mat; plain, "
    "gzipped or zipped."
)
_SCANNING_BYTES = 220e6  # Polars's threads and the batches in flight
_RESERVED_BYTES = 400e6  # by those threads' allocators, which only `ulimit -v` counts


@dataclass(frozen=True)
class Form:
    """The reading flags. None leaves the matter to the file."""

    delimiter: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    missing: Collection[str] = ()
    not_missing: Collection[str] = ()
    header: int | None = None
    footer: int | None = None
    sheet: str | None = None
    member: str | None = None
    encoding: str | None = None
    column_limit: Limit | None = None  # no flag: set by a command that is to use every column

    @property
    def missing_numbers(self) -> list[float]:
        """So that -999 also marks -999.0, and marks it in files that hold no text."""
        return _numbers_among(self.missing)

    @property
    def not_missing_numbers(self) -> list[float]:
        return _numbers_among(self.not_missing)


def _numbers_among(typed: Collection[str]) -> list[float]:
    cells = pl.Series(list(typed), dtype=pl.String).str.strip_chars()
    return cells.cast(pl.Float64, strict=False).drop_nulls().to_list()


class Source(ABC):
    advice = ""  # what to try when a column is not found

    def __init__(self, labels: list[str]) -> None:
        self.labels = labels  # "" for a column that the header leaves unnamed
        self.aliases: dict[str, int] = {}  # other names by which a place may be asked for
        self.remarks: list[str] = []  # what was assumed, for the user
        self.skipped: dict[int, str] = {}  # why the column at a place cannot be used
        self.dated: set[int] = set()  # the places that, before any is read, seem to hold dates
        self.lengths: dict[int, int] = {}  # by place, in a format whose columns may differ in that

    @abstractmethod
    def fetch(self, names: Mapping[int, str], discrete: Collection[int]) -> dict[int, Values]:
        """The columns at these places; `names` is what messages call them."""

    def remark(self, text: str) -> None:
        if text not in self.remarks:
            self.remarks.append(text)


@dataclass(frozen=True)
class Origin:
    """Where some cells come from, so that a message can point at one."""

    name: str
    locate: Callable[[int], str] = "row {} (counting from 0)".format
    remark: Callable[[str], None] = lambda text: None  # tells the user what was assumed
    marks_gaps_with_na: Callable[[], bool] = lambda: False  # in the rest of the file

    def stray(self, cells: pl.Series, is_stray: pl.Series, kind: str) -> UnreadableColumn:
        rows = is_stray.arg_true()
        others = f" (the first of {len(rows):,} such cells)" if len(rows) > 1 else ""
        return UnreadableColumn(
            f"column {self.name!r} holds {kind}, but {self.locate(rows[0])} holds "
            f"{cells[rows[0]][:60]!r}{others}. Mend that cell, name it with --missing if it marks "
            "a gap, or use --discrete if the column is categories.",
            self.name,
        )


@contextmanager
def reporting_damage(format_name: str) -> Iterator[None]:
    """For calls into a format's library, which may raise anything on a damaged file."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except BaseException as error:
        # A panic in Rust is no `Exception`, and each library has a class of its own for it.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        raise InputError(
            f"the {format_name} file cannot be read, and may be damaged or cut short: "
            f"{_reason(error)}"
        ) from None


def _reason(error: BaseException) -> str:
    try:
        return str(error).splitlines()[0][:200]
    except (IndexError, TypeError, ValueError):  # liac-arff's messages fail on a value with "%"
        return type(error).__name__


def size_of(stream: BinaryIO) -> int:
    """Leaves the stream at its start."""
    size = stream.seek(0, io.SEEK_END)
    stream.seek(0)
    return size


def require_room(n_rows: int, n_columns: int, bytes_per_cell: float, mapped: int = 0) -> None:
    """`mapped` is the size of a file that Polars will scan."""
    require_memory(
        n_rows * n_columns * bytes_per_cell + (_SCANNING_BYTES if mapped else 0),
        f"reading {n_columns:,} columns of about {n_rows:,} rows",
        "Use fewer rows or columns, or allow more memory.",
        mapped + (_RESERVED_BYTES if mapped else 0),
    )
