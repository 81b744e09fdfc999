"""A 1-D array of any type, turned into a column."""

import re
import sys
from collections.abc import Collection
from decimal import Decimal
from numbers import Complex, Integral, Real
from typing import Any

import numpy as np

from infoflow._errors import InputError
from infoflow._inputs.bands import are_bands
from infoflow._inputs.column import Column
from infoflow._inputs.dates import as_moment

_NUMBER = re.compile(r"\s*[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?\s*")
_NO_BREAK_SPACES = "\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{FIGURE SPACE}"
# Fewer distinct numbers than this among words are taken for categories, such as "1", "2", "more".
_FEWEST_MEASUREMENTS = 10


def encode(array: np.ndarray, missing: np.ndarray, name: str) -> Column:
    kind = array.dtype.kind
    if kind in "cV":
        raise InputError(f"column {name!r} has type {array.dtype}; give its parts as real columns")
    if kind in "mM":
        array, missing = array.astype(np.int64), missing | np.isnat(array)
    if kind == "O" or hasattr(array.dtype, "na_object"):
        array = array.astype(object)
        missing = missing | np.fromiter(map(_is_missing, array), bool, len(array))

    present = array[~missing] if missing.any() else array
    if present.dtype.kind == "O":
        present = _with_one_type(present, np.flatnonzero(~missing), name)
    values = np.full(len(array), np.nan)
    if present.dtype.kind in "UST":
        levels, values[~missing] = _categories(present)
        return Column(name, values, True, True, _doubt_about(levels, values, name), labels=levels)
    with np.errstate(over="ignore"):  # beyond float64 is infinite, which callers refuse
        values[~missing] = _without_offset(present)
    is_flag = present.dtype.kind == "b"
    return Column(name, values, nominal=is_flag, labels=(False, True) * is_flag)


def numbers_if_all_are(cells: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """For strings, which a column of numbers is read as when a word marks its gaps."""
    present = cells[~missing].tolist()
    if not all(isinstance(c, str) and _NUMBER.fullmatch(c) and "," not in c for c in present):
        return cells
    numbers = np.zeros(len(cells))
    numbers[~missing] = list(map(float, present))
    return numbers


def _categories(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The levels, and each row's code. Nobody can see whether a space is a no-break one."""
    levels, codes = np.unique(labels, return_inverse=True)
    if levels.dtype.kind == "S":
        return levels, codes
    spaces = dict.fromkeys(map(ord, _NO_BREAK_SPACES), " ")
    plain = [level.strip(_NO_BREAK_SPACES).translate(spaces) for level in levels.tolist()]
    levels, merged = np.unique(np.array(plain, dtype=levels.dtype), return_inverse=True)
    return levels, merged[codes]


def _without_offset(numbers: np.ndarray) -> np.ndarray:
    """Floats would merge huge integers but not their offsets, which unsigned sums keep exact."""
    if numbers.dtype.kind in "iu" and numbers.size and np.abs(numbers.astype(float)).max() > 2**53:
        return numbers.astype(np.uint64) - numbers.min(keepdims=True).astype(np.uint64)
    return numbers


def _is_missing(value: Any) -> bool:
    if type(value) is str:  # by far the commonest
        return False
    pandas = sys.modules.get("pandas")
    if value is None or value is np.ma.masked:
        return True
    if pandas is not None and (value is pandas.NA or value is pandas.NaT):
        return True
    may_be_nan = isinstance(value, float | np.floating | np.datetime64 | np.timedelta64)
    return may_be_nan and bool(value != value)


def _with_one_type(objects: np.ndarray, rows: np.ndarray, name: str) -> np.ndarray:
    types = set(map(type, objects))
    for kind in types:
        is_scalar = issubclass(kind, str | bytes | tuple) or not issubclass(kind, Collection)
        if not is_scalar or (issubclass(kind, Complex) and not issubclass(kind, Real)):
            raise InputError(
                f"column {name!r} holds values of type {kind.__name__}; give their parts as columns"
            )
    if types and types <= {bool, np.bool_}:
        return objects.astype(bool)
    if types and all(as_moment(value) is not None for value in objects):
        return np.array(list(map(as_moment, objects)), dtype="datetime64[us]").astype(np.int64)
    numeric = {kind for kind in types if issubclass(kind, Real | Decimal | np.bool_)}
    if numeric == types:
        return _as_numbers(objects, name)
    if numeric:
        first = next(place for place, value in enumerate(objects) if type(value) not in numeric)
        raise InputError(
            f"column {name!r} holds numbers, but row {rows[first]} holds {objects[first]!r}. "
            "Mend that value, or make all of them strings."
        )
    return np.array(list(map(str, objects)), dtype=np.dtypes.StringDType())


def _as_numbers(objects: np.ndarray, name: str) -> np.ndarray:
    try:
        numbers = objects.astype(float)
        if (np.abs(numbers) > 2**53).any() and all(isinstance(n, Integral) for n in objects):
            return (objects - objects.min()).astype(float)
    except OverflowError:
        raise InputError(f"column {name!r} holds a number too large for a float") from None
    return numbers


def _doubt_about(levels: np.ndarray, codes: np.ndarray, name: str) -> str:
    """One stray word makes pandas and Polars read a whole column of numbers as strings."""
    if levels.dtype.kind == "S":
        return ""
    is_word = np.array([_NUMBER.fullmatch(level) is None for level in levels.tolist()], dtype=bool)
    if not is_word.any() or np.sum(~is_word) < max(_FEWEST_MEASUREMENTS, is_word.sum()):
        return ""
    if are_bands(levels.tolist(), len(codes)):
        return ""
    row = int(np.argmax(np.isin(codes, np.flatnonzero(is_word))))
    return (
        f"column {name!r} holds numbers as strings, but row {row} (counting from 0) holds "
        f"{str(levels[int(codes[row])])!r}. Mend that value and convert the column to numbers; "
        "if it is categories, name it in discrete= or give it a categorical type."
    )
