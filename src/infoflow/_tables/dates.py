"""Dates and times from text. Those with an offset come out in UTC."""

import numpy as np
import polars as pl

from infoflow._errors import InputError
from infoflow._tables.source import Origin
from infoflow._tables.spellings import CLOCK, DATE, WEEKDAY, YEAR_AND_MONTH

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_PARTS = ("first", "second", "third")


def parse_dates(cells: pl.Series, origin: Origin, order: str | None) -> pl.Series:
    """`order` is "dmy", "mdy" or "ymd"; without it, the cells must allow only one reading."""
    text = cells.str.replace(YEAR_AND_MONTH, "${1}-${2}-01")
    if text.drop_nulls().str.contains(f"^{CLOCK}$").mean() >= 0.5:  # type: ignore[operator]
        text = "1970-01-01 " + text
    parts = text.str.extract_groups(f"^{WEEKDAY}{DATE}(?:[T ,_]+{CLOCK})?$").struct.unnest()
    clock = parts.select(_time_of_day()).to_series()
    readings = {
        it: _dates(parts, it).cast(pl.Datetime("us")) + clock for it in _orders(text, order)
    }
    best = min(readings.values(), key=pl.Series.null_count)
    if best.null_count() > cells.null_count():
        raise origin.stray(cells, best.is_null() & cells.is_not_null(), "dates")
    possible = [it for it, dates in readings.items() if dates.null_count() == best.null_count()]
    for other in possible:
        if len(differing := (readings[other] != best).arg_true()):
            raise InputError(
                f"column {origin.name!r} is ambiguous: {cells[differing[0]]!r}, in "
                f"{origin.locate(differing[0])}, does not show which part is the day and which the "
                f"month or year. Say so with --date-order {' or --date-order '.join(possible)}."
            )
    return best


def compact_dates(numbers: np.ndarray) -> np.ndarray:
    """Read numbers as dates if every one is like 20240131."""
    if not np.all((numbers > 1800_00_00) & (numbers < 2200_00_00) & (numbers == numbers.round())):
        return numbers
    dates = pl.Series(numbers.astype(np.int64)).cast(pl.String).str.to_date("%Y%m%d", strict=False)
    return numbers if dates.has_nulls() else dates.cast(pl.Datetime("us")).to_numpy()


def _orders(text: pl.Series, order: str | None) -> list[str]:
    if text.str.contains(f"^{WEEKDAY}[0-9]{{4}}").any():
        return ["ymd"]
    if order is not None:
        return [order]
    # 31.01.24 and 31-Jan-24 are never written year first; 24/01/31 is.
    return ["dmy", "mdy", "ymd"] if text.str.contains(r"^\d+[-/]\d").any() else ["dmy", "mdy"]


def _dates(parts: pl.DataFrame, order: str) -> pl.Series:
    day, month, year = (pl.col(_PARTS[order.index(letter)]) for letter in "dmy")
    number = {name: str(place) for place, name in enumerate(_MONTHS, 1)}
    month = month.str.slice(0, 3).str.to_lowercase().replace(number)
    century = pl.when(year >= "69").then(pl.lit("19")).otherwise(pl.lit("20"))  # as POSIX does
    digits = year.str.len_bytes()
    year = pl.when(digits == 2).then(century + year).when(digits == 4).then(year)
    iso = pl.concat_str(year, month, day, separator="-")
    return parts.select(iso.str.to_date("%Y-%m-%d", strict=False)).to_series()


def _time_of_day() -> pl.Expr:
    def number(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".").cast(pl.Float64).fill_null(0)

    half = pl.col("half").str.to_lowercase()
    shown = pl.when(number("hour") <= 24).then(number("hour"))
    hour = pl.when(half.is_null()).then(shown).otherwise(shown % 12 + 12 * (half == "pm"))
    zone = number("zone_hours") * 60 + number("zone_minutes")
    minutes = hour * 60 + number("minute") + pl.when(sign="-").then(zone).otherwise(-zone)
    return ((minutes * 60 + number("seconds")) * 1e6).round().cast(pl.Int64).cast(pl.Duration("us"))
