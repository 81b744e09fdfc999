"""The times of the rows, and the steps between them by the calendar."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from narwhals import dependencies

from infoflow._errors import InputError
from infoflow._inputs import Column, find_label, read_variable
from infoflow._inputs.date_parts import as_times_of_day, join_date_parts, named_date_parts
from infoflow._inputs.dates import as_dates, compact_dates
from infoflow._inputs.reading import (
    _is_series_list,
    _is_table,
    _open_table,
    read_cells,
    split_columns,
)

NAME_OF_TIMES = re.compile(
    r"(?i)(unix|epoch|date)?[ _]?(time(stamp)?|date|epoch)([ _]?[(\[]?(m?s|utc)[)\]]?)?"
)
_MOST_PARTS = 6
_HOUR, _DAY = 3600, 86400  # seconds
_FEWEST_WORKING_DAYS = 5
_CHANGE_MONTHS = (3, 4, 9, 10, 11)


def read_times(source: Any, data: Any) -> np.ndarray:
    """datetime64 or float64, with no gap. Several columns are the parts of a date."""
    labels = time_labels(source, data)
    is_wide = _is_table(source) or _is_series_list(source) or getattr(source, "ndim", 1) == 2
    if labels:
        known, column_at = _open_table(data)
        columns = [(column_at(find_label(label, known)), str(label)) for label in labels]
    else:
        columns = split_columns(source, "time", None, False) if is_wide else [(source, "time")]
    if not 0 < len(columns) <= _MOST_PARTS:
        raise InputError(f"time has {len(columns):,} columns, and needs 1 to {_MOST_PARTS}")
    if len(columns) > 1:
        times = _joined(columns)
    else:
        dates = as_dates(columns[0][0])
        times = compact_dates(_as_numbers(columns[0][0])) if dates is None else dates
    if (unknown := np.flatnonzero(~np.isfinite(times))).size:
        raise InputError(f"time is missing in row {unknown[0]} (counting from 0); drop such rows")
    return times


def time_labels(time: Any, data: Any) -> list[Any]:
    """The columns that `time` names. A list that names none holds a time for each row."""
    if not _is_table(data):
        return []
    if np.isscalar(time):
        return [time]
    is_list = isinstance(time, list | tuple) or dependencies.is_pandas_index(time)
    if not is_list or len(time) > _MOST_PARTS or not all(map(np.isscalar, time)):
        return []
    return list(time) if set(time).intersection(_open_table(data)[0]) else []


def implied_times(source: Any) -> Iterator[tuple[str, np.ndarray]]:
    """Whatever in a table looks like the time of its rows, with words for it."""
    for label, dates in date_columns(source):
        yield "the index" if label is None else f"column {label!r}", dates
    if not _is_table(source):
        return
    labels, column_at = _open_table(source)
    with suppress(InputError):  # the names may mean something else
        if parts := named_date_parts(labels):
            dates = _joined([(column_at(labels.index(label)), str(label)) for label in parts])
            yield f"the date in {', '.join(map(repr, parts))}", dates
    for place, label in enumerate(labels):
        if NAME_OF_TIMES.fullmatch(str(label)) and as_dates(column_at(place)) is None:
            with suppress(InputError):
                yield f"column {label!r}", compact_dates(_as_numbers(column_at(place)))


def date_columns(source: Any) -> Iterator[tuple[Any, np.ndarray]]:
    """The label and times of each column of dates. A pandas index of dates has the label None."""
    is_pandas = dependencies.is_pandas_dataframe(source) or dependencies.is_pandas_series(source)
    if is_pandas and (times := as_dates(source.index)) is not None:
        yield None, times
    if _is_table(source):
        labels, column_at = _open_table(source)
        for place, label in enumerate(labels):
            if (times := as_dates(column_at(place))) is not None:
                yield label, times


def steps_between(times: np.ndarray, joined: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each step's length, in seconds for dates; and which steps cross a change of the clocks.

    `joined` marks the steps within a group. Weekends, and the hour of daylight saving time, are
    taken out.
    """
    if times.dtype.kind != "M":
        return np.diff(times), np.zeros_like(joined)
    steps = np.diff(times) / np.timedelta64(1, "s")
    known = np.abs(steps[joined & np.isfinite(steps)])
    usual = np.quantile(known, 0.5, method="lower") if known.size else np.nan
    if abs(usual - _DAY) <= _HOUR:
        steps = steps - _DAY * _days_off(times)
    is_off_by_an_hour = np.abs(np.abs(steps - usual) - _HOUR) < usual / 2
    changes = joined & is_off_by_an_hour & may_change_clocks(times[1:]) & (usual <= _HOUR)
    places = np.flatnonzero(changes)
    # Clocks change once in a season. Several such steps in one are gaps or duplicates.
    groups, dates = np.cumsum(~joined)[places], times[places]
    if np.any((np.diff(groups) == 0) & (np.abs(np.diff(dates)) < np.timedelta64(90, "D"))):
        changes[:] = False
    return np.where(changes, usual, steps), changes


def positions(times: np.ndarray, regular: np.ndarray) -> np.ndarray:
    """Each time in steps from the earliest. `regular` marks the steps that are of usual length."""
    distinct, places = np.unique(times, return_inverse=True)
    if times.dtype.kind == "M":  # local hours keep their place in the day
        steps = np.diff(distinct) / np.timedelta64(1, "s")
        if abs(np.median(steps) - _DAY) <= _HOUR:
            steps -= _DAY * _days_off(distinct)
    else:
        steps = np.diff(distinct)
    elapsed = np.r_[0, np.cumsum(steps)][places]
    lengths = np.diff(elapsed)[regular]
    usual = np.quantile(lengths[lengths > 0], 0.5, method="lower")
    step = lengths[np.abs(lengths - usual) <= usual / 2].mean()  # months differ in length
    return np.rint(np.minimum(elapsed / step, 2**53)).astype(np.int64)


def may_change_clocks(times: np.ndarray) -> np.ndarray:
    """Whether each is in a night when countries change them: to Sunday, in spring or autumn."""
    if times.dtype.kind != "M":
        return np.zeros(len(times), dtype=bool)
    hours = times.astype("datetime64[h]") + 1  # some go back at midnight, to 23:00
    days = hours.astype("datetime64[D]")
    months = days.astype("datetime64[M]").astype(int) % 12 + 1
    is_night = (hours - days).astype(int) <= 5
    return np.is_busday(days, "Sun") & is_night & np.isin(months, _CHANGE_MONTHS)


def _days_off(times: np.ndarray) -> np.ndarray | int:
    """In each step of daily rows, the days of the week on which there is never a row."""
    if np.isnat(times).any():
        return 0
    # From the first row, since a time zone may put midnight on either side of a date.
    days = np.rint((times - times[0]) / np.timedelta64(1, "D")).astype(np.int64)
    is_working = np.bincount(days % 7, minlength=7) > 0
    if is_working.sum() < _FEWEST_WORKING_DAYS or np.ptp(days) < 14:
        return 0
    days_off_before = days // 7 * np.sum(~is_working) + np.cumsum(~is_working)[days % 7]
    return np.diff(days_off_before)


def _joined(columns: list[tuple[Any, str]]) -> np.ndarray:
    parts = {name: _as_part(source, name) for source, name in columns}
    if len(parts) < len(columns) or len({len(part) for part in parts.values()}) > 1:
        raise InputError("the columns of time need different names, and equal lengths")
    return join_date_parts(parts)


def _as_part(source: Any, name: str) -> np.ndarray:
    if (dates := as_dates(source)) is not None:
        return dates
    if isinstance(source, Column):  # a category's code says nothing of its month
        return source.values * np.nan if source.nominal else source.values
    cells, is_gap, _ = read_cells(source, name)
    if cells.dtype.kind == "m":
        return np.where(is_gap, np.datetime64("NaT"), as_times_of_day(cells))
    if cells.dtype.kind in "iuf":
        return np.where(is_gap, np.nan, cells.astype(float))
    return np.where(is_gap, None, cells.astype(object))  # type: ignore[call-overload]


def _as_numbers(source: Any) -> np.ndarray:
    columns = read_variable(source, "time")
    if len(columns) == 1 and not columns[0].nominal:
        return columns[0].values
    if len(columns) == 1 and columns[0].is_text:
        with suppress(ValueError, TypeError):  # digits kept as text, such as "198001010030"
            return np.asarray(source, dtype=object).astype(float).ravel()
    raise InputError(
        "time must be one column of numbers, of dates, or of text that can be read as dates in "
        "only one way, such as 2024-01-31 18:30"
    )
