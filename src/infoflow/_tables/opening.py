"""Tells a file's format from its first bytes, so that its name never matters."""

import gzip
import io
import zipfile
import zlib
from typing import BinaryIO

from infoflow._errors import InputError
from infoflow._runtime import require_memory
from infoflow._tables.arrays import ArrayFile, MatlabFile
from infoflow._tables.delimited import DelimitedText
from infoflow._tables.parquet import ParquetFile
from infoflow._tables.source import Form, Source

_OTHER_FORMATS = {
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): "a pickle, which can run code",
    (b"BZh91AY", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd"): "compressed with something other than gzip",
    (b"\x89HDF", b"ARROW1", b"SQLite format", b"%PDF", b"\x89PNG"): "of another format",
    (b'{"', b"[{", b"{\n", b"[\n"): "JSON",
}
_BLOCK_BYTES = 2**25
_KNOWN = "Give CSV or TSV (plain or gzipped), Parquet, xlsx, npy, npz or mat."


def open_source(stream: BinaryIO, form: Form) -> Source:
    if not stream.seekable():
        stream = _into_memory(stream)
    start = stream.read(32)
    stream.seek(0)
    if not start:
        raise InputError("the file is empty")
    if start.startswith(b"\x1f\x8b"):
        return open_source(_unzipped(stream), form)
    if start.startswith(b"PAR1"):
        return ParquetFile(stream, form)
    if start.startswith(b"\x93NUMPY") or (start.startswith(b"PK\x03") and _is_npz(stream)):
        return ArrayFile(stream, form)
    if start.startswith(b"MATLAB") and b"MAT-file" in start:
        return MatlabFile(stream, form)
    if start.startswith((b"PK\x03", b"\xd0\xcf\x11\xe0")):
        from infoflow._tables.workbook import Workbook

        return Workbook(stream, form)
    for signatures, what in _OTHER_FORMATS.items():
        if start.startswith(signatures):
            raise InputError(f"the file is {what}. {_KNOWN}")
    return DelimitedText(stream, form)


def _into_memory(stream: BinaryIO | gzip.GzipFile) -> BinaryIO:
    held = io.BytesIO()
    while block := stream.read(_BLOCK_BYTES):
        held.write(block)
        require_memory(
            _BLOCK_BYTES,
            f"going on past {held.tell() / 1e6:,.0f} MB of piped or gzipped input",
            "Save it as a plain file, which is read in pieces.",
        )
    held.seek(0)
    return held


def _unzipped(stream: BinaryIO) -> BinaryIO:
    try:
        return _into_memory(gzip.GzipFile(fileobj=stream))
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"the gzip file is damaged or cut short: {error}") from None


def _is_npz(stream: BinaryIO) -> bool:
    try:
        members = zipfile.ZipFile(stream).namelist()
    except zipfile.BadZipFile:
        raise InputError("the file begins like xlsx or npz, but is damaged or cut short") from None
    stream.seek(0)
    return all(member.endswith(".npy") for member in members)
