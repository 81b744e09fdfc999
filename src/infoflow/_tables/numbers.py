"""Numbers from text, with either decimal mark and any grouping of thousands."""

import polars as pl

from infoflow._errors import UnreadableColumn
from infoflow._tables.source import Origin
from infoflow._tables.spellings import EXPONENT

_OTHER = {".": ",", ",": "."}
_SYMBOL = r"\s*[%$€£¥]\s*"


def parse_numbers(cells: pl.Series, origin: Origin, marks: str) -> pl.Series:
    """`marks` holds the decimal marks to try, the favoured one first; "?" follows a tie."""
    text = _with_plain_signs(cells)
    readings = {mark: _read_with(mark, text) for mark in marks if mark != "?"}
    best = min(readings.values(), key=pl.Series.null_count)
    if best.null_count() > cells.null_count():
        raise origin.stray(cells, best.is_null() & cells.is_not_null(), "numbers")
    if "?" in marks and readings["."].null_count() == readings[","].null_count():
        differing = (readings["."] != readings[","]).arg_true()
        if len(differing):
            raise UnreadableColumn(
                f"column {origin.name!r} is ambiguous: the mark in {cells[differing[0]]!r}, in "
                f"{origin.locate(differing[0])}, may set off decimals or thousands. Name the "
                "decimal mark with --decimal . or --decimal ,",
                origin.name,
            )
    return exact_if_huge(best, text)


def exact_if_huge(numbers: pl.Series, text: pl.Series) -> pl.Series:
    """Floats would merge long identifiers and nanosecond times."""
    if not (numbers.abs() >= 2**53).any():
        return numbers
    whole = text.cast(pl.Int64, strict=False)
    return whole if whole.null_count() == numbers.null_count() else numbers


def marks_shown(cells: pl.Series) -> str:
    """The decimal marks that some of these cells can only be read with."""
    point, comma = (_read_with(mark, cells).is_not_null() for mark in ".,")
    return "." * (point & ~comma).any() + "," * (comma & ~point).any()


def _with_plain_signs(cells: pl.Series) -> pl.Series:
    if not cells.str.contains(r"[−(%$€£¥]|-$").any():
        return cells
    if cells.drop_nulls().str.extract(r"([%$€£¥])").n_unique() == 1:  # one unit throughout
        cells = cells.str.replace(_SYMBOL, "")
    signed = cells.str.replace_all("−", "-", literal=True)
    return signed.str.replace(r"^\((.+)\)$|^(.+)-$", "-${1}${2}")


def _read_with(mark: str, text: pl.Series) -> pl.Series:
    group = rf"[{_OTHER[mark]}'’\s]"
    grouped = rf"^[-+]?[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+(?:[{mark}][0-9]*)?{EXPONENT}$"
    cell = pl.first()
    bare = pl.when(cell.str.contains(grouped)).then(cell.str.replace_all(group, "")).otherwise(cell)
    if mark == ",":
        bare = bare.str.replace_many([".", ","], ["!", "."])  # a point left over must not parse
    return text.to_frame().select(bare.cast(pl.Float64, strict=False)).to_series()
