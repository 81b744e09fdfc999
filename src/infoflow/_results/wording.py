"""Numbers and names as every repr, picture, page and command writes them."""

import math
import re
from collections.abc import Sequence

# Below this an amount is only the rounding error of a zero.
_ROUNDING = 1e-12
_HUGE = 1e9
MOST_NAMES = 8
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def format_amount(value: float, digits: int = 4) -> str:
    """With `digits` decimals, unless those would hide it."""
    if _ROUNDING < abs(value) < 10.0**-digits or _HUGE <= abs(value) < math.inf:
        return f"{value:.1e}" if abs(value) < 1 else f"{value:.{digits}e}"
    return f"{value:z.{digits}f}"


def format_range(ends: Sequence[float], digits: int = 4) -> str:
    return f"[{format_amount(ends[0], digits)}, {format_amount(ends[1], digits)}]"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def printable(text: str) -> str:
    """XML cannot hold control characters at all, nor a font draw them, so they are spelled out."""
    return _NOT_IN_XML.sub(lambda found: ascii(found[0])[1:-1], text)


def join_names(names: Sequence[str], most: int | None = MOST_NAMES) -> str:
    """The columns of an array, "x[0]" to "x[9]", are written "x[0:10]"."""
    stem = re.sub(r"\[0\]\Z", "", names[0]) if names else ""
    if len(names) > 1 and all(name == f"{stem}[{place}]" for place, name in enumerate(names)):
        return f"{stem}[0:{len(names)}]"
    if most is None or len(names) <= most:
        return ", ".join(names)
    return f"{', '.join(names[: most - 1])} and {len(names) - most + 1:,} more"
