"""Checks on the arguments that only the bounds take."""

import math
from typing import Any

from infoflow._errors import InputError, require_count


def read_count(name: str, value: Any, minimum: int = 1) -> int:
    """Also takes 1e9, as sizes this large are usually typed."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    require_count(name, value, minimum)
    return int(value)


def read_range(name: str, value: Any) -> tuple[float, float]:
    try:
        low, high = (float(end) for end in value if not isinstance(end, str))
    except (TypeError, ValueError):
        low = high = math.nan
    if not 0 < high - low < math.inf:
        raise InputError(f"{name} must be two finite numbers, the lower first, not {value!r}")
    return low, high
