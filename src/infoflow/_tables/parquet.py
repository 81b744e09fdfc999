"""Parquet files."""

import io
import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import BinaryIO

import polars as pl

from infoflow._errors import InputError
from infoflow._tables.cells import parse_cells
from infoflow._tables.source import INDEX, Form, Origin, Values, require_room

_PANDAS_INDEX = "__index_level_0__"


class ParquetFile:
    advice = ""

    def __init__(self, stream: BinaryIO, form: Form) -> None:
        self._form, self._size = form, stream.seek(0, io.SEEK_END)
        stream.seek(0)
        with _reporting_damage():
            self._scan = pl.scan_parquet(stream)
            fields = self._scan.collect_schema().names()
            stream.seek(0)
            categorical = _pandas_categoricals(pl.read_parquet_metadata(stream))
        self._categorical = {place for place, field in enumerate(fields) if field in categorical}
        self.aliases = {INDEX: fields.index(_PANDAS_INDEX)} if _PANDAS_INDEX in fields else {}
        self.labels = ["" if field == _PANDAS_INDEX else field.strip() for field in fields]
        self.remarks: list[str] = []

    def fetch(self, names: Mapping[int, str], discrete: Collection[int]) -> dict[int, Values]:
        with _reporting_damage():
            require_room(self._scan.select(pl.len()).collect().item(), len(names), 24, self._size)
            frame = self._scan.select(pl.nth(list(names))).collect()
        columns: dict[int, Values] = {}
        for place, column in zip(names, frame, strict=True):
            if column.dtype == pl.String:
                column = parse_cells(column, Origin(names[place]), self._form, place in discrete)
            elif place in self._categorical and column.dtype.is_numeric():
                is_gap = column.cast(pl.Float64).is_in(self._form.missing_numbers)
                column = (
                    column.set(is_gap.fill_null(False), None).cast(pl.String).cast(pl.Categorical)
                )
            columns[place] = column
        return columns


def _pandas_categoricals(metadata: Mapping[str, str]) -> set[str]:
    """Parquet has no such type for numbers, so pandas notes it beside them."""
    try:
        columns = json.loads(metadata["pandas"])["columns"]
        return {entry["field_name"] for entry in columns if entry["pandas_type"] == "categorical"}
    except (ValueError, KeyError, TypeError):
        return set()


@contextmanager
def _reporting_damage() -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"the Parquet file is damaged or cut short: {reason}") from None
