"""Reading columns from a delimited text file."""

import glob
import re
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from infoflow._errors import InputError
from infoflow._inputs import Column, find_label

if TYPE_CHECKING:
    import duckdb

_MISSING = ("", "na", "n/a", "#n/a", "#na", "<na>", "nan", "-nan", "null", "none", ".", "-", "?")
# "None" and "-" are often real categories.
_MISSING_CATEGORY = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null")
_NUMBER_LIKE = r"[-−+(]?[$€£]?[-−]?[0-9][0-9.,’\x{a0}\x{202f} ]*([eE][-+]?[0-9]+)?[%$€£)]?"
_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_HEADER_SEARCH_ROWS = 30


def read_columns(path: Path, names: list[str] | None) -> dict[str, Column]:
    """The named columns, or all of them. The other columns' contents never matter."""
    import duckdb

    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        try:
            database.read_csv(
                glob.escape(str(path.resolve())), header=False, all_varchar=True, comment=""
            ).to_table("cells")
        except duckdb.Error as error:
            reason = " ".join(str(error).split("Possible")[0].split())
            raise InputError(f"{path} cannot be read as a UTF-8 table: {reason}") from None
        header = _take_header(database, path)
        labels = list(header.values())
        wanted = [label for label in labels if label] if names is None else names
        return {
            name: _parse_column(database, list(header)[find_label(name, labels)], name)
            for name in wanted
        }


def _take_header(database: "duckdb.DuckDBPyConnection", path: Path) -> dict[str, str]:
    """Remove the header, what stands above it and the empty rows; return each field's label."""
    fields = database.table("cells").columns
    joined = f"trim(concat({', '.join(fields)}))"
    database.execute(f"DELETE FROM cells WHERE {joined} = ''")
    top = database.sql(f"SELECT rowid, * FROM cells LIMIT {_HEADER_SEARCH_ROWS}").fetchall()
    if len(top) < 2:
        raise InputError(f"{path} has no rows of data")

    # A title fills one cell of its row; a header fills most of them.
    filled = [sum(cell is not None for cell in row[1:]) for row in top]
    enough = min(max(filled), max(2, max(filled) / 2))
    row_id, *cells = next(row for row, n in zip(top, filled, strict=True) if n >= enough)
    database.execute("DELETE FROM cells WHERE rowid <= ?", [row_id])
    labels = [(cell or "").strip() for cell in cells]
    if len(labels) == 1 and any(mark in labels[0] for mark in ",;\t"):
        raise InputError(f"the rows of {path} do not all have as many cells as its header")
    return dict(zip(fields, labels, strict=True))


def _parse_column(database: "duckdb.DuckDBPyConnection", field: str, name: str) -> Column:
    cells = database.sql(f"SELECT coalesce(trim({field}, ' \t\u00a0'), '') AS cell FROM cells")
    parsed = cells.select(f"try_cast(cell AS DOUBLE) AS number, lower(cell) IN {_MISSING} AS gap")
    arrays = parsed.fetchnumpy()
    numbers, gaps = np.ma.filled(arrays["number"], np.nan), np.asarray(arrays["gap"])
    if (gaps | ~np.isnan(numbers)).all():
        return Column(name, numbers)

    words = np.asarray(cells.fetchnumpy()["cell"], dtype=np.dtypes.StringDType())
    looks_numeric = cells.select(f"regexp_full_match(cell, '{_NUMBER_LIKE}') AS it").fetchnumpy()
    if np.mean((looks_numeric["it"] | ~np.isnan(numbers))[~gaps]) > 0.5:
        return Column(name, _parse_odd_numbers(words, numbers, gaps, name))
    gaps = np.isin(words, _MISSING_CATEGORY)
    codes = np.unique(words, return_inverse=True)[1]
    return Column(name, np.where(gaps, np.nan, codes), nominal=True, is_text=True)


def _parse_odd_numbers(
    words: np.ndarray, numbers: np.ndarray, gaps: np.ndarray, name: str
) -> np.ndarray:
    """Read decimal commas; anything else is reported, so that numbers never become categories."""
    odd = np.flatnonzero(np.isnan(numbers) & ~gaps)
    no_points = not (np.strings.count(words[~gaps], ".") > 0).any()
    stray = [row for row in odd if not (no_points and _DECIMAL_COMMA.fullmatch(words[row]))]
    if stray:
        raise InputError(
            f"column {name!r} holds numbers, but row {stray[0]} (counting from 0, below the "
            f"header) holds {words[stray[0]]!r}. Write a plain number there, or leave it empty."
        )
    if all(_THOUSANDS.fullmatch(word) for word in words[odd]) and len(odd) < np.sum(~gaps):
        raise InputError(
            f"column {name!r} is ambiguous: the comma in {words[odd[0]]!r} may mark decimals or "
            "thousands. Save the file with decimal points and no thousands separators."
        )
    numbers[odd] = np.strings.replace(words[odd], ",", ".").astype(float)
    return numbers
