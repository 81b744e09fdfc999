"""Dates and times from text, digits and Python's objects. Those with an offset come out in UTC.

A time of day, or a duration, counts from 1970-01-01.
"""

import datetime
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

# These patterns only say which text is meant as a date. They suit both `re` and Polars.
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*"
_WEEKDAY = r"(?:(?i:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_YEAR = r"(?:1[6-9]|2[01])[0-9]{2}"
DATE_LIKE = (
    rf"^{_WEEKDAY}(?:[0-9]{{4}}[-/.][0-9]{{1,2}}[-/.][0-9]{{1,2}}"
    rf"|[0-9]{{1,2}}[-/.][0-9]{{1,2}}[-/.](?:[0-9]{{4}}|[0-9]{{2}})"
    rf"|[0-9]{{1,4}}[-/. ]+{_MONTH}[-/., ]+[0-9]{{1,4}}"
    rf"|{_MONTH}[-/. ]+[0-9]{{1,2}}[-/, ]+[0-9]{{2,4}})"
    r"(?:$|[T ,_])|^[0-9]{1,2}:[0-9]{2}(?:$|[: APap])|^[12][0-9]{3}[-/](?:0[1-9]|1[0-2])$"
)
# Periods, durations and loggers' stamps. Names of columns and categories may look like these.
PERIOD_LIKE = (
    rf"^{_YEAR}(?:[- ]?[QMW][0-9]{{1,2}}|[- ]{_MONTH}|-[0-9]{{2}}-[0-9]{{2}}/[-0-9]{{10}})$"
    rf"|^{_MONTH}[- ]{_YEAR}$|^{_YEAR}(?:[0-9]{{4}}[T _][0-9]{{2}}|-W[0-9]{{2}}-[1-7])"
    r"|^-?[0-9]+ days?(?:$|,? \+?[0-9]+:)|^[0-9]+:[0-9]{2}:[0-9]{2}"
)

_EPOCH = datetime.datetime(1970, 1, 1)
_EPOCH64 = np.datetime64(_EPOCH, "us")
_MICROSECOND = datetime.timedelta(microseconds=1)
_NOT_A_TIME = np.iinfo(np.int64).min
_BEFORE_CLOCK = re.compile(r"(?:^|[T ,_]+\+?)(?=\d+:)|(?<=\d)T(?=\d)|(?<=^\d{8})[ _]")
_HOURS = re.compile(r"^\d+(?=:)|^\d{0,2}")
_PERIOD_FORMATS = ("%Y %m", "%Y m %m", "%Y %b", "%b %Y", "%Y%m%d", "%G w %V %u")


def parse_dates(cells: Sequence[str | None], order: str | None = None) -> dict[str, np.ndarray]:
    """The cells under each order of day, month and year that fits most of them; NaT for the rest.

    `order` is "dmy", "mdy" or "ymd", and does not apply where a year of four digits comes first.
    """
    split = {
        cell: [*_BEFORE_CLOCK.split(cell or "?", maxsplit=1), ""] for cell in dict.fromkeys(cells)
    }
    parts = list(map(split.__getitem__, cells))
    days, clocks = [part[0] for part in parts], [part[1] for part in parts]
    distinct = set(days) - {"?"}
    if all(not day or day.endswith((" day", " days")) for day in distinct):
        whole_days = _each(lambda day: datetime.timedelta(int(day.split(" ")[0] or 0)), days)
        return {
            "ymd": _EPOCH64 + whole_days + _each(partial(_read_clock, is_duration=True), clocks)
        }
    since_midnight = _each(_read_clock, clocks)
    readings = {
        name: _EPOCH64 + _each(partial(_read_day, _day_formats(name)), days) + since_midnight
        for name in _orders(distinct, order)
    }
    fewest = min(np.isnat(dates).sum() for dates in readings.values())
    return {name: dates for name, dates in readings.items() if np.isnat(dates).sum() == fewest}


def compact_dates(numbers: np.ndarray) -> np.ndarray:
    """Read numbers as dates if all are like 202401 or 20240131, with any of hhmmss after it."""
    scales = (10**n_digits for n_digits in range(2, 11, 2))
    if not any(np.all((numbers > 1800 * scale) & (numbers < 2200 * scale)) for scale in scales):
        return numbers
    digits = (f"{number:.0f}" for number in numbers.tolist())
    stamps = [f"{d[:4]}-{d[4:6]}-{d[6:8] or 1}T{d[8:] or 0}" for d in digits]
    dates = parse_dates(stamps).get("ymd", numbers)
    return dates if np.isfinite(dates).all() and (numbers % 1 == 0).all() else numbers


def as_dates(source: Any) -> np.ndarray | None:
    """A column as datetime64, if it holds dates, periods or text with only one reading as dates."""
    if str(getattr(source, "dtype", "")).startswith("period"):
        source = getattr(source, "dt", source).to_timestamp()
    if str(getattr(source, "dtype", "")).endswith("Int128"):  # Polars cannot give NumPy these
        return None
    try:
        array = np.asarray(source)
        if array.ndim != 1 or array.dtype.kind not in "MOUT":
            return None
        if array.dtype.kind != "M":
            array = _dates_among([value if value == value else None for value in array.tolist()])
    except (TypeError, ValueError, RuntimeError):
        return None
    if np.isnat(array).all():
        return None
    # Months and years have no fixed length, so their steps cannot be taken as seconds.
    return array.astype(np.result_type(array.dtype, "datetime64[s]"))


def as_moment(value: Any) -> Any:
    """One of Python's or pandas's dates, periods, times or durations for datetime64, or None."""
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(_EPOCH, value)
    elif isinstance(value, datetime.timedelta | np.timedelta64):
        value = _EPOCH64 + np.timedelta64(value, "us")
    elif hasattr(value, "start_time"):
        value = value.start_time
    if isinstance(value, datetime.datetime) and value.tzinfo is not None:
        return value.astimezone(datetime.UTC).replace(tzinfo=None)
    return value if isinstance(value, datetime.date | np.datetime64) else None


def _dates_among(values: list[Any]) -> np.ndarray:
    """Raises ValueError unless each value is a date or None."""
    first = next((value for value in values if value is not None), None)
    if isinstance(first, str) and re.match(f"{DATE_LIKE}|{PERIOD_LIKE}", first):
        dates, *others = parse_dates(values).values()
    elif as_moment(first) is not None and not isinstance(first, datetime.timedelta):
        dates, others = np.array(list(map(as_moment, values)), dtype="datetime64[us]"), []
    else:
        raise ValueError("not dates")
    is_ambiguous = any(not np.array_equal(dates, other, equal_nan=True) for other in others)
    if is_ambiguous or np.isnat(dates).sum() > values.count(None):
        raise ValueError("not one reading as dates")
    return dates


def _each(read: Callable[[str], datetime.timedelta], texts: list[str]) -> np.ndarray:
    """Days and clock times both repeat, so each distinct one is read once."""
    known = dict.fromkeys(texts, _NOT_A_TIME)
    for text in known:
        with suppress(ValueError, OverflowError):
            known[text] = read(text) // _MICROSECOND
    return np.fromiter(map(known.__getitem__, texts), np.int64).view("timedelta64[us]")


def _orders(days: set[str], order: str | None) -> list[str]:
    if any(re.match(rf"{_WEEKDAY}\d{{4}}", day) for day in days):
        return ["ymd"]
    if order is not None:
        return [order]
    # 31.01.24 and 31-Jan-24 are never written year first; 24/01/31 is.
    return ["dmy", "mdy", *["ymd"] * any(re.match(r"\d+[-/]\d", day) for day in days)]


def _day_formats(order: str) -> list[str]:
    codes = [{"d": "%d", "m": month, "y": year} for month in ("%m", "%b") for year in ("%Y", "%y")]
    return [*(" ".join(code[letter] for letter in order) for code in codes), *_PERIOD_FORMATS]


def _read_day(formats: list[str], text: str) -> datetime.timedelta:
    text = re.sub(rf"^{_WEEKDAY}|(?<=^\d{{4}}-\d\d-\d\d)/.*", "", text)  # a range is its first day
    text = re.sub(r"Q([1-4])$", lambda quarter: f"M{3 * int(quarter[1]) - 2}", text)
    text = re.sub(r"W\d+$", r"\g<0>-1", text)
    words = " ".join(
        word[:3] if word.isalpha() else word for word in re.findall(r"\d+|[^\W\d]+", text)
    )
    for form in formats:
        with suppress(ValueError):
            return datetime.datetime.strptime(words, form) - _EPOCH
    raise ValueError(text)


def _read_clock(text: str, is_duration: bool = False) -> datetime.timedelta:
    """The hours are set apart, since `fromisoformat` knows no 6:30, PM, 24:00 or 26:00:00."""
    text = re.sub(r"\s|UTC|GMT", "", text.upper())
    digits = _HOURS.findall(text)[0]
    hours, rest = int(digits or 0), text.removeprefix(digits)
    if hours > 24 and not (is_duration and rest.count(":") == 2):
        raise ValueError(text)
    if "M" in rest:
        hours = hours % 12 + 12 * ("PM" in rest)
    clock = datetime.time.fromisoformat("00" + rest.replace("AM", "").replace("PM", ""))
    return as_moment(clock) - _EPOCH + datetime.timedelta(hours=hours)
