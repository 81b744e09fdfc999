"""Reads a large, regular text file with Polars, and declines any other.

`csv` takes several times as long. Polars cannot take its place: it pads a short row in silence, and
fails on aligned columns, on a quote inside a cell and on spaces around a quoted one.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO

import numpy as np
import polars as pl

from infoflow._tables.cells import PADDING
from infoflow._tables.source import Values

_BATCH_CELLS = 2_000_000
_BLOCK_BYTES = 2**22


@dataclass(frozen=True)
class Scan:
    stream: BinaryIO
    delimiter: str
    skipped_lines: int
    width: int

    def gather(
        self, places: list[int], numeric: Collection[int], n_rows_guess: int
    ) -> tuple[dict[int, Values], list[str]] | None:
        """The columns and the last row; None if a row is uneven or a `numeric` cell is not."""
        numbers = {place: _Numbers(n_rows_guess) for place in places if place in numeric}
        texts: dict[int, list[pl.Series]] = {at: [] for at in places if at not in numeric}
        n_rows, n_empty, has_open_ends, last_row = 0, 0, False, None
        try:
            for batch in self._batches(numeric):
                filled = _filled(batch)
                if filled.is_empty():
                    n_empty += len(batch)
                    continue
                if n_empty or not _filled(batch.slice(len(filled))).is_empty():
                    return None  # empty rows among the data get a remark
                n_rows, n_empty = n_rows + len(filled), len(batch) - len(filled)
                has_open_ends |= filled.to_series(-1).has_nulls()
                last_row = filled.row(-1)
                for place, column in (numbers | texts).items():
                    column.append(filled.to_series(place))
        except pl.exceptions.PolarsError:
            return None
        if last_row is None or (has_open_ends and not self._has_full_rows(n_rows)):
            return None
        columns: dict[int, Values] = {at: column.values() for at, column in numbers.items()}
        columns |= {place: pl.concat(pieces) for place, pieces in texts.items()}
        return columns, [str(cell) for cell in last_row]

    def _batches(self, numeric: Collection[int]) -> Iterator[pl.DataFrame]:
        # Every column is parsed: Polars does not notice a surplus cell among those it skips.
        schema = {
            str(at): pl.Float64() if at in numeric else pl.String() for at in range(self.width)
        }
        self.stream.seek(0)
        scan = pl.scan_csv(
            self.stream,
            has_header=False,
            separator=self.delimiter,
            skip_lines=self.skipped_lines,
            schema=schema,
        )
        return iter(scan.collect_batches(chunk_size=max(1000, _BATCH_CELLS // self.width)))

    def _has_full_rows(self, n_rows: int) -> bool:
        """Polars pads a short row in silence, so count the separators."""
        self.stream.seek(0)
        for _ in range(self.skipped_lines):
            self.stream.readline()
        count = 0
        for block in iter(partial(self.stream.read, _BLOCK_BYTES), b""):
            if b'"' in block:
                return False
            count += block.count(self.delimiter.encode())
        return count == n_rows * (self.width - 1)


class _Numbers:
    """Filled batch by batch, so that a column is never held twice."""

    def __init__(self, n_rows_guess: int) -> None:
        self._room, self._n_rows = np.empty(int(1.1 * n_rows_guess)), 0

    def append(self, batch: pl.Series) -> None:
        start, self._n_rows = self._n_rows, self._n_rows + len(batch)
        if self._n_rows > len(self._room):
            self._room = np.concatenate([self._room[:start], np.empty(len(batch) + start // 2)])
        self._room[start : self._n_rows] = batch.to_numpy()

    def values(self) -> np.ndarray:
        return self._room[: self._n_rows]


def _filled(batch: pl.DataFrame) -> pl.DataFrame:
    last = batch.to_series(-1)
    if last.dtype == pl.Float64 and not last.has_nulls():
        return batch
    has_number = pl.col(pl.Float64).is_not_null()
    has_text = (pl.col(pl.String).str.strip_chars(PADDING) != "").fill_null(False)
    return batch.filter(pl.any_horizontal(has_number, has_text))
