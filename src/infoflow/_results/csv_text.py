"""CSV that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable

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
