"""One time from several columns: a year, month, day and hour, or a date and a time of day."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from infoflow._errors import InputError
from infoflow._inputs.dates import as_moment, compact_dates

_NAMES = {
    "year": "year|yr|yy|yyyy|jahr|annee|année|año|ano|anno",
    "quarter": "quarter|qtr",
    "month": "month|mon|mo|mm|mnth|monat|mois|mes|mese",
    "week": "week|wk|isoweek",
    "day of the year": "doy|dayofyear|yday|jday|julianday",
    "day": "day|dy|dd|da|dayofmonth|tag|jour|dia|día|giorno",
    "hour": "hour|hr|hh|hhmm|stunde|heure|hora",
    "minute": "minute|min|mn|mi",
    "second": "second|sec|ss",
}
# What a column is taken for, after each part, if its name does not say.
_NEXT = {
    **{"": "year", "year": "month", "month": "day", "hour": "minute", "minute": "second"},
    **dict.fromkeys(("day", "day of the year", "date"), "hour"),
}
_CALENDARS: tuple[set[str], ...] = (
    *({"date"}, {"year"}, {"year", "quarter"}, {"year", "month"}, {"year", "month", "day"}),
    *({"year", "week"}, {"year", "day of the year"}, {"day"}, {"day of the year"}, set()),
)
_RANGES = {
    **{"year": (0, 9999), "quarter": (1, 4), "month": (1, 12), "week": (1, 53), "day": (1, 31)},
    **{"day of the year": (1, 366), "hour": (0, 24), "minute": (0, 60), "second": (0, 61)},
}
_SECONDS = {"hour": 3600, "minute": 60, "second": 1}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_EPOCH = np.datetime64("1970-01-01", "us")
_HOW = "Give year, month, day, hour, minute and second in that order, or a date and a time of day."


def join_date_parts(columns: Mapping[str, np.ndarray]) -> np.ndarray:
    """datetime64, with NaT where a part is missing.

    Each column is datetime64, floats or objects. It is the part that its name says, and otherwise
    the one that follows the column before it.
    """
    parts = _identify(columns)
    is_gap = np.any([np.isnan(values) for _, values in parts.values()], axis=0)
    known = {part: (name, values[~is_gap]) for part, (name, values) in parts.items()}
    times = np.full(len(is_gap), np.datetime64("NaT", "us"))
    times[~is_gap] = _days(known) + _since_midnight(known)
    return times


def named_date_parts(labels: Iterable[Any]) -> list[Any]:
    """The labels that spell out a date by their names alone, largest part first."""
    found: dict[str, Any] = {}
    for label in labels:
        if part := _part_named(str(label), found):
            found.setdefault(part, label)
    for calendar in (["month", "day"], ["day of the year"], ["month"], ["quarter"], ["week"], []):
        chain = ["year", *calendar]
        if all(part in found for part in chain):
            # A lone `min` is more likely a minimum.
            for part in _SECONDS if "day" in chain[-1] else ():
                if part not in found:
                    break
                chain.append(part)
            return [found[part] for part in chain]
    return []


def as_times_of_day(values: np.ndarray) -> np.ndarray:
    """Python's times or NumPy's durations, counted from 1970-01-01 as their text would be."""
    if values.dtype.kind == "m":
        return _EPOCH + values.astype("timedelta64[us]")
    return np.array(list(map(as_moment, values)), dtype="datetime64[us]")


def is_time_of_day(times: np.ndarray) -> bool:
    """Or a duration. Both count from 1970-01-01."""
    days = (times[~np.isnat(times)] - _EPOCH) / np.timedelta64(1, "D")
    return bool(np.all((days >= 0) & (days <= 2)))


def _part_named(name: str, earlier: Mapping[str, Any]) -> str | None:
    word = re.sub(r"[\W_]", "", name).lower()
    if word == "mm" and "hour" in earlier and (name.endswith("mm") or "month" in earlier):
        return "minute"
    return next((part for part, names in _NAMES.items() if word in names.split("|")), None)


def _identify(columns: Mapping[str, np.ndarray]) -> dict[str, tuple[str, np.ndarray]]:
    parts: dict[str, tuple[str, np.ndarray]] = {}
    part: str | None = ""
    for name, values in columns.items():
        named = _part_named(name, parts)
        if values.dtype.kind == "O":
            values, named = _from_words(name, values, named)
        if values.dtype.kind == "f":
            values = compact_dates(values)
        if values.dtype.kind == "M":
            named = "time of day" if is_time_of_day(values) else "date"
        part = named or _NEXT.get(part or "")
        if part is None or part in parts:
            raise InputError(f"column {name!r} is not a further part of the time. {_HOW}")
        parts[part] = name, values
    if "day" in parts and "year" in parts and not {"month", "week"}.intersection(parts):
        parts["day of the year"] = parts.pop("day")
    if set(parts).difference(_SECONDS, ["time of day"]) not in _CALENDARS:
        raise InputError(f"the parts {', '.join(parts)} do not make a time. {_HOW}")
    return parts


def _from_words(name: str, words: np.ndarray, part: str | None) -> tuple[np.ndarray, str | None]:
    """Names of months, Q1 to Q4, or digits kept as text."""
    texts = [str(word).strip().lower() for word in words]
    numbers = {"none": np.nan, "nan": np.nan}
    for text in dict.fromkeys(texts):
        with suppress(ValueError):
            numbers[text] = float(text)
        if text[:3] in _MONTHS:
            numbers[text], part = _MONTHS.index(text[:3]) + 1, "month"
        elif re.fullmatch("q[1-4]", text):
            numbers[text], part = int(text[1]), "quarter"
        if text not in numbers:
            word = str(words[texts.index(text)])
            raise InputError(f"column {name!r} holds {word!r}, which is no part of a time")
    return np.array([numbers[text] for text in texts], dtype=float), part


def _days(parts: Mapping[str, tuple[str, np.ndarray]]) -> Any:
    def whole(part: str) -> Any:
        return _checked(part, *parts[part]).astype(np.int64) if part in parts else 1

    if "date" in parts:
        return parts["date"][1]
    if "year" not in parts:  # the days of a study, counted from any start
        counts = [parts[part][1] for part in ("day", "day of the year") if part in parts]
        return _EPOCH + _lasting(86400 * sum(counts))
    years = whole("year")
    years = np.where(years < 100, 1900 + years + 100 * (years < 69), years)
    months = (12 * (years - 1970) + whole("month") + 3 * whole("quarter") - 4).astype("M8[M]")
    if "week" in parts:  # by ISO 8601, the first week holds 4 January
        mondays = np.busday_offset(months.astype("M8[D]") + 3, 0, "backward", "Mon")
        return mondays + 7 * (whole("week") - 1)
    days = months.astype("M8[D]") + whole("day") + whole("day of the year") - 2
    for part, unit in (("day", "M8[M]"), ("day of the year", "M8[Y]")):
        is_beyond = days.astype(unit) != months.astype(unit)
        if part in parts and is_beyond.any():
            row = np.argmax(is_beyond)
            name, values = parts[part]
            raise InputError(
                f"column {name!r} holds day {values[row]:g}, which "
                f"{months[row].astype(unit)} does not have"
            )
    return days


def _since_midnight(parts: Mapping[str, tuple[str, np.ndarray]]) -> Any:
    seconds: Any = 0.0
    for part in filter(parts.__contains__, _SECONDS):
        name, values = parts[part]
        if part == "hour" and "minute" not in parts and 100 <= values.max(initial=0) <= 2400:
            values = values // 100 + _checked("minute", name, values % 100) / 60  # 1830 is 18:30
        seconds = seconds + _SECONDS[part] * _checked(part, name, values)
    clock = parts["time of day"][1] if "time of day" in parts else _EPOCH
    return _lasting(seconds) + (clock - _EPOCH)


def _lasting(seconds: Any) -> Any:
    if np.any(np.abs(seconds) > 1e12):
        raise InputError(f"the count of days is too large for a time. {_HOW}")
    return np.rint(seconds * 1e6).astype(np.int64).astype("timedelta64[us]")


def _checked(part: str, name: str, values: np.ndarray) -> np.ndarray:
    low, high = _RANGES[part]
    is_wrong = (values < low) | (values > high)
    if part not in _SECONDS:
        is_wrong |= values != np.floor(values)
    if is_wrong.any():
        raise InputError(
            f"column {name!r} is taken for the {part}, but holds {values[is_wrong][0]:g}. {_HOW}"
        )
    return values
