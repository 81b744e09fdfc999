"""Refuses a sheet of an xlsx file that reaches too far, before calamine sees it.

calamine makes room for every cell up to the furthest, and aborts the process if it cannot. The
extent that a sheet declares is no help: it may be absent, and it counts cells with only a style.
"""

import posixpath
import re
import zipfile
from xml.etree import ElementTree

from infoflow._inputs.limits import SHEET_CELLS
from infoflow._runtime import require_memory

_BLOCK_BYTES = 2**21
_BYTES_PER_CELL = 40
# The address of a cell whose element is not empty.
_FILLED = rb"""r=["'](%s)([0-9]+)["'][^>]*+(?<!/)>(?!</)"""
_ANY_CELL = re.compile(_FILLED % b"[A-Z]+")
_TAIL_BYTES = 2**12


def require_sheet_fits(archive: zipfile.ZipFile, name: str) -> None:
    part = _part_of(archive, name)
    if part is None:
        return
    column, row, held = b"A", 1, b""
    with archive.open(part) as xml:
        while block := xml.read(_BLOCK_BYTES):
            block = held + block
            held = block[-_TAIL_BYTES:]  # a tag may lie across two blocks
            for piece in (held, block):  # the last row leaves few wider cells to be listed
                wider = (letters for letters, _ in _beyond(column).findall(piece))
                column = max([column, *wider], key=_number)
            cells = _ANY_CELL.findall(held) or _ANY_CELL.findall(block)  # rows are in order
            row = max([row, *(int(number) for _, number in cells)])
            corner = f"sheet {name!r} reaches column {column.decode()} and row {row:,}"
            SHEET_CELLS.check(_number(column) * row, f"{corner}, so it spans")
            if xml.tell() == _BLOCK_BYTES:  # a full sheet need not be read to its end
                projected = block.count(b"</v>") * part.file_size // _BLOCK_BYTES
                SHEET_CELLS.check(projected, f"sheet {name!r} has about")
    require_memory(
        _number(column) * row * _BYTES_PER_CELL,
        f"sheet {name!r}, which reaches column {column.decode()} and row {row:,},",
        SHEET_CELLS.advice,
    )


def _beyond(column: bytes) -> re.Pattern[bytes]:
    """Matches only filled cells right of this column, which is far quicker than listing all."""
    later = [
        b"%s[%c-Z][A-Z]{%d}" % (column[:place], letter + 1, len(column) - place - 1)
        for place, letter in enumerate(column)
        if letter < ord("Z")
    ]
    letters = b"|".join([*later, b"[A-Z]{%d,}" % (len(column) + 1)])
    return re.compile(_FILLED % letters)


def _number(column: bytes) -> int:
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(column[::-1]))


def _part_of(archive: zipfile.ZipFile, name: str) -> zipfile.ZipInfo | None:
    """None in a workbook of another kind, such as ods."""
    parts = {info.filename.lower().replace("\\", "/"): info for info in archive.infolist()}
    if "xl/workbook.xml" not in parts:
        return None
    book, links = (
        ElementTree.fromstring(archive.read(parts[path]).lstrip())
        for path in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
    )
    sheet = next(it for it in book.iterfind(".//{*}sheet") if it.get("name") == name)
    key = next(value for attribute, value in sheet.items() if attribute.endswith("}id"))
    target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
    path = target if target.startswith("xl/") else posixpath.join("xl", target)
    return parts[posixpath.normpath(path).lstrip("/").lower()]
