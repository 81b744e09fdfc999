"""Numbers such as −9999 that stand for a missing value, and would pass for information."""

import re
from collections.abc import Iterable

import numpy as np

from infoflow._inputs.column import Column
from infoflow._inputs.labels import listed

_USUAL_CODE = re.compile(r"-?(9+(\.9+)?|9{2,}[0-9]|8{2,}|7{3,})")
_MOST_ROWS = 20_000
# Any other value must be further off: this many times the range of at least so many values.
_FAR, _FEWEST_LEVELS, _FEWEST_REPEATS = 5, 10, 3


def gap_code_warnings(columns: Iterable[Column]) -> tuple[str, ...]:
    """One warning for each repeated value that lies far from the rest of its column."""
    names_by_code: dict[float, set[str]] = {}
    for column in columns:
        for code in () if column.nominal else _gap_codes(column.values):
            names_by_code.setdefault(code, set()).add(repr(column.name))
    return tuple(
        f"The value {code:.15g} repeats in {listed(sorted(names))}, far from all others. If it "
        f"marks a gap, make it NaN (--missing {code:.15g}): gaps that columns share pass for "
        "information."
        for code, names in sorted(names_by_code.items())
    )


def _gap_codes(values: np.ndarray) -> list[float]:
    values = values[:: 1 + len(values) // _MOST_ROWS]
    levels, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    ends = [place for place in (0, 1, 2, -3, -2, -1) if len(levels) > max(abs(place), 2)]
    usual = {
        levels[at] for at in ends if counts[at] > 1 and _USUAL_CODE.fullmatch(f"{levels[at]:g}")
    }
    is_rest = ~np.isin(levels, list(usual))
    rest, counts = levels[is_rest], counts[is_rest]
    found = []
    for end, inner in ((0, rest[1:]), (-1, rest[:-1])):
        is_repeated = len(inner) >= _FEWEST_LEVELS and counts[end] >= _FEWEST_REPEATS
        if is_repeated and _distance(rest[end], inner) > _FAR * np.ptp(inner):
            found.append(rest[end])
    rest = np.setdiff1d(rest, found, assume_unique=True)
    if len(rest) > 1:
        spread = np.ptp(np.quantile(rest, [0.05, 0.95]))
        found += [code for code in usual if _distance(code, rest) > spread]
    return list(map(float, found))


def _distance(value: float, rising: np.ndarray) -> float:
    return max(rising[0] - value, value - rising[-1])
