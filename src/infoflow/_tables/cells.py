"""Decides whether a column of text is numbers, dates, truth values or categories."""

from collections.abc import Collection

import polars as pl

from infoflow._errors import InputError
from infoflow._tables.dates import parse_dates
from infoflow._tables.numbers import exact_if_huge, parse_numbers
from infoflow._tables.source import Form, Origin
from infoflow._tables.spellings import DATE_LIKE, GAPS, GAPS_AMONG_CATEGORIES, NUMBER_LIKE

PADDING = " \t\r\n\0\N{NO-BREAK SPACE}"


def parse_cells(
    cells: pl.Series, origin: Origin, form: Form, discrete: bool, marks: str = ".,?"
) -> pl.Series:
    """`marks` is what the rest of the file says of its decimal mark, as `parse_numbers` takes."""
    marks = form.decimal or marks
    cells = _without(cells.str.strip_chars(PADDING), (*GAPS_AMONG_CATEGORIES, *form.missing))
    if marks in (".", ".,"):
        plain = cells.cast(pl.Float64, strict=False)
        if plain.null_count() == cells.null_count():
            return exact_if_huge(plain, cells)

    values = cells.set(cells.str.to_lowercase().is_in(GAPS).fill_null(False), None)
    try:
        if _mostly(values, DATE_LIKE):
            return parse_dates(values, origin, form.date_order)
        if _mostly(values, NUMBER_LIKE):
            return parse_numbers(values, origin, marks)
    except InputError:
        if not discrete:
            raise
    lowered = values.str.to_lowercase()
    if lowered.drop_nulls().is_in(["true", "false"]).all():
        return lowered == "true"
    return cells.str.normalize("NFC").cast(pl.Categorical)


def _without(cells: pl.Series, gaps: Collection[str]) -> pl.Series:
    return cells.set(cells.is_in(list(gaps)).fill_null(False), None)


def _mostly(cells: pl.Series, pattern: str) -> bool:
    """Distinct cells count too, or a marker that fills most rows would hide the numbers."""
    filled = cells.drop_nulls()
    matches = filled.str.contains(pattern)
    if not matches.any():
        return False
    if 2 * matches.sum() >= len(filled):
        return True
    return filled.filter(matches).n_unique() > filled.filter(~matches).n_unique()
