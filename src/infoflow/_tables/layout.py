"""Finds the header among the first rows, below any title and comments and above any units."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import accumulate, pairwise, takewhile
from typing import NamedTuple

from infoflow._errors import InputError
from infoflow._inputs.bands import is_band
from infoflow._tables.source import INDEX
from infoflow._tables.spellings import GAPS, is_date, is_value, is_word

COMMENT_MARKS = ("# ", "##", "%")
_BODY_ROWS = 20
_MOST_ROWS_BELOW_NAMES = 3
_FEWEST_ROWS_TO_JUDGE = 3
_CODE = re.compile(r"\(?\d{1,3}\)?")
_HOW = "Give the line of the names with --header N, or --header 0 if there are none"


class Row(NamedTuple):
    line: int  # where it ends, counting from 1
    cells: list[str]


@dataclass(frozen=True)
class Layout:
    labels: list[str]
    aliases: dict[str, int]
    skipped_lines: int  # the data begin after these
    remarks: list[str]


def find_layout(
    rows: list[Row], header_line: int | None, may_name_rows: bool, is_aligned: bool
) -> Layout:
    """`rows` are the first that are not empty, with their cells stripped."""
    if not rows:
        raise InputError("the file has no rows of data")
    comments = _comment_lines(rows, is_aligned)
    lower = rows[len(rows) // 2 :]
    body = _Body(([row for row in lower if row.line not in comments] or lower)[-_BODY_ROWS:])
    rows = [_without_bare_mark(row) if row.line in comments else row for row in rows]
    if header_line is None:
        header = _find_header(rows, body, comments)
    else:
        header = next((row for row in rows if row.line == header_line), None)
        if header is None and header_line:
            raise InputError(f"--header is {header_line}, but that line is empty or too far down")
    if header is None:
        top = list(takewhile(lambda row: row.line in comments or body.is_title(row), rows))
        remarks = ["no header, so columns are numbered from 0"]
        remarks += [
            f"skipped line {row.line} as a title" for row in top if row.line not in comments
        ]
        labels = [str(place) if place in body.used else "" for place in range(body.width)]
        return Layout(labels, {}, top[-1].line if top else 0, remarks)

    place = rows.index(header)
    below = rows[place + 1 :][:_MOST_ROWS_BELOW_NAMES]
    skipped = list(takewhile(lambda row: body.holds_units(row) or body.holds_codes(row), below))
    units = list(filter(body.holds_units, skipped))
    remarks = [f"header on line {header.line}"] if place else []
    remarks += [
        f"skipped line {row.line}, which holds "
        + ("no values (units?)" if row in units else f"codes and not data: {str(row.cells)[:60]}")
        for row in skipped
    ]
    labels = _labels(header, body)
    aliases: dict[str, int] = {}
    if may_name_rows and len(labels) == body.width - 1 and _are_row_names(body.columns[0]):
        labels = ["", *labels]
        remarks.append("the first cell of each row is taken for its number")
    else:
        above = [row for row in rows[:place] if row.line in {header.line - 1} - comments]
        labels, aliases = _with_levels(labels, above, units)
    if unnamed := [at for at, label in enumerate(labels) if not label and at in body.used]:
        aliases[INDEX] = unnamed[0]
    return Layout(labels, aliases, [header, *skipped][-1].line, remarks)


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
        is_answer = any(is_band(row.cells[at]) for at in self._banded() if at < len(row.cells))
        return has_marks and is_unlike_data and not is_answer and not any(map(is_value, row.cells))

    def holds_codes(self, row: Row) -> bool:
        """Small whole numbers that number the columns, or that follow a label for the row."""
        if len(row.cells) != self.width or len(self.columns[0]) < _FEWEST_ROWS_TO_JUDGE:
            return False
        (label, first), *pairs = [(row.cells[at], self.columns[at]) for at in sorted(self.used)]
        codes = [(cell, column) for cell, column in pairs if cell.lower() not in GAPS]
        if not codes or not all(_CODE.fullmatch(cell) for cell, _ in codes):
            return False
        n_unlike = sum(not any(map(_CODE.fullmatch, column)) for _, column in codes)
        if _CODE.fullmatch(label):
            numbers = [int(cell.strip("()")) for cell in (label, *(cell for cell, _ in codes))]
            is_count = numbers[0] <= 1 and numbers == list(range(numbers[0], numbers[-1] + 1))
            n_unlike += not any(map(_CODE.fullmatch, first))
            return is_count and (n_unlike > 2 or all(it.startswith("(") for it in row.cells if it))
        if not label:
            return _are_times(first) and n_unlike == len(codes) > 1
        if not is_word(label) or is_date(label):
            return False
        is_label = label.endswith(":") and not any(cell.endswith(":") for cell in first)
        return is_label or (_are_times(first) and n_unlike > 0)

    def _banded(self) -> list[int]:
        return [place for place in self.valued if any(map(is_band, self.columns[place]))]

    def is_named_by(self, row: Row) -> bool:
        named = sum(bool(cell) for cell in row.cells) + (not row.cells[0])  # an index has no name
        return 2 * named > len(self.used) and len(row.cells) > max(self.used, default=0) / 2

    def is_title(self, row: Row) -> bool:
        """Of a table with no header. A short row of numbers, such as a range of years, may be."""
        is_short = 2 * sum(map(bool, row.cells)) <= self.width
        if len(row.cells) == self.width:
            return is_short and any(is_word(row.cells[place]) for place in self.valued)
        return not self.holds_data(row) and (is_short or _count_words(row) > 0)

    def may_be_cut_at_decimal_commas(self, header: Row) -> bool:
        are_whole = all(cell.lstrip("-").isdecimal() for cells in self.columns for cell in cells)
        return are_whole and self.width <= 2 * len(header.cells)

    def new_words(self, row: Row) -> list[str]:
        pairs = zip(row.cells, self.columns, strict=False)
        return [cell for cell, column in pairs if is_word(cell) and cell not in column]


def _find_header(rows: list[Row], body: _Body, comments: set[int]) -> Row | None:
    plain = [row for row in rows if row.line not in comments]
    first = next((row for row in plain if body.holds_data(row)), None)
    if first is None:
        naming = [row for row in plain if not row.cells[0].startswith("sep=")]
        return next(filter(body.is_named_by, naming), rows[0])

    above = rows[: rows.index(first)]
    naming = [row for row in above if body.is_named_by(row) and _count_words(row)]
    # Comments may hold the names only on their last line, as `numpy.savetxt` writes them.
    naming = [row for row in naming if row.line not in comments or _fits(row, above, body)]
    if naming:
        # Of equals, the first since an empty line: a title comes before that, and units after.
        gap = max((b.line for a, b in pairwise(naming) if b.line > a.line + 1), default=0)
        return max(naming, key=lambda row: (_count_words(row), row.line >= gap, -row.line))
    if body.new_words(first) or _is_numbered_header(first, body):
        return first
    worded = [row for row in above if _count_words(row) and row.line not in comments]
    if any(not body.is_title(row) or body.may_be_cut_at_decimal_commas(row) for row in worded):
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


def _with_levels(
    labels: list[str], above: list[Row], below: list[Row]
) -> tuple[list[str], dict[str, int]]:
    """The labels of a header of several rows; and as aliases, those of its main row alone."""
    full = list(labels)
    # pandas names the index on a row of its own, below the levels of the columns.
    if len(below) > 1 and below[-1].cells[0] and not any(below[-1].cells[1:]):
        full[0], below = below[-1].cells[0], below[:-1]
    tops = [list(accumulate(row.cells, _own_or_left)) for row in above]
    levels = [*tops, labels, *(row.cells for row in below)]
    aliases = {labels[0]: 0} if labels[0] not in ("", full[0]) else {}
    for label in [label for label, count in Counter(full).items() if label and count > 1]:
        places = [place for place in range(len(full)) if full[place] == label]
        parts = [[level[place] for place in places] for level in levels if len(level) > places[-1]]
        parts = [cells for cells in parts if len(set(cells)) > 1 or cells[0] == label]
        joined = [" ".join(filter(None, cells)) for cells in zip(*parts, strict=True)]
        if len(set(joined)) == len(places):
            for number, (place, name) in enumerate(zip(places, joined, strict=True), 1):
                full[place], aliases[f"{label}#{number}"] = name, place
    return full, aliases


def _own_or_left(left: str, cell: str) -> str:
    """A merged cell leaves the others that it spans empty."""
    return cell or left


def _are_times(cells: tuple[str, ...]) -> bool:
    """Dates, or whole numbers that only rise or only fall, such as years."""
    if not all(cell.isdecimal() and len(cell) < 20 for cell in cells):
        return all(map(is_date, cells))
    steps = [int(b) - int(a) for a, b in pairwise(cells)]
    return min(steps) > 0 or max(steps) < 0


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


def _comment_lines(rows: list[Row], is_aligned: bool) -> set[int]:
    def is_marked(row: Row) -> bool:
        if row.cells[0] in ("#", "%"):  # as in "#,name", that may name a column
            return is_aligned or len(row.cells) == 1
        return row.cells[0].startswith(COMMENT_MARKS)

    mark = rows[0].cells[0][:1]
    top = list(takewhile(lambda row: is_marked(row) and row.cells[0].startswith(mark), rows))
    if len(top) == len(rows):
        top = []
    elif top and top[-1].cells[0] != "%" and len(top[-1].cells) == len(rows[len(top)].cells):
        top.pop()  # such as "% fat,weight"
    hashed = [row for row in rows if is_marked(row) and row.cells[0].startswith("#")]
    return {row.line for row in top + hashed}


def _without_bare_mark(comment: Row) -> Row:
    """Between aligned columns, the mark is a cell of its own."""
    first, *rest = comment.cells
    return Row(comment.line, rest) if rest and first in ("#", "%") else comment
