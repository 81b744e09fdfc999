"""One sheet of a workbook. Its cells go the same way as a text file's."""

import io
from collections.abc import Iterator
from typing import BinaryIO

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from infoflow._errors import InputError
from infoflow._inputs import find_label
from infoflow._runtime import require_memory
from infoflow._tables.grid import Grid
from infoflow._tables.layout import Row
from infoflow._tables.source import Form

_MEMORY_PER_FILE_BYTE = 12


class Workbook(Grid):
    def __init__(self, stream: BinaryIO, form: Form) -> None:
        require_memory(
            stream.seek(0, io.SEEK_END) * _MEMORY_PER_FILE_BYTE,
            "opening the workbook",
            "Save the sheet as CSV, which is read in pieces.",
        )
        stream.seek(0)
        try:
            book = CalamineWorkbook.from_filelike(stream)
            name, self._cells = _choose_sheet(book, form.sheet)
        except CalamineError as error:
            raise InputError(
                f"the file cannot be read as a workbook ({error}). Unpack it if it is an archive."
            ) from None
        super().__init__(form, self._rows(), len(self._cells))
        if len(book.sheet_names) > 1:
            sheets = ", ".join(map(repr, book.sheet_names))
            self.remarks.insert(0, f"sheet {name!r} of {sheets} (--sheet chooses)")
            self.advice += f" This is sheet {name!r} of {sheets}; --sheet chooses another."

    def _rows(self) -> Iterator[Row]:
        for line, cells in enumerate(self._cells, 1):
            yield Row(line, list(map(_as_text, cells)))


def _choose_sheet(book: CalamineWorkbook, typed: str | None) -> tuple[str, list[list]]:
    """The named sheet, or else the first that holds a table, with hidden sheets last."""
    sheets = sorted(
        book.sheets_metadata, key=lambda sheet: sheet.visible != SheetVisibleEnum.Visible
    )
    names = [sheet.name for sheet in sheets]
    if typed is not None:
        names = [names[find_label(typed, names, any_case=True, noun="sheet")]]
    for name in names:
        sheet = book.get_sheet_by_name(name)
        if sheet.height > 1:
            return name, sheet.to_python(skip_empty_area=False)
    raise InputError("the workbook has no rows of data")


def _as_text(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    # An exponent keeps 1.234 from looking like a thousand and more.
    return f"{cell:.0f}" if cell.is_integer() else f"{cell:.16e}"
