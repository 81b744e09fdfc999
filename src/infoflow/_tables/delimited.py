"""CSV, TSV and their kin."""

import codecs
import re
from collections.abc import Iterator

from infoflow._tables.bulk import Scan
from infoflow._tables.decoding import Text, choose_delimiter, split_rows
from infoflow._tables.grid import TEXT_BYTES_PER_CELL, Grid
from infoflow._tables.layout import Row
from infoflow._tables.source import Form, Values, require_room

_LEAST_BULK_BYTES = 2**21  # below this, Polars's threads cost more than they save
_SHORT_NUMBER = re.compile(r"(-?[0-9]{1,15}(\.[0-9]+)?([eE][-+]?[0-9]+)?)?")


class DelimitedText(Grid):
    advice = "If the names look wrong, see --header, --delimiter and --encoding."

    def __init__(self, file: Text, form: Form) -> None:
        self._file, self._size, lines = file, file.size, file.head
        text = "".join(lines)
        self._delimiter = form.delimiter or choose_delimiter(lines)
        self._is_aligned = self._delimiter == " "
        self._has_padded_quotes = f'{self._delimiter} "' in text
        quote = '"' if self._delimiter == "," else ""
        if self._delimiter == ";" or re.search(rf"{quote}-?\d+,\d{{3}}{quote}", text):
            self._usual_marks = ".,?"
        # Without R's quotes, a surplus cell may as well come from a decimal comma.
        self._may_name_rows = f"\n{quote}" in text
        # R writes a gap as NA, and the label as "NA".
        self._quotes_na = '"NA"' in text and re.search(r'(?<!")\bNA\b(?!")', text) is not None
        n_rows_guess = len(lines) * self._size // len(text.encode(file.encoding, "replace") or b" ")
        super().__init__(form, split_rows(lines, self._delimiter), n_rows_guess)

    def _rows(self) -> Iterator[Row]:
        return split_rows(self._file.lines(), self._delimiter)

    def _gather(self, places: list[int]) -> tuple[dict[int, Values], list[str]]:
        """Take the quickest way that the file allows. Each gives the same cells."""
        if self._suits_bulk():
            scan = Scan(self._file.stream, self._delimiter, self._skipped_lines, len(self.labels))
            for numeric in dict.fromkeys([self._plainly_numeric(), frozenset()]):
                cell_bytes = sum(10 if at in numeric else TEXT_BYTES_PER_CELL for at in places)
                require_room(self._n_rows_guess, len(places), cell_bytes / len(places), self._size)
                if found := scan.gather(places, numeric, self._n_rows_guess):
                    return found
        return super()._gather(places)

    def _suits_bulk(self) -> bool:
        is_utf8 = codecs.lookup(self._file.encoding).name.startswith(("utf-8", "ascii"))
        is_odd = self._has_padded_quotes or self._form.footer or len(self.labels) == 1
        return self._size >= _LEAST_BULK_BYTES and is_utf8 and not is_odd

    def _plainly_numeric(self) -> frozenset[int]:
        if self._form.missing or (self._form.decimal or self._marks) not in (".", ".,"):
            return frozenset()
        columns = enumerate(zip(*self._head, strict=False))
        return frozenset(at for at, cells in columns if all(map(_SHORT_NUMBER.fullmatch, cells)))
