"""How numbers, dates and gaps are written. The patterns suit both `re` and Polars."""

import re

GAPS_AMONG_CATEGORIES = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null")
# In lower case. "None" and "-" are often real categories, so they are gaps only among values.
GAPS = (
    *("", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "nat", "null", "none"),
    *("missing", "\\n", ".", "..", "-", "--", "–", "—", "?"),
)

EXPONENT = r"(?:[eE][-+]?[0-9]+)?"
# Wider than what can be parsed: such a cell is reported, and never becomes a category.
NUMBER_LIKE = (
    rf"^[-−+(<>~$€£¥ ]*[.,]?\d[\d.,'’\s]*{EXPONENT}[-%$€£¥)*\s]*$"
    r"|^[-−+]?\d+[.,]\d+\s?[^\d\s]{1,6}$|^[-+]?(?i:inf|infinity)$"
)

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*"
DATE = (
    rf"(?P<first>[0-9]{{4}}|[0-9]{{1,2}}|{_MONTH})[-/. ]+(?P<second>[0-9]{{1,2}}|{_MONTH})"
    r"[-/., ]+(?P<third>[0-9]{4}|[0-9]{1,2})"
)
YEAR_AND_MONTH = r"^([12][0-9]{3})[-/](0[1-9]|1[0-2])$"
CLOCK = (
    r"(?P<hour>[0-9]{1,2}):(?P<minute>[0-5][0-9])(?::(?P<seconds>[0-5][0-9](?:[.,][0-9]+)?))?"
    r"\s?(?P<half>[AaPp][Mm])? ?(?:Z|UTC|GMT)?"
    r"(?:(?P<sign>[-+])(?P<zone_hours>[0-9]{2}):?(?P<zone_minutes>[0-9]{2})?)?"
)
WEEKDAY = r"(?:(?i:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
DATE_LIKE = (
    rf"^{WEEKDAY}(?:[0-9]{{4}}[-/.][0-9]{{1,2}}[-/.][0-9]{{1,2}}"
    rf"|[0-9]{{1,2}}[-/.][0-9]{{1,2}}[-/.](?:[0-9]{{4}}|[0-9]{{2}})"
    rf"|[0-9]{{1,4}}[-/. ]+{_MONTH}[-/., ]+[0-9]{{1,4}}"
    rf"|{_MONTH}[-/. ]+[0-9]{{1,2}}[-/, ]+[0-9]{{2,4}})"
    rf"(?:$|[T ,_])|^[0-9]{{1,2}}:[0-9]{{2}}(?:$|[: APap])|{YEAR_AND_MONTH}"
)

_VALUE = re.compile(f"{NUMBER_LIKE}|{DATE_LIKE}")


def is_value(cell: str) -> bool:
    return _VALUE.match(cell) is not None


def is_word(cell: str) -> bool:
    return cell.lower() not in GAPS and not is_value(cell)
