"""How numbers and gaps are written. The patterns suit both `re` and Polars."""

import re

from infoflow._inputs.dates import DATE_LIKE, PERIOD_LIKE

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

_VALUE = re.compile(f"{NUMBER_LIKE}|{DATE_LIKE}")
_DATE = re.compile(f"{DATE_LIKE}|{PERIOD_LIKE}")


def is_date(cell: str) -> bool:
    return _DATE.match(cell) is not None


def is_value(cell: str) -> bool:
    return _VALUE.match(cell) is not None


def is_word(cell: str) -> bool:
    return cell.lower() not in GAPS and not is_value(cell)
