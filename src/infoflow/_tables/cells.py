"""Decides whether a column of text is numbers, dates, truth values or categories."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

import polars as pl

from infoflow._errors import InputError, UnreadableColumn
from infoflow._inputs.bands import MOST_BANDS, are_bands
from infoflow._inputs.dates import DATE_LIKE, PERIOD_LIKE, parse_dates
from infoflow._tables.numbers import exact_if_huge, parse_numbers
from infoflow._tables.source import Form, Origin
from infoflow._tables.spellings import GAPS, GAPS_AMONG_CATEGORIES, NUMBER_LIKE

PADDING = " \t\r\n\0\N{NO-BREAK SPACE}"
_CODE = r"^[A-Z][A-Z0-9]{0,5}$"
_ANSWERS = ("YES", "TRUE", "MALE", "HIGH")  # words in capitals, and no codes


def parse_stored(column: pl.Series, name: str, form: Form, discrete: bool) -> pl.Series:
    """A column of a format that has types, and gaps of its own: there a label is a label."""
    if column.dtype == pl.String:
        labels = replace(form, not_missing=GAPS_AMONG_CATEGORIES)
        return parse_cells(column, Origin(name), labels, discrete)
    if form.missing and column.dtype in (pl.Categorical, pl.Enum):
        return _without(column.cast(pl.String), form.missing).cast(pl.Categorical)
    return column


def parse_cells(
    cells: pl.Series, origin: Origin, form: Form, discrete: bool, marks: str = ".,?"
) -> pl.Series:
    """`marks` is what the rest of the file says of its decimal mark, as `parse_numbers` takes."""
    marks = form.decimal or marks
    written = cells.str.strip_chars(PADDING)
    cells = _without(written, (*GAPS_AMONG_CATEGORIES, *form.missing))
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
    except InputError:
        if not discrete:
            raise
    else:
        try:
            if _mostly(values, NUMBER_LIKE):
                return parse_numbers(values, origin, marks)
        except InputError:
            levels = values.drop_nulls().unique().head(MOST_BANDS + 1).to_list()
            if not (discrete or are_bands(levels, values.count())):
                raise
    lowered = values.str.to_lowercase()
    if lowered.drop_nulls().is_in(["true", "false"]).all():
        return lowered == "true"
    return _as_categories(_without(written, ("", *form.missing)), origin, form)


def _as_categories(cells: pl.Series, origin: Origin, form: Form) -> pl.Series:
    """A label may be spelled like a gap, so the user is told how each such cell was read."""
    is_gap = cells.is_in(GAPS_AMONG_CATEGORIES)
    gaps = sorted(set(cells.filter(is_gap).unique()).difference(form.not_missing))
    if "NA" in gaps and _are_codes(cells.filter(~is_gap)) and not origin.marks_gaps_with_na():
        gaps.remove("NA")
        origin.remark(
            f"'NA' in column {origin.name!r} is read as a code like the others (--missing NA "
            "makes it a gap)"
        )
    for gap in gaps:
        origin.remark(
            f"{gap!r} in column {origin.name!r} is read as a gap (--not-missing {gap!r} makes it "
            "a category)"
        )
    return _without(cells, gaps).str.normalize("NFC").cast(pl.Categorical)


def _are_codes(labels: pl.Series) -> bool:
    """Such as EU and APAC, among which NA is North America; and not M and F, or YES and NO."""
    codes = labels.filter(labels.str.contains(_CODE))
    is_mostly = 2 * len(codes) > len(labels) and (codes.str.len_chars() > 1).any()
    return is_mostly and not codes.is_in(_ANSWERS).any()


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
