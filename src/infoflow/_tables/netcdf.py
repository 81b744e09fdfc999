"""NetCDF files, read by the CF conventions. Rows run along time, and each place is a column."""

import io
import math
import mmap
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from itertools import product
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from infoflow._errors import InputError
from infoflow._inputs.limits import GRID_POINTS
from infoflow._tables.cells import parse_stored
from infoflow._tables.source import (
    KNOWN_FORMATS,
    Form,
    Source,
    Values,
    reporting_damage,
    require_room,
)

_BYTES_PER_CELL = 24


class NetcdfFile(Source):
    """The netCDF4 library applies fill values, valid ranges, scales and offsets."""

    def __init__(self, stream: BinaryIO, form: Form) -> None:
        super().__init__([])
        self._form = form
        self._cells: list[tuple[Any, tuple[int, ...]]] = []  # a variable, and a place in its grid
        with reporting_damage("NetCDF"):
            self._dataset = _open_dataset(stream)
            variables = dict(_variables(self._dataset))
            self._rows = _row_dimension(list(variables.values()))
            self.remark(f"rows run along {self._rows.name!r}")
            bounds = {getattr(variable, "bounds", None) for variable in variables.values()}
            for name, variable in variables.items():
                if name not in bounds:
                    self._add(name, variable)

    def fetch(self, names: Mapping[int, str], discrete: Collection[int]) -> dict[int, Values]:
        require_room(len(self._rows), len(names), _BYTES_PER_CELL)
        columns: dict[int, Values] = {}
        for place, name in names.items():
            with reporting_damage("NetCDF"):
                column = self._read(*self._cells[place])
            columns[place] = parse_stored(column, name, self._form, place in discrete)
        return columns

    def _add(self, name: str, variable: Any) -> None:
        others = [dimension for dimension in _dimensions(variable) if dimension is not self._rows]
        try:
            if len(others) != len(_dimensions(variable)) - 1:
                raise InputError(f"it does not run along {self._rows.name!r}")
            if not _holds_plain_values(variable):
                raise InputError("it holds neither numbers nor text")
            GRID_POINTS.check(math.prod(map(len, others)), "it has")
        except InputError as error:
            self.skipped[len(self.labels)] = str(error).rstrip(".")
            self.labels.append(name)
            self._cells.append((variable, ()))
            return
        if _is_time(variable) and not others:
            self.dated.add(len(self.labels))
        self.labels += [name + "".join(marks) for marks in product(*map(_marks, others))]
        self._cells += [(variable, at) for at in np.ndindex(*map(len, others))]

    def _read(self, variable: Any, at: tuple[int, ...]) -> pl.Series:
        places = iter(at)
        index = [slice(None) if it is self._rows else next(places) for it in _dimensions(variable)]
        values = _values(variable, tuple(index))
        if values.dtype.kind in "OU":
            return pl.Series(values.tolist(), dtype=pl.String)
        values = np.ma.masked_where(np.isnan(values), values)
        is_gap = pl.Series(np.ma.getmaskarray(values))
        if _is_time(variable) and (dates := self._dates(variable, values.filled(0))) is not None:
            return pl.Series(dates).set(is_gap, None)
        numbers = pl.Series(values.data.astype(values.dtype.newbyteorder("="))).set(is_gap, None)
        codes = np.atleast_1d(getattr(variable, "flag_values", [])).tolist()
        meanings = str(getattr(variable, "flag_meanings", "")).split()
        if not codes or len(codes) != len(meanings) or isinstance(codes[0], str):
            return numbers
        numbers = numbers.set(numbers.cast(pl.Float64).is_in(self._form.missing_numbers), None)
        labels = numbers.replace_strict(codes, meanings, default=numbers.cast(pl.String))
        return labels.cast(pl.Categorical)

    def _dates(self, variable: Any, numbers: np.ndarray) -> np.ndarray | None:
        """None in a model's calendar, such as 360_day, whose steps are even only as numbers."""
        import netCDF4

        calendar: Any = str(getattr(variable, "calendar", "standard")).lower()
        try:
            dates = netCDF4.num2date(
                numbers,
                variable.units,
                calendar,
                only_use_cftime_datetimes=False,
                only_use_python_datetimes=True,
            )
        except (ValueError, OverflowError):
            self.remark(f"{variable.name!r} stays in {variable.units} ({calendar} calendar)")
            return None
        return np.asarray(dates).astype("datetime64[us]")


def _open_dataset(stream: BinaryIO) -> Any:
    try:
        import netCDF4
    except ImportError:
        raise InputError(
            "a NetCDF file needs infoflow's extra 'netcdf': pip install netCDF4"
        ) from None
    if isinstance(stream, io.BytesIO):
        content: Any = stream.getvalue()
    else:
        content = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
    # Opened by its path, a classic file that is cut short would give zeros for what is lost.
    dataset = netCDF4.Dataset("table", memory=content)
    dataset.set_auto_chartostring(False)
    return dataset


def _variables(group: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, variable in group.variables.items():
        yield prefix + name, variable
    for name, inner in group.groups.items():
        yield from _variables(inner, f"{prefix}{name}.")


def _row_dimension(variables: list[Any]) -> Any:
    """That of time; or else the one that most variables have."""
    uses = Counter(it for variable in variables for it in _dimensions(variable) if len(it) > 1)
    if all(dimension.name.startswith("phony_dim_") for dimension in uses):
        what = "is HDF5, and not NetCDF" if uses else "holds no variable with rows"
        raise InputError(f"the file {what}. {KNOWN_FORMATS}")
    timed = [it.get_dims()[0] for it in variables if it.ndim == 1 and _is_time(it)]
    return max(uses, key=lambda it: (it in timed or it.name.lower() == "time", uses[it], len(it)))


def _dimensions(variable: Any) -> tuple[Any, ...]:
    """The last dimension of an array of characters is the length of its text."""
    dimensions = variable.get_dims()
    return dimensions[:-1] if _is_spelled_out(variable) else dimensions


def _marks(dimension: Any) -> list[str]:
    """What follows a variable's name for each place: its coordinate, or else its position."""
    if len(dimension) == 1:
        return [""]
    coordinate = dimension.group().variables.get(dimension.name)
    if coordinate is not None and _dimensions(coordinate) == (dimension,):
        values = _values(coordinate, (slice(None),)).tolist()
        marks = [f"[{it:g}]" if isinstance(it, float) else f"[{it}]" for it in values]
        if len(set(marks)) == len(marks):
            return marks
    return [f"[{place}]" for place in range(len(dimension))]


def _values(variable: Any, index: tuple[Any, ...]) -> np.ndarray:
    values = variable[index]
    if variable.dtype != "S1":
        return values
    letters = np.ascontiguousarray(np.ma.filled(values, b"")).reshape(len(values), -1)
    return np.strings.decode(letters.view(f"S{letters.shape[1]}").ravel(), "utf-8", "replace")


def _is_spelled_out(variable: Any) -> bool:
    return variable.dtype == "S1" and variable.ndim > 1


def _is_time(variable: Any) -> bool:
    return " since " in str(getattr(variable, "units", ""))


def _holds_plain_values(variable: Any) -> bool:
    is_enum = hasattr(variable.datatype, "enum_dict")
    return variable.dtype is str or is_enum or isinstance(variable.datatype, np.dtype)
