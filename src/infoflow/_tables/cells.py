"""Decides whether a column of text is numbers, dates, truth values or categories."""

from collections.abc import Collection
from contextlib import suppress

import polars as pl

from infoflow._errors import InputError, UnreadableColumn
from infoflow._inputs.dates import DATE_LIKE, PERIOD_LIKE, parse_dates
from infoflow._tables.numbers import exact_if_huge, parse_numbers
from infoflow._tables.source import Form, Origin
from infoflow._tables.spellings import GAPS, GAPS_AMONG_CATEGORIES, NUMBER_LIKE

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
            return _as_dates(values, origin, form.date_order)
        if values.str.contains(PERIOD_LIKE).all() and values.count():
            with suppress(InputError):  # labels that only look like periods
                return _as_dates(values, origin, form.date_order)
        if _mostly(values, NUMBER_LIKE):
            return parse_numbers(values, origin, marks)
    except InputError:
        if not discrete:
            raise
    lowered = values.str.to_lowercase()
    if lowered.drop_nulls().is_in(["true", "false"]).all():
        return lowered == "true"
    return cells.str.normalize("NFC").cast(pl.Categorical)


def _as_dates(cells: pl.Series, origin: Origin, order: str | None) -> pl.Series:
    readings = parse_dates(cells.to_list(), order)
    best, *others = map(pl.Series, readings.values())
    if best.null_count() > cells.null_count():
        raise origin.stray(cells, best.is_null() & cells.is_not_null(), "dates")
    for other in others:
        if len(differing := (other != best).arg_true()):
            raise UnreadableColumn(
                f"column {origin.name!r} is ambiguous: {cells[differing[0]]!r}, in "
                f"{origin.locate(differing[0])}, does not show which part is the day and which the "
                f"month or year. Say so with --date-order {' or --date-order '.join(readings)}.",
                origin.name,
            )
    return best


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
