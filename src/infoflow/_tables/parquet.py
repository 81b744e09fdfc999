"""Parquet files."""

import io
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import BinaryIO

import polars as pl

from infoflow._errors import InputError
from infoflow._tables.cells import parse_cells
from infoflow._tables.source import Form, Origin, Values, require_room

_PANDAS_INDEX = "__index_level_0__"


class ParquetFile:
    advice = ""

    def __init__(self, stream: BinaryIO, form: Form) -> None:
        self._form, self._size = form, stream.seek(0, io.SEEK_END)
        stream.seek(0)
        with _reporting_damage():
            self._scan = pl.scan_parquet(stream)
            fields = self._scan.collect_schema().names()
        self.labels = ["" if field == _PANDAS_INDEX else field.strip() for field in fields]
        self.remarks: list[str] = []

    def fetch(self, names: Mapping[int, str], discrete: Collection[int]) -> dict[int, Values]:
        with _reporting_damage():
            require_room(self._scan.select(pl.len()).collect().item(), len(names), 24, self._size)
            frame = self._scan.select(pl.nth(list(names))).collect()
        return {
            place: parse_cells(column, Origin(names[place]), self._form, place in discrete)
            if column.dtype == pl.String
            else column
            for place, column in zip(names, frame, strict=True)
        }


@contextmanager
def _reporting_damage() -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"the Parquet file is damaged or cut short: {reason}") from None
