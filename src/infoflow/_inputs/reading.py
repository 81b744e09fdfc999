"""Arrays, tensors, series and frames, read into columns. Inputs are never written to."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal
from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals import dependencies

from infoflow._errors import InputError
from infoflow._inputs.column import Column, Variable
from infoflow._inputs.labels import find_label


def read_variable(source: Any, role: str, data: Any = None) -> Variable:
    """`role` is the argument's name; with `data`, `source` may be a label or a list of them."""
    if source is None or (isinstance(source, list | tuple) and not source):
        return ()
    if data is not None and _is_labels(source):
        labels = source if isinstance(source, list | tuple) else [source]
        names, column_at = _open_table(data)
        return tuple(_read_column(column_at(find_label(it, names)), str(it)) for it in labels)
    if isinstance(source, str):
        raise InputError(f"{role} is the label {source!r}, but no data= was given to look it up in")
    if dependencies.is_into_dataframe(source):
        names, column_at = _open_table(source)
        return tuple(_read_column(column_at(i), str(name)) for i, name in enumerate(names))
    if dependencies.is_into_series(source):
        name = getattr(source, "name", None)
        return (_read_column(source, role if name in (None, "") else str(name)),)

    array = _to_array(source, role)
    if array.ndim == 1:
        return (_read_column(array, role),)
    if array.ndim != 2:
        raise InputError(
            f"{role} must have one row per sample, in 1 or 2 dimensions; its shape is {array.shape}"
        )
    return tuple(_read_column(array[:, i], f"{role}[{i}]") for i in range(array.shape[1]))


def _is_labels(source: Any) -> bool:
    if isinstance(source, list | tuple):
        return all(isinstance(label, str | int | np.integer) for label in source)
    return np.isscalar(source)


def _open_table(data: Any) -> tuple[list[Any], Any]:
    """The labels, and a function from a position to that column. Unused columns stay unread."""
    if isinstance(data, Mapping):
        return list(data), list(data.values()).__getitem__
    if dependencies.is_pandas_dataframe(data):  # narwhals refuses repeated labels, used or not
        return list(data.columns), lambda place: data.iloc[:, place]
    if dependencies.is_into_dataframe(data):
        frame = nw.from_native(data, eager_only=True)
        return frame.columns, lambda place: frame[:, place].to_native()
    raise InputError(
        f"data must be a data frame or a mapping from labels to columns, not {type(data).__name__}"
    )


def _to_array(source: Any, name: str) -> np.ndarray:
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(source, torch.Tensor):
        tensor = source.detach().cpu()
        return (tensor.double() if tensor.is_floating_point() else tensor).numpy()
    if isinstance(source, np.ma.MaskedArray):
        return source
    try:
        array = np.asarray(source)
    except ValueError:
        raise InputError(f"the rows of {name} differ in length") from None
    if array.dtype.kind in "US" and not isinstance(source, np.ndarray):
        return np.asarray(source, dtype=object)  # NumPy would turn numbers and NaN into text
    return array


def _read_column(source: Any, name: str) -> Column:
    if isinstance(source, Column):
        return source
    if dependencies.is_into_series(source):
        return _read_series(nw.from_native(source, series_only=True), name)
    array = _to_array(source, name)
    if array.ndim != 1:
        raise InputError(f"column {name!r} must have 1 dimension; its shape is {array.shape}")
    return _encode(np.ma.getdata(array), np.ma.getmaskarray(array), name)


def _read_series(series: Any, name: str) -> Column:
    missing = series.is_null().to_numpy().astype(bool)
    present = series.drop_nulls().to_numpy()
    array = np.zeros(len(missing), dtype=present.dtype)
    array[~missing] = present
    column = _encode(array, missing, name)
    return replace(column, nominal=True) if series.dtype in (nw.Categorical, nw.Enum) else column


def _encode(array: np.ndarray, missing: np.ndarray, name: str) -> Column:
    kind = array.dtype.kind
    if kind in "cV":
        raise InputError(f"column {name!r} has type {array.dtype}; give its parts as real columns")
    if kind in "mM":
        array, missing, kind = array.astype(np.int64), missing | np.isnat(array), "i"
    if kind == "O":
        missing = missing | np.fromiter(map(_is_missing, array), bool, len(array))

    present = array[~missing]
    is_text = kind in "UST" or (kind == "O" and not _all_numbers(present, missing, name))
    if is_text:
        present = np.unique(present.astype(str) if kind == "O" else present, return_inverse=True)[1]
    elif kind in "iu" and present.size and np.abs(present.astype(float)).max() > 2**53:
        # Floats would merge such values but not their offsets, which unsigned sums keep exact.
        present = present.astype(np.uint64) - present.min(keepdims=True).astype(np.uint64)
    values = np.full(len(array), np.nan)
    values[~missing] = present
    return Column(name, values, nominal=is_text or kind == "b", is_text=is_text)


def _is_missing(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    if value is None or (pandas is not None and (value is pandas.NA or value is pandas.NaT)):
        return True
    return isinstance(value, float | np.floating) and bool(np.isnan(value))


def _all_numbers(present: np.ndarray, missing: np.ndarray, name: str) -> bool:
    is_number = np.array([isinstance(value, Real | Decimal | np.bool_) for value in present])
    if is_number.any() and not is_number.all():
        first = int(np.argmin(is_number))
        raise InputError(
            f"column {name!r} holds numbers, but row {np.flatnonzero(~missing)[first]} holds "
            f"{present[first]!r}. Mend that value, or make all of them strings."
        )
    return bool(is_number.all())
