"""CSV that is safe to open in a spreadsheet."""

import csv
import io
import os
from collections.abc import Iterable, Mapping, Sequence

from infoflow._results.plain import write_atomically

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def to_csv(rows: Iterable[Iterable[object]]) -> str:
    """Text that a spreadsheet would run gets a leading apostrophe. Numbers stay numbers."""
    out = io.StringIO()
    # All text is quoted, so that a semicolon or a tab in it cannot start a cell of its own.
    writer = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerows(map(_defuse, row) for row in rows)
    return out.getvalue()


def _defuse(cell: object) -> object:
    if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS):
        return f"'{cell}"
    return cell


def write_columns(
    path: str | os.PathLike[str], columns: Mapping[str, Sequence[object]], unit: str
) -> None:
    """With a last column for the unit."""
    rows = ((*row, unit) for row in zip(*columns.values(), strict=True))
    write_atomically(path, to_csv([(*columns, "unit"), *rows]))
