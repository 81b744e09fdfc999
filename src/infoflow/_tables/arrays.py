"""Named arrays: NumPy's npy and npz files, and MATLAB's. Nothing is ever unpickled."""

import io
import struct
import zlib
from collections.abc import Collection, Iterator, Mapping
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from infoflow._errors import InputError
from infoflow._runtime import require_memory
from infoflow._tables.cells import parse_cells
from infoflow._tables.source import (
    Form,
    Origin,
    Source,
    Values,
    reporting_damage,
    require_room,
    size_of,
)
from infoflow._tables.unpacking import require_unpackable

_PICKLED = "it holds Python objects, and only an unsafe pickle could load them. Save numbers"
_MATLAB_HEADER_BYTES = 128
_MATLAB_COMPRESSED = 15

Named = tuple[str, np.ndarray | str]  # an array, or why there is none


class ArrayFile(Source):
    _format = "NumPy"

    def __init__(self, stream: BinaryIO, form: Form) -> None:
        self._form = form
        require_memory(
            size_of(stream), "loading the file", "Save fewer rows, or allow more memory."
        )
        with reporting_damage(self._format):
            columns = [column for named in self._load(stream) for column in _split(*named)]
        super().__init__([label for label, _ in columns])
        self._columns = {at: it for at, (_, it) in enumerate(columns) if not isinstance(it, str)}
        self.skipped = {at: it for at, (_, it) in enumerate(columns) if isinstance(it, str)}
        self.lengths = {place: len(column) for place, column in self._columns.items()}
        self.dated = {at for at, column in self._columns.items() if column.dtype.kind == "M"}

    def fetch(self, names: Mapping[int, str], discrete: Collection[int]) -> dict[int, Values]:
        require_room(max(self.lengths[place] for place in names), len(names), 8)
        return {at: self._typed(self._columns[at], names[at], at in discrete) for at in names}

    def _typed(self, column: np.ndarray, name: str, discrete: bool) -> Values:
        if column.dtype.kind != "U":
            return column
        with reporting_damage(self._format):
            cells = pl.Series(column.tolist())
        return parse_cells(cells, Origin(name, remark=self.remark), self._form, discrete)

    def _load(self, stream: BinaryIO) -> Iterator[Named]:
        try:
            loaded = np.load(stream, allow_pickle=False)
        except ValueError as error:
            raise ValueError(_without_pickle(error)) from None
        if isinstance(loaded, np.ndarray):
            yield "", loaded
            return
        require_unpackable(sum(member.file_size for member in loaded.zip.filelist))
        for name in loaded.files:
            try:
                yield name, np.asarray(loaded[name])
            except ValueError as error:
                yield name, _without_pickle(error)


class MatlabFile(ArrayFile):
    _format = "MATLAB"

    def _load(self, stream: BinaryIO) -> Iterator[Named]:
        from scipy.io import matlab

        if matlab.matfile_version(stream)[0] == 2:
            raise InputError("the MATLAB file is of version 7.3. Save it with -v7.")
        require_unpackable(_unpacked_size(stream))
        for name, value in matlab.loadmat(stream, simplify_cells=True).items():
            if not name.startswith("__"):
                yield from self._arrays_in(name, value)

    def _arrays_in(self, name: str, value: Any) -> Iterator[Named]:
        if isinstance(value, dict):  # a struct
            for field, member in value.items():
                yield from self._arrays_in(f"{name}.{field}", member)
        elif type(value) is np.ndarray and value.dtype.kind in "biufcU":
            yield name, value
        elif type(value) is np.ndarray and all(map(_is_text, value.flat)):
            texts = [cell if isinstance(cell, str) else "" for cell in value.flat]
            yield name, np.array(texts, dtype=str).reshape(value.shape)
        else:
            yield name, "it is not a dense array of numbers or text"


def _unpacked_size(stream: BinaryIO) -> int:
    """The sum of the sizes in the variables' tags, by MathWorks's "MAT-File Format".

    `whosmat` does not look inside a struct, and fails on an object such as a table.
    """
    stream.seek(0)
    tag = struct.Struct("<II" if stream.read(_MATLAB_HEADER_BYTES).endswith(b"IM") else ">II")
    total = 0
    while len(start := stream.read(1024)) >= tag.size:
        kind, size = tag.unpack_from(start)
        stream.seek(tag.size + size - len(start), io.SEEK_CUR)
        if kind == _MATLAB_COMPRESSED:
            size = tag.unpack(zlib.decompressobj().decompress(start[tag.size :], tag.size))[1]
        total += size
    stream.seek(0)
    return total


def _is_text(cell: Any) -> bool:
    """SciPy gives an empty cell as an empty array."""
    return isinstance(cell, str) or (isinstance(cell, np.ndarray) and not cell.size)


def _split(name: str, array: np.ndarray | str) -> list[Named]:
    if isinstance(array, str):
        return [(name, array)]
    if array.dtype.names:
        return [column for field in array.dtype.names for column in _split(field, array[field])]
    if not array.size:
        return [(name or "0", "it is empty")]
    if array.ndim not in (1, 2):
        return [(name or "0", f"its shape {array.shape} is not rows by columns")]
    if array.dtype.kind in "cV":
        return [(name or "0", f"it has type {array.dtype}; save its parts as real arrays")]
    if array.ndim == 1:
        return [(name or "0", array)]
    return [(f"{name}[{i}]" if name else str(i), array[:, i]) for i in range(array.shape[1])]


def _without_pickle(error: Exception) -> str:
    """NumPy's own message suggests allowing pickles."""
    return _PICKLED if "pickle" in str(error) else str(error)
