"""From bytes to rows of cells: one library call for the encoding, and one for the dialect."""

import csv
import io
from collections.abc import Iterable, Iterator

import chardet
import clevercsv

from infoflow._errors import InputError
from infoflow._tables.layout import Row

# A table of numbers has too few letters to tell other code pages apart; --encoding names those.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_DELIMITERS = [",", ";", "\t", "|"]


def detect_encoding(data: bytes) -> str:
    found = chardet.detect(data, max_bytes=len(data), include_encodings=_ENCODINGS)["encoding"]
    if found is None:
        raise InputError(
            "the file is not text, Parquet, xlsx, npy or npz. If text, see --encoding."
        )
    return found


def detect_delimiter(sample: str) -> str:
    # Spaces abound inside cells, so they compete only where nothing else could separate them.
    is_spaced = sample.count(" ") > sample.count("\n") and not set(_DELIMITERS) & set(sample)
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=[" "] if is_spaced else _DELIMITERS)
    if dialect is None:
        raise InputError("it is not clear what separates the cells. Name it with --delimiter.")
    return dialect.delimiter or ","  # one column has none


def decode_lines(data: bytes, encoding: str) -> Iterator[str]:
    try:
        with io.TextIOWrapper(io.BytesIO(data), encoding, newline="") as text:
            yield text.readline().removeprefix("\N{BYTE ORDER MARK}")
            yield from text
    except UnicodeError:
        raise InputError(
            f"the file is not valid {encoding} text. Name its encoding with --encoding."
        ) from None


def split_rows(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    if delimiter == " ":  # aligned columns
        lines = (line.strip(" \r\n").replace("# ", "#\0", 1) for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = 0
    try:
        for cells in reader:
            if reader.line_num > line + 1:
                _refuse_swallowed_rows(cells, delimiter, line + 1, reader.line_num)
            line = reader.line_num
            if delimiter == " " and cells:
                cells[0] = cells[0].replace("#\0", "# ")
            yield Row(line, cells)
    except csv.Error as error:
        raise InputError(f"line {line + 1} cannot be read ({error}). Is a quote open?") from None


def _refuse_swallowed_rows(cells: list[str], delimiter: str, first: int, last: int) -> None:
    """A quoted cell may span lines, but not lines that are each a whole row of the table."""
    for cell in cells if delimiter != " " and len(cells) > 1 else []:
        inner = cell.splitlines()[1:]
        if inner and all(line.count(delimiter) >= len(cells) - 1 for line in inner if line):
            raise InputError(
                f"a quote opened on line {first} runs on to line {last}, and takes in the rows "
                "between. Close or remove it."
            )
