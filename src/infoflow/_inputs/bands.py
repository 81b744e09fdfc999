"""Survey bands, such as <18, 18-64 and 3+. They look like numbers and are categories."""

import re
from collections.abc import Collection

_BAND = re.compile(
    r"(?i)^[<>≤≥]=?\s*[-$€£¥]?\.?\d|\d\s*[k%$€£¥]?\s*\+"  # open at one end
    r"|\d\s*[k%$€£¥]?\s*(?:[-–—]|to)\s*[<$€£¥]?\d"  # a range
    r"|^\d+\s*[-–:=(]\s*[^\W\d]{2}"  # the named end of a scale: 5 = very good
    r"|^(?:under|over|above|below|up to|at least|(?:less|more|fewer) than)\s*[$€£¥]?\d"
    r"|(?:^|\d\s*(?:or|and|&)?\s*)(?:more|less|fewer|plus)$|\d\s*(?:or|and|&) \w+$"
)
# With more distinct values it is a measurement that is cut off, as by a limit of detection.
MOST_BANDS = 25


def is_band(label: str) -> bool:
    return _BAND.search(label) is not None and not _is_number(label)


def are_bands(levels: Collection[str], n_rows: int) -> bool:
    """Whether a column's distinct cells are bands, alone or beside numbers that repeat."""
    if len(levels) > MOST_BANDS or not any(map(is_band, levels)):
        return False
    return 2 * len(levels) <= n_rows or not any(map(_is_number, levels))


def _is_number(label: str) -> bool:
    try:
        float(label.replace(",", "."))
    except ValueError:
        return False
    return True
