"""From bytes to rows of cells."""

import csv
import io
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from itertools import dropwhile
from typing import BinaryIO

from infoflow._errors import InputError
from infoflow._tables.layout import COMMENT_MARKS, Row
from infoflow._tables.source import KNOWN_FORMATS, Form, size_of
from infoflow._tables.spellings import is_value

# Left to choose among all, chardet misreads many short Windows-1252 files.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
# chardet gets one block, since over a whole file it takes as long as the parser.
_BLOCK_BYTES = 2**20
_HEAD_CHARACTERS = 2**16
_FEWEST_HEAD_LINES = 8
_MOST_UNWRITTEN = 0.03
_DELIMITERS = "\t;,|"
_MOST_SAMPLED_LINES = 200
_MOST_SAMPLED_CELLS = 1000


class Text:
    """A file's lines. `head` holds the first of them, and `encoding` is that of its first block."""

    def __init__(self, stream: BinaryIO, form: Form) -> None:
        self.stream, self.size, self._form = stream, size_of(stream), form
        self.encoding = form.encoding or self._encoding_of(stream.read(_BLOCK_BYTES))
        self.head: list[str] = []
        length = 0
        for line in self._decoded(self.encoding, "replace"):
            if length > _HEAD_CHARACTERS and len(self.head) >= _FEWEST_HEAD_LINES:
                break
            self.head.append(line)
            length += len(line)
        # Raw 16-bit samples pass for UTF-16, and any bytes at all for Latin-1.
        letters = Counter("".join(self.head)[:_HEAD_CHARACTERS])
        unwritten = (n for it, n in letters.items() if _is_unwritten(it) and it != form.delimiter)
        if sum(unwritten) > _MOST_UNWRITTEN * letters.total():
            raise _not_text(None)

    def lines(self) -> Iterator[str]:
        return self._decoded(self._encoding_throughout, "strict")

    @cached_property
    def _encoding_throughout(self) -> str:
        if self.encoding != "ascii" or self._form.encoding:
            return self.encoding
        self.stream.seek(0)
        blocks = iter(partial(self.stream.read, _BLOCK_BYTES), b"")
        return next((self._encoding_of(it) for it in blocks if not it.isascii()), "ascii")

    def _encoding_of(self, block: bytes) -> str:
        import chardet

        # Neither the zeros that end a crashed log, nor a control code as delimiter, is binary data.
        data = block.replace(bytes(8), b"") or block
        if (delimiter := self._form.delimiter) and _is_unwritten(delimiter):
            data = data.replace(delimiter.encode(), b",")
        found = chardet.detect(data, max_bytes=len(data) or 1, include_encodings=_ENCODINGS)
        if found["encoding"] is None:
            raise _not_text(found["mime_type"])
        return found["encoding"]

    def _decoded(self, encoding: str, errors: str) -> Iterator[str]:
        self.stream.seek(0)
        text = io.TextIOWrapper(self.stream, encoding, errors, "")
        try:
            yield text.readline().removeprefix("\N{BYTE ORDER MARK}")
            yield from iter(text.readline, "")
        except UnicodeError:
            raise InputError(
                f"the file is not valid {encoding} text. Name its encoding with --encoding."
            ) from None
        finally:
            if not self.stream.closed:
                text.detach()  # or it would close the stream


def _is_unwritten(letter: str) -> bool:
    """A control code, or a character that is private or unassigned."""
    return unicodedata.category(letter) in ("Cc", "Co", "Cn") and letter not in "\t\r\n\f\0"


def _not_text(media_type: str | None) -> InputError:
    is_known = media_type not in (None, "application/octet-stream")
    what = f"a binary file of type {media_type}" if is_known else "an unknown binary file"
    return InputError(f"this is {what}. {KNOWN_FORMATS}")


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
    widths: Counter[int] = Counter()
    last_of_width = {}
    with suppress(InputError):  # the rows up to there still count
        for _, cells in split_rows(lines, delimiter):
            if len(cells) > 1:
                widths[len(cells)] += 1
                last_of_width[len(cells)] = cells[:_MOST_SAMPLED_CELLS]
    if not widths:
        return 0, 0
    width, count = widths.most_common(1)[0]
    return count, sum(is_value(cell.strip()) for cell in last_of_width[width])


def _refuse_swallowed_rows(cells: list[str], delimiter: str, first: int, last: int) -> None:
    """A quoted cell may span lines, but not lines that are each a whole row of the table."""
    for cell in cells if delimiter != " " and len(cells) > 1 else []:
        inner = cell.splitlines()[1:]
        if inner and all(line.count(delimiter) >= len(cells) - 1 for line in inner if line):
            raise InputError(
                f"a quote opened on line {first} runs on to line {last}, and takes in the rows "
                "between. Close or remove it."
            )
