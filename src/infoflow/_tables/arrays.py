"""Named arrays: NumPy's npy and npz files, and MATLAB's. Nothing is ever unpickled."""

import io
import tokenize
import zipfile
import zlib
from collections.abc import Collection, Iterator, Mapping
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from infoflow._errors import InputError
from infoflow._runtime import require_memory
from infoflow._tables.cells import parse_cells
from infoflow._tables.source import Form, Origin, Values, require_room

_DAMAGE = (ValueError, EOFError, zipfile.BadZipFile, zlib.error, tokenize.TokenError)
_ADVICE = "Save fewer rows, or allow more memory."


class ArrayFile:
    advice = ""
    _format = "NumPy"

    def __init__(self, stream: BinaryIO, form: Form) -> None:
        self._form = form
        self.aliases: dict[str, int] = {}
        self.remarks: list[str] = []
        try:
            require_memory(stream.seek(0, io.SEEK_END), "loading the file", _ADVICE)
            stream.seek(0)
            columns = [column for named in self._load(stream) for column in _split(*named)]
        except InputError:
            raise
        except _DAMAGE as error:
            raise InputError(
                f"the {self._format} file cannot be read: {_without_pickle(error)}"
            ) from None
        if not columns:
            raise InputError(f"the file has no columns: {'; '.join(self.remarks) or 'no arrays'}")
        self.labels = [label for label, _ in columns]
        self._columns = [column for _, column in columns]

    def fetch(self, names: Mapping[int, str], discrete: Collection[int]) -> dict[int, Values]:
        require_room(max(len(self._columns[place]) for place in names), len(names), 8)
        return {at: self._typed(self._columns[at], names[at], at in discrete) for at in names}

    def _typed(self, column: np.ndarray, name: str, discrete: bool) -> Values:
        if column.dtype.kind != "U":
            return column
        return parse_cells(pl.Series(column.tolist()), Origin(name), self._form, discrete)

    def _load(self, stream: BinaryIO) -> Iterator[tuple[str, np.ndarray]]:
        loaded = np.load(stream, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            yield from self._if_tabular("", loaded)
            return
        require_memory(
            sum(member.file_size for member in loaded.zip.filelist), "unpacking it", _ADVICE
        )
        for name in loaded.files:
            try:
                yield from self._if_tabular(name, loaded[name])
            except ValueError as error:
                self.remarks.append(f"left out {name!r}: {_without_pickle(error)}")

    def _if_tabular(self, name: str, array: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
        if array.ndim in (1, 2):
            yield name, array
        else:
            self.remarks.append(
                f"left out {name or 'the array'} of shape {array.shape}, which is not rows by "
                "columns"
            )


class MatlabFile(ArrayFile):
    _format = "MATLAB"

    def _load(self, stream: BinaryIO) -> Iterator[tuple[str, np.ndarray]]:
        from scipy.io import matlab

        try:
            variables = matlab.loadmat(stream, simplify_cells=True)
        except NotImplementedError:
            raise InputError("the MATLAB file is of version 7.3. Save it with -v7.") from None
        except (matlab.MatReadError, OSError, TypeError, IndexError) as error:
            raise ValueError(error) from None
        for name, value in variables.items():
            if not name.startswith("__"):
                yield from self._arrays_in(name, value)

    def _arrays_in(self, name: str, value: Any) -> Iterator[tuple[str, np.ndarray]]:
        if isinstance(value, dict):  # a struct
            for field, member in value.items():
                yield from self._arrays_in(f"{name}.{field}", member)
        elif type(value) is np.ndarray and value.dtype.kind in "biufcU":
            yield from self._if_tabular(name, value)
        elif type(value) is np.ndarray and all(isinstance(cell, str) for cell in value.flat):
            yield from self._if_tabular(name, value.astype(str))
        else:
            self.remarks.append(f"left out {name!r}, which is not a dense array of numbers or text")


def _split(name: str, array: np.ndarray) -> list[tuple[str, np.ndarray]]:
    if array.dtype.names:
        return [column for field in array.dtype.names for column in _split(field, array[field])]
    if array.ndim == 1:
        return [(name or "0", array)]
    return [(f"{name}[{i}]" if name else str(i), array[:, i]) for i in range(array.shape[1])]


def _without_pickle(error: Exception) -> str:
    """NumPy's own message suggests allowing pickles."""
    if "pickle" in str(error):
        return "it holds Python objects, and only an unsafe pickle could load them. Save numbers"
    return str(error)
