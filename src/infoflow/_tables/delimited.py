"""CSV, TSV and their kin."""

import codecs
import io
import re
from collections.abc import Iterator
from typing import BinaryIO

from infoflow._tables.bulk import Scan
from infoflow._tables.decoding import choose_delimiter, decode_lines, split_rows, unicode_form
from infoflow._tables.grid import TEXT_BYTES_PER_CELL, Grid
from infoflow._tables.layout import Row
from infoflow._tables.source import Form, Values, require_room

_HEAD_CHARACTERS = 2**16
_FEWEST_HEAD_LINES = 8
_LEAST_BULK_BYTES = 2**21  # below this, Polars's threads cost more than they save
_SHORT_NUMBER = re.compile(r"(-?[0-9]{1,15}(\.[0-9]+)?([eE][-+]?[0-9]+)?)?")


class DelimitedText(Grid):
    advice = "If the names look wrong, see --header, --delimiter and --encoding."

    def __init__(self, stream: BinaryIO, form: Form) -> None:
        self._stream, self._form = stream, form
        self._encoding = form.encoding or unicode_form(stream.read(4))
        self._size = stream.seek(0, io.SEEK_END)
        lines = self._first_lines()
        text = "".join(lines)
        self._delimiter = form.delimiter or choose_delimiter(lines)
        self._is_aligned = self._delimiter == " "
        self._has_padded_quotes = f'{self._delimiter} "' in text
        quote = '"' if self._delimiter == "," else ""
        if self._delimiter == ";" or re.search(rf"{quote}-?\d+,\d{{3}}{quote}", text):
            self._usual_marks = ".,?"
        # Without R's quotes, a surplus cell may as well come from a decimal comma.
        self._may_name_rows = f"\n{quote}" in text
        n_rows_guess = len(lines) * self._size // len(text.encode(self._encoding) or b" ")
        super().__init__(form, split_rows(lines, self._delimiter), n_rows_guess)

    def _lines(self) -> Iterator[str]:
        return decode_lines(self._stream, self._encoding, self._form.encoding is not None)

    def _first_lines(self) -> list[str]:
        lines: list[str] = []
        length = 0
        for line in self._lines():
            if length > _HEAD_CHARACTERS and len(lines) >= _FEWEST_HEAD_LINES:
                break
            lines.append(line)
            length += len(line)
        return lines

    def _rows(self) -> Iterator[Row]:
        return split_rows(self._lines(), self._delimiter)

    def _gather(self, places: list[int]) -> tuple[dict[int, Values], list[str]]:
        """Take the quickest way that the file allows. Each gives the same cells."""
        if self._suits_bulk():
            scan = Scan(self._stream, self._delimiter, self._skipped_lines, len(self.labels))
            for numeric in dict.fromkeys([self._plainly_numeric(), frozenset()]):
                cell_bytes = sum(10 if at in numeric else TEXT_BYTES_PER_CELL for at in places)
                require_room(self._n_rows_guess, len(places), cell_bytes / len(places), self._size)
                if found := scan.gather(places, numeric, self._n_rows_guess):
                    return found
        return super()._gather(places)

    def _suits_bulk(self) -> bool:
        is_utf8 = codecs.lookup(self._encoding).name.startswith("utf-8")
        is_odd = self._has_padded_quotes or self._form.footer or len(self.labels) == 1
        return self._size >= _LEAST_BULK_BYTES and is_utf8 and not is_odd

    def _plainly_numeric(self) -> frozenset[int]:
        if self._form.missing or (self._form.decimal or self._marks) not in (".", ".,"):
            return frozenset()
        columns = enumerate(zip(*self._head, strict=False))
        return frozenset(at for at, cells in columns if all(map(_SHORT_NUMBER.fullmatch, cells)))
