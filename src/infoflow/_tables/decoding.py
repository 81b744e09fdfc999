"""From bytes to rows of cells."""

import codecs
import csv
import io
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import dropwhile
from typing import BinaryIO

from infoflow._errors import InputError
from infoflow._tables.layout import COMMENT_MARKS, Row
from infoflow._tables.spellings import is_value

_WINDOWS_LETTERS = "infoflow.cp1252"
_DELIMITERS = "\t;,|"
_MOST_SAMPLED_LINES = 200


def _as_windows_letters(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeDecodeError) or error.encoding != "utf-8":
        raise error
    return error.object[error.start : error.end].decode("cp1252"), error.end


codecs.register_error(_WINDOWS_LETTERS, _as_windows_letters)


def unicode_form(start: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32, told by the standard library as it does for JSON."""
    return json.detect_encoding(start)


def decode_lines(stream: BinaryIO, encoding: str, is_named: bool) -> Iterator[str]:
    """Unless the user named the encoding, bytes that are not UTF-8 are Windows-1252."""
    stream.seek(0)
    text = io.TextIOWrapper(stream, encoding, "strict" if is_named else _WINDOWS_LETTERS, "")
    try:
        yield text.readline().removeprefix("\N{BYTE ORDER MARK}")
        yield from iter(text.readline, "")
    except UnicodeError:
        raise InputError(
            f"the file is not valid {encoding} text, nor Parquet, xlsx, npy, npz or mat. If it is "
            "text, name its encoding with --encoding."
        ) from None
    finally:
        if not stream.closed:
            text.detach()  # or it would close the stream


def split_rows(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    if delimiter == " ":  # aligned columns
        lines = (line.strip(" \r\n") for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = 0
    try:
        for cells in reader:
            if reader.line_num > line + 1:
                _refuse_swallowed_rows(cells, delimiter, line + 1, reader.line_num)
            line = reader.line_num
            yield Row(line, cells)
    except csv.Error as error:
        raise InputError(f"line {line + 1} cannot be read ({error}). Is a quote open?") from None


def choose_delimiter(lines: list[str]) -> str:
    """The one under which most lines are rows of one width.

    `csv.Sniffer` counts characters, and is misled by titles, decimal commas and apostrophes.
    """
    lines = [line for line in lines if line.strip()]
    below_comments = list(dropwhile(lambda line: line.startswith(COMMENT_MARKS), lines))
    # The last comment may be the header, as "% fat,weight" is, unless it reads like prose.
    last_comment = [line for line in lines[: -len(below_comments)][-1:] if ", " not in line]
    lines = (below_comments or lines)[:_MOST_SAMPLED_LINES]
    fits = {mark: _fit(last_comment + lines, mark) for mark in _DELIMITERS + " "}
    best = max(_DELIMITERS, key=fits.__getitem__)
    evenly = (mark for mark in (best, " ") if 2 * fits[mark][0] > len(lines))
    return next(evenly, best if fits[best][0] > 1 else ",")  # one column has none


def _fit(lines: list[str], delimiter: str) -> tuple[int, int]:
    """How many rows have the commonest width; and how many values the last of them holds."""
    rows = []
    with suppress(InputError):  # the rows up to there still count
        for _, cells in split_rows(lines, delimiter):
            if len(cells) > 1:
                rows.append(cells)
    if not rows:
        return 0, 0
    width, count = Counter(map(len, rows)).most_common(1)[0]
    last = next(cells for cells in reversed(rows) if len(cells) == width)
    return count, sum(is_value(cell.strip()) for cell in last)


def _refuse_swallowed_rows(cells: list[str], delimiter: str, first: int, last: int) -> None:
    """A quoted cell may span lines, but not lines that are each a whole row of the table."""
    for cell in cells if delimiter != " " and len(cells) > 1 else []:
        inner = cell.splitlines()[1:]
        if inner and all(line.count(delimiter) >= len(cells) - 1 for line in inner if line):
            raise InputError(
                f"a quote opened on line {first} runs on to line {last}, and takes in the rows "
                "between. Close or remove it."
            )
