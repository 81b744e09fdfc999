"""Times, read from numbers, dates or ISO 8601 text."""

import datetime
from collections.abc import Iterator
from typing import Any

import numpy as np
from narwhals import dependencies

from infoflow._errors import InputError
from infoflow._inputs import find_label, read_variable
from infoflow._inputs.reading import _is_table, _open_table


def read_times(source: Any, data: Any) -> np.ndarray:
    """datetime64 or float64, with no gap."""
    if np.isscalar(source) and _is_table(data):
        labels, column_at = _open_table(data)
        source = column_at(find_label(source, labels))
    times = _as_dates(source)
    if times is None:
        columns = read_variable(source, "time")
        if len(columns) != 1 or columns[0].nominal:
            raise InputError("time must be one column of numbers, dates, or ISO 8601 text")
        times = columns[0].values
    if (unknown := np.flatnonzero(~np.isfinite(times))).size:
        raise InputError(f"time is missing in row {unknown[0]} (counting from 0); drop such rows")
    return times


def clocks_in(source: Any) -> Iterator[tuple[Any, np.ndarray]]:
    """The label and times of each column of dates. A pandas index of dates has the label None."""
    is_pandas = dependencies.is_pandas_dataframe(source) or dependencies.is_pandas_series(source)
    if is_pandas and (times := _as_dates(source.index)) is not None:
        yield None, times
    if _is_table(source):
        labels, column_at = _open_table(source)
        for place, label in enumerate(labels):
            if (times := _as_dates(column_at(place))) is not None:
                yield label, times


def _as_dates(source: Any) -> np.ndarray | None:
    if str(getattr(source, "dtype", "")).startswith("period"):
        source = getattr(source, "dt", source).to_timestamp()
    try:
        array = np.asarray(source)
        if array.ndim != 1 or array.dtype.kind not in "MOUT":
            return None
        if array.dtype.kind != "M":
            array = np.array([_moment(value) for value in array], dtype="datetime64[us]")
    except (TypeError, ValueError, RuntimeError):
        return None
    if np.isnat(array).all():
        return None
    # Months and years have no fixed length, so their steps cannot be taken as seconds.
    return array.astype(np.result_type(array.dtype, "datetime64[s]"))


def _moment(value: Any) -> Any:
    if value is None or value != value:
        return None
    if isinstance(value, str) and "-" in value:
        value = datetime.datetime.fromisoformat(value)
    if not isinstance(value, datetime.date | np.datetime64):
        raise ValueError("not a date")
    if isinstance(value, datetime.datetime) and value.tzinfo is not None:
        return value.astimezone(datetime.UTC).replace(tzinfo=None)
    return value
