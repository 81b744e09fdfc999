"""Finds the header among the first rows, below any title and above any units."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise, takewhile
from typing import NamedTuple

from infoflow._errors import InputError
from infoflow._tables.spellings import is_value, is_word

_BODY_ROWS = 20
_HOW = "Give the line of the names with --header N, or --header 0 if there are none"


class Row(NamedTuple):
    line: int  # where it ends, counting from 1
    cells: list[str]


@dataclass(frozen=True)
class Layout:
    labels: list[str]
    skipped_lines: int  # the data begin after these
    remarks: list[str]


def find_layout(rows: list[Row], header_line: int | None, may_name_rows: bool) -> Layout:
    """`rows` are the first that are not empty, with their cells stripped."""
    if not rows:
        raise InputError("the file has no rows of data")
    body = _Body(rows[len(rows) // 2 :][-_BODY_ROWS:])
    if header_line is None:
        header = _find_header(rows, body)
    else:
        header = next((row for row in rows if row.line == header_line), None)
        if header is None and header_line:
            raise InputError(f"--header is {header_line}, but that line is empty or too far down")
    if header is None:
        comments = [row.line for row in takewhile(_is_comment, rows)]
        labels = [str(place) if place in body.used else "" for place in range(body.width)]
        return Layout(
            labels, max(comments, default=0), ["no header, so columns are numbered from 0"]
        )

    below = [row for row in rows if row.line > header.line]
    units = list(takewhile(body.holds_units, below[:2]))
    remarks = [f"header on line {header.line}"] if header is not rows[0] else []
    remarks += [f"skipped line {row.line}, which holds no values (units?)" for row in units]
    labels = _labels(header, body)
    if may_name_rows and len(labels) == body.width - 1 and _are_row_names(body.columns[0]):
        labels = ["", *labels]
        remarks.append("the first cell of each row is taken for its number")
    return Layout(labels, [header, *units][-1].line, remarks)


class _Body:
    """What the rows of data are like, judged from some well below the top."""

    def __init__(self, rows: list[Row]) -> None:
        self.width = Counter(len(row.cells) for row in rows).most_common(1)[0][0]
        self.columns = list(
            zip(*(row.cells for row in rows if len(row.cells) == self.width), strict=True)
        )
        self.used = {place for place, cells in enumerate(self.columns) if any(cells)}
        self.valued = {
            place
            for place, cells in enumerate(self.columns)
            if sum(map(is_value, cells)) > sum(map(is_word, cells))
        }

    def holds_data(self, row: Row) -> bool:
        values = sum(is_value(cell) for at, cell in enumerate(row.cells) if at in self.valued)
        return 2 * values > len(self.valued) and len(row.cells) >= self.width - 1

    def holds_units(self, row: Row) -> bool:
        marks = [cell for place, cell in enumerate(row.cells) if place in self.valued]
        has_marks = any(is_word(cell) or cell == "-" for cell in marks)
        is_unlike_data = len(self.new_words(row)) == _count_words(row) and len(self.valued) > 1
        return has_marks and is_unlike_data and not any(map(is_value, row.cells))

    def is_named_by(self, row: Row) -> bool:
        named = sum(bool(cell) for cell in row.cells) + (not row.cells[0])  # an index has no name
        return 2 * named > len(self.used) and len(row.cells) > max(self.used, default=0) / 2

    def new_words(self, row: Row) -> list[str]:
        pairs = zip(row.cells, self.columns, strict=False)
        return [cell for cell, column in pairs if is_word(cell) and cell not in column]


def _find_header(rows: list[Row], body: _Body) -> Row | None:
    start = next((place for place, row in enumerate(rows) if body.holds_data(row)), None)
    if start is None:
        return next((row for row in rows if body.is_named_by(row) and not _is_note(row)), rows[0])

    above, first = rows[:start], rows[start]
    naming = [row for row in above if body.is_named_by(row) and _count_words(row)]
    # Comments may hold the names only on their last line, as `numpy.savetxt` writes them.
    naming = [row for row in naming if not _is_comment(row) or _fits(row, above, body)]
    if naming:
        # Of equals, the first since an empty line: a title comes before that, and units after.
        gap = max((b.line for a, b in pairwise(naming) if b.line > a.line + 1), default=0)
        return max(naming, key=lambda row: (_count_words(row), row.line >= gap, -row.line))
    if body.new_words(first) or _is_numbered_header(first, body):
        return first
    if any(_count_words(row) and not _is_comment(row) for row in above):
        raise InputError(
            f"line {first.line} holds {len(first.cells)} values, and no line above has as many "
            f"names. {_HOW}; if the cells are split wrongly, use --delimiter."
        )
    return None


def _is_numbered_header(row: Row, body: _Body) -> bool:
    """Names such as 0, 1, 2 or 2019, 2020 look like data."""
    named = {place: cell for place, cell in enumerate(row.cells) if cell}
    if len(named) < 2 or not all(cell.isdecimal() for cell in named.values()):
        return False
    numbers = [int(cell) for cell in named.values()]
    if any(a >= b for a, b in pairwise(numbers)):
        return False
    columns = [column for place, column in enumerate(body.columns) if place in named]
    if all(any("." in cell or "," in cell for cell in column) for column in columns):
        return True
    if numbers == list(range(len(numbers))):
        raise InputError(f"line {row.line} may be names or data. {_HOW}.")
    return False


def _labels(header: Row, body: _Body) -> list[str]:
    labels = [" ".join(cell.split()) for cell in _uncommented(header)]
    # A separator may end the header alone, or each row but the header.
    while len(labels) > body.width and not labels[-1]:
        labels.pop()
    if max(body.used, default=0) < len(labels):
        labels += [""] * (body.width - len(labels))
    return labels


def _are_row_names(cells: tuple[str, ...]) -> bool:
    """R's `write.table` gives them no cell in the header."""
    if all(cell.isdecimal() for cell in cells):
        return len(cells) > 2 and all(int(b) == int(a) + 1 for a, b in pairwise(cells))
    return False


def _uncommented(row: Row) -> list[str]:
    first, *rest = row.cells
    return [first if first.startswith("# of ") else first.removeprefix("# "), *rest]


def _fits(comment: Row, above: list[Row], body: _Body) -> bool:
    return comment is above[-1] and len(comment.cells) == body.width


def _count_words(row: Row) -> int:
    return sum(map(is_word, row.cells))


def _is_comment(row: Row) -> bool:
    return row.cells[0].startswith(("# ", "##")) or row.cells == ["#"]


def _is_note(row: Row) -> bool:
    return _is_comment(row) or row.cells[0].startswith("sep=")
