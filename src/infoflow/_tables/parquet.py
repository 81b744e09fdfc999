"""Parquet files."""

import io
import json
import re
from collections.abc import Collection, Mapping
from typing import BinaryIO

import polars as pl

from infoflow._tables.cells import parse_stored
from infoflow._tables.source import (
    INDEX,
    Form,
    Source,
    Values,
    reporting_damage,
    require_room,
    size_of,
)

_PANDAS_INDEX = "__index_level_0__"
# FileMetaData in Thrift's compact form, up to the length of the name of the schema's root.
_UP_TO_ROOT = re.compile(rb"(?s)\x15.\x19\xfc[\x80-\xff]*.(?:\x35.\x18|\x48)(.)")


class ParquetFile(Source):
    def __init__(self, stream: BinaryIO, form: Form) -> None:
        self._form, self._size = form, size_of(stream)
        with reporting_damage("Parquet"):
            if form.column_limit:
                form.column_limit.check(_declared_width(stream), "the table has")
            self._scan = pl.scan_parquet(stream)
            schema = self._scan.collect_schema()
            stream.seek(0)
            categorical = _pandas_categoricals(pl.read_parquet_metadata(stream))
        fields = schema.names()
        super().__init__(["" if field == _PANDAS_INDEX else field.strip() for field in fields])
        self._categorical = {place for place, field in enumerate(fields) if field in categorical}
        self.aliases = {INDEX: fields.index(_PANDAS_INDEX)} if _PANDAS_INDEX in fields else {}
        for place, dtype in enumerate(schema.dtypes()):
            stored = dtype.ext_storage() if isinstance(dtype, pl.BaseExtension) else dtype
            if stored.is_nested():
                self.skipped[place] = "each cell holds several values"
            elif stored in (pl.Date, pl.Datetime):
                self.dated.add(place)

    def fetch(self, names: Mapping[int, str], discrete: Collection[int]) -> dict[int, Values]:
        with reporting_damage("Parquet"):
            require_room(self._scan.select(pl.len()).collect().item(), len(names), 24, self._size)
            frame = self._scan.select(pl.nth(list(names))).collect()
        columns: dict[int, Values] = {}
        for place, column in zip(names, frame, strict=True):
            if place in self._categorical and column.dtype.is_numeric():
                is_gap = column.cast(pl.Float64).is_in(self._form.missing_numbers)
                column = (
                    column.set(is_gap.fill_null(False), None).cast(pl.String).cast(pl.Categorical)
                )
            columns[place] = parse_stored(column, names[place], self._form, place in discrete)
        return columns


def _declared_width(stream: BinaryIO) -> int:
    """The root's count of children, or 0. Polars needs 2.5 kB a column to give the schema."""
    stream.seek(-8, io.SEEK_END)
    stream.seek(-8 - int.from_bytes(stream.read(4), "little"), io.SEEK_END)
    footer = stream.read(256)
    stream.seek(0)
    root = _UP_TO_ROOT.match(footer)
    count = root and re.match(rb"(?s)\x15([\x80-\xff]*.)", footer[root.end() + ord(root[1]) :])
    return sum((byte & 127) << 7 * at for at, byte in enumerate(count[1])) // 2 if count else 0


def _pandas_categoricals(metadata: Mapping[str, str]) -> set[str]:
    """Parquet has no such type for numbers, so pandas notes it beside them."""
    try:
        columns = json.loads(metadata["pandas"])["columns"]
        return {entry["field_name"] for entry in columns if entry["pandas_type"] == "categorical"}
    except (ValueError, KeyError, TypeError):
        return set()
