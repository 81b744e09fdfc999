"""CSV, TSV and their kin."""

import io
import re
from collections.abc import Iterator
from typing import BinaryIO

from infoflow._runtime import require_memory
from infoflow._tables.bulk import Scan
from infoflow._tables.decoding import decode_lines, detect_delimiter, detect_encoding, split_rows
from infoflow._tables.grid import TEXT_BYTES_PER_CELL, Grid
from infoflow._tables.layout import Row
from infoflow._tables.source import Form, Values, require_room

_HEAD_BYTES = 2**16
_FEWEST_HEAD_LINES = 8
_SAMPLE_CHARACTERS = 2000
_SHORT_NUMBER = re.compile(r"(-?[0-9]{1,15}(\.[0-9]+)?([eE][-+]?[0-9]+)?)?")
_READ_AS_UTF8 = ("ascii", "utf-8", "utf-8-sig", "windows-1252")


class DelimitedText(Grid):
    advice = "If the names look wrong, see --header, --delimiter and --encoding."

    def __init__(self, stream: BinaryIO, form: Form) -> None:
        self._stream, self._size = stream, stream.seek(0, io.SEEK_END)
        head = _read_head(stream)
        self._is_small = len(head) == self._size
        self._encoding = form.encoding or detect_encoding(head)
        text = head.decode(self._encoding, "replace").removeprefix("\N{BYTE ORDER MARK}")
        lines = io.StringIO(text, newline="").readlines()[: None if self._is_small else -1]
        self._delimiter = form.delimiter or detect_delimiter(_sample(lines))
        self._has_padded_quotes = f'{self._delimiter} "' in text
        quote = '"' if self._delimiter == "," else ""
        if self._delimiter == ";" or re.search(rf"{quote}-?\d+,\d{{3}}{quote}", text):
            self._usual_marks = ".,?"
        # Without R's quotes, a surplus cell may as well come from a decimal comma.
        self._may_name_rows = f"\n{quote}" in text
        rows = split_rows(lines, self._delimiter)
        super().__init__(form, rows, len(lines) * self._size // len(head))

    def _rows(self) -> Iterator[Row]:
        require_memory(self._size, "holding the file", "Use fewer rows, or allow more memory.")
        self._stream.seek(0)
        data = self._stream.read()
        encoding = self._form.encoding or detect_encoding(data)
        return split_rows(decode_lines(data, encoding), self._delimiter)

    def _gather(self, places: list[int]) -> tuple[dict[int, Values], list[str]]:
        """Take the quickest way that the file allows. Each gives the same cells."""
        if self._suits_bulk():
            scan = Scan(self._stream, self._delimiter, self._skipped_lines, len(self.labels))
            for numeric in dict.fromkeys([self._plainly_numeric(), frozenset()]):
                cell_bytes = sum(10 if it in numeric else TEXT_BYTES_PER_CELL for it in places)
                require_room(self._n_rows_guess, len(places), cell_bytes / len(places), self._size)
                if found := scan.gather(places, numeric, self._n_rows_guess):
                    return found
        return super()._gather(places)

    def _suits_bulk(self) -> bool:
        is_odd = self._has_padded_quotes or self._form.footer or len(self.labels) == 1
        return not (self._is_small or is_odd) and self._encoding.lower() in _READ_AS_UTF8

    def _plainly_numeric(self) -> frozenset[int]:
        if self._form.missing or (self._form.decimal or self._marks) not in (".", ".,"):
            return frozenset()
        columns = enumerate(zip(*self._head, strict=False))
        return frozenset(at for at, cells in columns if all(map(_SHORT_NUMBER.fullmatch, cells)))


def _read_head(stream: BinaryIO) -> bytes:
    stream.seek(0)
    head = stream.read(_HEAD_BYTES)
    while max(map(head.count, b"\r\n")) < _FEWEST_HEAD_LINES and (more := stream.read(len(head))):
        head += more
    return head


def _sample(lines: list[str]) -> str:
    """The header and the rows below it, cut short because detection is slow."""
    lines = [line.rstrip("\r\n") for line in lines if line.strip() and not line.startswith("# ")]
    n_lines = max(4, _SAMPLE_CHARACTERS * len(lines) // (1 + sum(map(len, lines))))
    chosen = lines[: n_lines // 2] + lines[n_lines // 2 :][-(n_lines // 2) :]
    return "\n".join(chosen).replace("\0", "") or ","
