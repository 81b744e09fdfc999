"""Rows of text cells, as a text file or a sheet holds them, read one by one."""

import re
from abc import abstractmethod
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import islice, zip_longest

import numpy as np
import polars as pl

from infoflow._errors import InputError
from infoflow._tables.cells import PADDING, parse_cells
from infoflow._tables.layout import Row, find_layout
from infoflow._tables.numbers import marks_shown
from infoflow._tables.source import Form, Origin, Source, Values, require_room
from infoflow._tables.spellings import is_date, is_value, is_word

TEXT_BYTES_PER_CELL = 48
_HEAD_ROWS = 200
_BATCH_CELLS = 200_000
_SUMMARY = re.compile(
    r"(?i)(grand |sub)?(totals?|totale|totaal|sum|summe|gesamt|mean|average|итого|合計|合计):?"
)
_FOOTER_ADVICE = "Leave it out with --footer 1, or keep it with --footer 0."


class Grid(Source):
    advice = "If the header is on another line, give --header."
    _usual_marks = ".,"  # where no cell near the top shows the decimal mark
    _may_name_rows = _is_aligned = _quotes_na = False

    def __init__(self, form: Form, first_rows: Iterable[Row], n_rows_guess: int) -> None:
        self._form, self._n_rows_guess = form, n_rows_guess
        top = list(islice(_stripped(first_rows, form), _HEAD_ROWS))
        layout = find_layout(top, form.header, self._may_name_rows, self._is_aligned)
        super().__init__(layout.labels)
        self.aliases, self.remarks = layout.aliases, layout.remarks
        self._skipped_lines = layout.skipped_lines
        self._head = [row.cells for row in top if row.line > layout.skipped_lines]
        if not self._head:
            raise InputError("the file has no rows of data")
        self._marks = self._likely_marks()
        self.dated = {place for place, cell in enumerate(self._head[0]) if is_date(cell)}

    @abstractmethod
    def _rows(self) -> Iterator[Row]:
        """Every row of the file, from its first line."""

    def fetch(self, names: Mapping[int, str], discrete: Collection[int]) -> dict[int, Values]:
        columns, last_row = self._gather(list(names))
        self._refuse_summary_label(last_row)
        for place, name in names.items():
            cells = columns[place]
            if isinstance(cells, pl.Series):
                origin = Origin(name, self._locate, self.remark, self._marks_gaps_with_na)
                columns[place] = parse_cells(
                    cells, origin, self._form, place in discrete, self._marks
                )
            self._refuse_sum(columns[place], name)
        return columns

    def _gather(self, places: list[int]) -> tuple[dict[int, Values], list[str]]:
        """Each column as text, or as an array if it is already parsed; and the whole last row."""
        require_room(self._n_rows_guess, len(places), TEXT_BYTES_PER_CELL)
        pieces: dict[int, list[pl.Series]] = {place: [] for place in places}
        rows, last_row = self._even_rows(), None
        while batch := list(islice(rows, 1 + _BATCH_CELLS // len(self.labels))):
            for place, series in pieces.items():
                series.append(pl.Series([cells[place] for cells in batch], dtype=pl.String))
            last_row = batch[-1]
        if last_row is None:
            raise InputError("the file has no rows of data")
        return {place: pl.concat(series) for place, series in pieces.items()}, last_row

    def _even_rows(self) -> Iterator[list[str]]:
        """A row with too few or too many cells may have its values under the wrong names."""
        width = len(self.labels)
        needed = max((place + 1 for place, label in enumerate(self.labels) if label), default=0)
        for line, cells in self._data_rows():
            if len(cells) == width:
                yield cells
            elif len(cells) >= needed and not "".join(cells[width:]).strip(PADDING):
                yield cells + [""] * (width - len(cells))
            else:
                raise InputError(
                    f"the header has {width} cells, but line {line} has {len(cells)}: "
                    f"{str(cells)[:80]}. Mend that line, leave out closing lines with --footer, "
                    "or correct the reading with --header or --delimiter."
                )

    def _data_rows(self) -> Iterator[Row]:
        held: deque[Row] = deque()
        for row in self._filled_rows():
            held.append(row)
            if len(held) > (self._form.footer or 0):
                yield held.popleft()

    def _filled_rows(self) -> Iterator[Row]:
        previous, n_empty, n_between = None, 0, 0
        for row in self._rows():
            if row.line <= self._skipped_lines:
                continue
            if not "".join(row.cells).strip(PADDING):
                n_empty += previous is not None
                continue
            if len(self.labels) == 1:  # here an empty line is how a gap is written
                yield from (Row(row.line - back, [""]) for back in range(n_empty, 0, -1))
            else:
                n_between += n_empty
            previous, n_empty = row, 0
            yield row
        if n_between:
            self.remark(f"empty rows skipped between rows of data: {n_between:,}")

    def _locate(self, row: int) -> str:
        line = next(islice(self._data_rows(), row, None)).line
        return f"row {row} (counting from 0; line {line} of the file)"

    def _likely_marks(self) -> str:
        cells = pl.Series([cell for row in self._head for cell in row], dtype=pl.String)
        return {".": ".,", ",": ",.", ".,": ".,?", "": self._usual_marks}[marks_shown(cells)]

    def _marks_gaps_with_na(self) -> bool:
        """Whether NA stands among the values of some column near the top."""
        columns = (cells for cells in zip_longest(*self._head, fillvalue="") if "NA" in cells)
        is_among_values = any(sum(map(is_value, it)) > sum(map(is_word, it)) for it in columns)
        return is_among_values and not self._quotes_na

    def _refuse_summary_label(self, last_row: list[str]) -> None:
        if self._form.footer is not None:
            return
        for place, cell in enumerate(cell.strip(PADDING) for cell in last_row):
            above = (row[place : place + 1] for row in self._head[:-1])
            if _SUMMARY.fullmatch(cell) and [cell] not in above:
                raise InputError(
                    f"the last row is marked {cell!r}, like a summary and not data. "
                    + _FOOTER_ADVICE
                )

    def _refuse_sum(self, column: Values, name: str) -> None:
        is_float = isinstance(column, np.ndarray) or column.dtype == pl.Float64
        if self._form.footer is None and is_float and _ends_with_sum(np.asarray(column)):
            raise InputError(
                f"the last row of column {name!r} is the total of those above. {_FOOTER_ADVICE}"
            )


def _stripped(rows: Iterable[Row], form: Form) -> Iterator[Row]:
    """The rows that are not empty."""
    for line, cells in rows:
        cells = [cell.strip(PADDING) for cell in cells]
        n_filled = len(cells) - cells.count("")
        if form.column_limit:  # finding the header of so wide a table would take seconds
            form.column_limit.check(n_filled, "the table has")
        if n_filled:
            yield Row(line, cells)


def _ends_with_sum(values: np.ndarray) -> bool:
    last, rest = values[-1], values[:-1]
    # A few rows rule out most columns, and spare the rest a pass over all rows.
    if not np.isfinite(last) or (np.abs(rest[:1000]) >= abs(last) / 2).any():
        return False
    with np.errstate(all="ignore"):
        is_sum = np.isclose(np.nansum(rest), last, rtol=1e-6, atol=0)
    return bool(is_sum and np.count_nonzero(rest) >= 10)
