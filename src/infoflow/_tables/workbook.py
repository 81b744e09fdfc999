"""One sheet of a workbook. Its cells go the same way as a text file's."""

import zipfile
from collections.abc import Iterator
from typing import TYPE_CHECKING, BinaryIO

from infoflow._errors import InputError
from infoflow._inputs import find_label
from infoflow._inputs.limits import UNPACKED_BYTES
from infoflow._runtime import require_memory
from infoflow._tables.grid import Grid
from infoflow._tables.layout import Row
from infoflow._tables.sheet_extent import require_sheet_fits
from infoflow._tables.source import Form, reporting_damage, size_of

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook

_MEMORY_PER_FILE_BYTE = 12
_MOST_COVER_LINES = 9  # so few cells in one column are a title page, unless no table follows


class Workbook(Grid):
    def __init__(self, stream: BinaryIO, form: Form, archive: zipfile.ZipFile | None) -> None:
        """`archive` is the same file as a zip; an xls file is none."""
        from python_calamine import CalamineWorkbook

        unpacked = sum(info.file_size for info in archive.infolist()) if archive else 0
        UNPACKED_BYTES.check(unpacked, "the workbook unpacks to")
        require_memory(
            max(size_of(stream) * _MEMORY_PER_FILE_BYTE, unpacked),
            "opening the workbook",
            "Save the sheet as CSV, which is read in pieces.",
        )
        with reporting_damage("workbook"):
            book = CalamineWorkbook.from_filelike(stream)
            name, self._cells = _choose_sheet(book, form.sheet, archive)
        super().__init__(form, self._rows(), len(self._cells))
        if len(book.sheet_names) > 1:
            sheets = ", ".join(map(repr, book.sheet_names))
            self.remarks.insert(0, f"sheet {name!r} of {sheets} (--sheet chooses)")
            self.advice += f" This is sheet {name!r} of {sheets}; --sheet chooses another."

    def _rows(self) -> Iterator[Row]:
        for line, cells in enumerate(self._cells, 1):
            yield Row(line, list(map(_as_text, cells)))


def _choose_sheet(
    book: "CalamineWorkbook", typed: str | None, archive: zipfile.ZipFile | None
) -> tuple[str, list[list]]:
    """The named sheet, or else the first that holds a table, with hidden sheets last."""
    from python_calamine import SheetVisibleEnum

    sheets = sorted(
        book.sheets_metadata, key=lambda sheet: sheet.visible != SheetVisibleEnum.Visible
    )
    names = [sheet.name for sheet in sheets]
    if typed is not None:
        names = [names[find_label(typed, names, any_case=True, noun="sheet")]]
    covers = []
    for name in names:
        if archive:
            require_sheet_fits(archive, name)
        sheet = book.get_sheet_by_name(name)
        if sheet.height > (_MOST_COVER_LINES if sheet.width == 1 else 1):
            return name, sheet.to_python(skip_empty_area=False)
        if sheet.height > 1:
            covers.append(sheet)
    if not covers:
        raise InputError("the workbook has no rows of data")
    return covers[0].name, covers[0].to_python(skip_empty_area=False)


def _as_text(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    if cell.is_integer():
        return str(int(cell))
    # An exponent keeps 1.234 from looking like a thousand and more.
    return text if "e" in (text := repr(cell)) else f"{text}e0"
