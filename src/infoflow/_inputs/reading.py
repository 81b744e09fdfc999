"""Arrays, tensors, series and frames, read into columns. Inputs are never written to."""

import math
import sys
from collections.abc import Mapping, Sized
from dataclasses import replace
from operator import length_hint
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals import dependencies

from infoflow._errors import InputError
from infoflow._inputs.column import Column, Variable
from infoflow._inputs.encoding import encode, numbers_if_all_are
from infoflow._inputs.gap_codes import Missing, declared_for, declared_gaps
from infoflow._inputs.labels import find_label
from infoflow._runtime import require_memory

_SMALLER = "Pass fewer rows or columns, or allow more memory."


def read_variable(
    source: Any, role: str, data: Any = None, flatten: bool = False, missing: Missing = ()
) -> Variable:
    """`role` is the argument's name; with `data`, `source` may be a label or a list of them."""
    return tuple(
        _read_column(*named, missing) for named in split_columns(source, role, data, flatten)
    )


def split_columns(source: Any, role: str, data: Any, flatten: bool) -> list[tuple[Any, str]]:
    """Each column as it was given, with its name."""
    if source is None or (isinstance(source, list | tuple) and not source):
        return []
    if data is not None and dependencies.is_pandas_index(source):  # such as frame.columns[:3]
        source = list(source)
    if data is not None and _is_labels(source):
        labels = source if isinstance(source, list | tuple) else [source]
        names, column_at = _open_table(data)
        return [(column_at(find_label(label, names)), str(label)) for label in labels]
    if isinstance(source, str):
        raise InputError(f"{role} is the label {source!r}, but no data= was given to look it up in")
    if _is_series_list(source):
        return [split_columns(own, f"{role}[{i}]", None, False)[0] for i, own in enumerate(source)]
    if _is_table(source):
        names, column_at = _open_table(source)
        return [(column_at(i), str(name)) for i, name in enumerate(names)]
    source = _as_series_if_typed(source)
    if dependencies.is_into_series(source):
        name = getattr(source, "name", None)
        return [(source, role if name in (None, "") else str(name))]

    array = _to_array(source, role)
    if array.ndim == 1:
        return [(array, role)]
    if flatten and array.ndim > 2:  # such as images or feature maps
        array = array.reshape(len(array), math.prod(array.shape[1:]))
    if array.ndim != 2:
        raise InputError(
            f"{role} must have one row per sample, in 1 or 2 dimensions; its shape is {array.shape}"
        )
    require_memory(8 * array.size, f"a copy of {role}, of shape {array.shape},", _SMALLER)
    return [(array[:, i], f"{role}[{i}]") for i in range(array.shape[1])]


def count_columns(data: Any, columns: Any) -> int:
    """How many columns are chosen, or else how many `data` has, without reading any."""
    if columns is not None:
        return len(columns) if isinstance(columns, Sized) and not isinstance(columns, str) else 1
    if _is_table(data):
        return len(_open_table(data)[0])
    if isinstance(data, list | tuple) and data:
        return len(data) if _is_series_list(data) else length_hint(data[0], 1)
    shape: tuple[int, ...] = getattr(data, "shape", ())
    return shape[-1] if len(shape) > 1 else 1


def _is_labels(source: Any) -> bool:
    if isinstance(source, list | tuple):
        return all(_is_label(label) for label in source)
    return np.isscalar(source)


def _is_label(label: Any) -> bool:
    is_multilevel = isinstance(label, tuple) and any(isinstance(part, str) for part in label)
    return is_multilevel or isinstance(label, str | int | np.integer)


def _is_series_list(source: Any) -> bool:
    is_list = isinstance(source, list | tuple)
    return is_list and all(dependencies.is_into_series(member) for member in source)


def _is_table(source: Any) -> bool:
    return (
        isinstance(source, Mapping)
        or (isinstance(source, np.ndarray) and source.dtype.names is not None)
        or dependencies.is_into_dataframe(source)
        or dependencies.is_polars_lazyframe(source)
    )


def indexes_of(source: Any, role: str, data: Any = None) -> list[tuple[str, Any]]:
    """The pandas indexes of what `read_variable` would read, each with a name for messages."""
    members = source if isinstance(source, list | tuple) else [source]
    if data is not None and source is not None and _is_labels(source):
        source = {key: data.get(key) for key in members} if isinstance(data, Mapping) else data
    if isinstance(source, Mapping):
        named = [(f"{role} ({label!r})", member) for label, member in source.items()]
    elif _is_series_list(source):
        named = [(f"{role}[{place}]", member) for place, member in enumerate(source)]
    else:
        named = [(role, source)]
    return [
        (name, member.index)
        for name, member in named
        if dependencies.is_pandas_series(member) or dependencies.is_pandas_dataframe(member)
    ]


def _open_table(data: Any) -> tuple[list[Any], Any]:
    """The labels, and a function from a position to that column. Unused columns stay unread."""
    if isinstance(data, Mapping):
        return list(data), list(data.values()).__getitem__
    if isinstance(data, np.ndarray) and (fields := data.dtype.names):
        return list(fields), lambda place: data[fields[place]]
    if dependencies.is_polars_lazyframe(data):
        raise InputError("a lazy frame holds no data yet; call .collect() on it")
    if dependencies.is_pandas_dataframe(data):  # narwhals refuses repeated labels, used or not
        return list(data.columns), lambda place: data.iloc[:, place]
    if dependencies.is_into_dataframe(data):
        frame = nw.from_native(data, eager_only=True)
        return frame.columns, lambda place: frame[:, place].to_native()
    raise InputError(
        f"data must be a data frame or a mapping from labels to columns, not {type(data).__name__}"
    )


def _as_series_if_typed(source: Any) -> Any:
    """NumPy would strip these bare arrays of their categorical type."""
    pandas, arrow = sys.modules.get("pandas"), sys.modules.get("pyarrow")
    if pandas is not None and isinstance(source, pandas.Categorical | pandas.CategoricalIndex):
        return pandas.Series(source)
    if arrow is not None and isinstance(source, arrow.Array):
        return arrow.chunked_array([source])
    return source


def _to_array(source: Any, name: str) -> np.ndarray:
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(source, torch.Tensor):
        tensor = source.detach().cpu().to_dense().resolve_conj()
        return (tensor.double() if tensor.is_floating_point() else tensor).numpy()
    if isinstance(source, np.ma.MaskedArray):
        return source
    if isinstance(source, list | tuple) and source and hasattr(source[0], "detach"):
        source = [_to_array(row, name) for row in source]
    if hasattr(source, "toarray"):
        raise InputError(f"{name} is a sparse matrix; pass .toarray()")
    if isinstance(source, list | tuple) and any(map(np.ma.isMaskedArray, source)):
        return np.ma.array(source)
    try:
        array = np.asarray(source)
    except ValueError:
        raise InputError(f"the rows of {name} differ in length") from None
    if array.dtype.kind in "US" and not isinstance(source, np.ndarray):
        return np.asarray(source, dtype=object)  # NumPy would turn numbers and NaN into text
    return array


def _read_column(source: Any, name: str, missing: Missing = ()) -> Column:
    if isinstance(source, Column):
        if source.is_text or not (marks := declared_for(name, missing)):
            return source
        gaps = declared_gaps(source.values, marks)
        return replace(source, values=np.where(gaps, np.nan, source.values))
    array, gaps, is_categorical = read_cells(source, name, missing)
    column = encode(array, gaps, name)
    return replace(column, nominal=True, doubt="") if is_categorical else column


def read_cells(
    source: Any, name: str, missing: Missing = ()
) -> tuple[np.ndarray, np.ndarray, bool]:
    """One column's values in their own type, its gaps, and whether its type is categorical."""
    cells, gaps, is_categorical = _read_cells(source, name)
    if (marks := declared_for(name, missing)) and (marked := declared_gaps(cells, marks)).any():
        gaps = gaps | marked
        if cells.dtype.kind in "OUT" and not is_categorical:
            cells = numbers_if_all_are(cells, gaps)
    return cells, gaps, is_categorical


def _read_cells(source: Any, name: str) -> tuple[np.ndarray, np.ndarray, bool]:
    source = _as_series_if_typed(source)
    if dependencies.is_into_series(source):
        return _read_series(nw.from_native(source, series_only=True), name)
    array = _to_array(source, name)
    if array.ndim != 1:
        raise InputError(f"column {name!r} must have 1 dimension; its shape is {array.shape}")
    return np.ma.getdata(array), np.ma.getmaskarray(array), False


def _read_series(series: Any, name: str) -> tuple[np.ndarray, np.ndarray, bool]:
    if series.dtype.is_nested():
        raise InputError(f"column {name!r} has type {series.dtype}; give its parts as columns")
    missing = series.is_null().to_numpy().astype(bool)
    if series.dtype in (nw.Int128, nw.UInt128):  # NumPy has no such type
        present = np.array(series.drop_nulls().to_list(), dtype=object)
    else:
        present = series.drop_nulls().to_numpy()
    array = np.zeros(len(missing), dtype=present.dtype)
    array[~missing] = present
    return array, missing, series.dtype in (nw.Categorical, nw.Enum)
