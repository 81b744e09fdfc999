"""Tells a file's format from its first bytes, so that its name never matters."""

import re
import zipfile
from dataclasses import replace
from typing import BinaryIO

from infoflow._errors import InputError
from infoflow._tables.arff_file import ArffFile, is_arff
from infoflow._tables.arrays import ArrayFile, MatlabFile
from infoflow._tables.decoding import Text
from infoflow._tables.delimited import DelimitedText
from infoflow._tables.labelled import LabelledFile, labelled_format
from infoflow._tables.netcdf import NetcdfFile
from infoflow._tables.parquet import ParquetFile
from infoflow._tables.source import KNOWN_FORMATS, Form, Source, reporting_damage
from infoflow._tables.unpacking import from_gzip, from_pipe, from_tar, from_zip
from infoflow._tables.workbook import Workbook

# Those that chardet does not name, or takes for text.
_OTHER_FORMATS = {
    rb"\x80[\x02-\x05]": "a pickle, which can run code",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": "compressed with something other than gzip or zip",
    rb"ARROW1": "an Arrow (Feather) file",
    rb'\{"|\[\{|[\[{]\r?\n': "JSON",
}
_WORKBOOK_PARTS = {"[Content_Types].xml", "xl/workbook.xml", "mimetype"}
_MOST_WRAPPINGS = 4


def open_source(stream: BinaryIO, form: Form) -> Source:
    return _open(stream if stream.seekable() else from_pipe(stream), form, 0)


def _open(stream: BinaryIO, form: Form, depth: int) -> Source:
    if depth > _MOST_WRAPPINGS:
        raise InputError(f"the file is packed over {_MOST_WRAPPINGS} times. Unpack it first.")
    start = stream.read(512)
    stream.seek(0)
    if not start:
        raise InputError("the file is empty")
    if start.startswith(b"\x1f\x8b"):
        return _open(from_gzip(stream), form, depth + 1)
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _open_zip(stream, form, depth)
    if start.startswith((b"ustar\0", b"ustar  \0"), 257):
        return _open_member(*from_tar(stream, form.member), form, depth)
    if start.startswith(b"PAR1"):
        return ParquetFile(stream, form)
    if start.startswith(b"\x93NUMPY"):
        return ArrayFile(stream, form)
    if start.startswith(b"MATLAB") and b"MAT-file" in start[:32]:
        return MatlabFile(stream, form)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        return Workbook(stream, form, None)
    if start.startswith((b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF")):
        return NetcdfFile(stream, form)
    if kind := labelled_format(start):
        return LabelledFile(stream, form, kind)
    for signature, what in _OTHER_FORMATS.items():
        if re.match(signature, start):
            raise InputError(f"the file is {what}. {KNOWN_FORMATS}")
    text = Text(stream, form)
    return ArffFile(text, form) if is_arff(text.head) else DelimitedText(text, form)


def _open_zip(stream: BinaryIO, form: Form, depth: int) -> Source:
    with reporting_damage("zip, xlsx or npz"):
        archive = zipfile.ZipFile(stream)
    names = archive.namelist()
    if names and all(name.endswith(".npy") for name in names):
        return ArrayFile(stream, form)
    if _WORKBOOK_PARTS.intersection(names):
        return Workbook(stream, form, archive)
    return _open_member(*from_zip(archive, form.member), form, depth)


def _open_member(name: str, stream: BinaryIO, form: Form, depth: int) -> Source:
    source = _open(stream, replace(form, member=None), depth + 1)
    source.remarks.insert(0, f"read {name!r} from the archive")
    return source
