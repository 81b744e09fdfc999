"""Finding a column by its label."""

import difflib
from collections.abc import Sequence
from typing import Any

from infoflow._errors import InputError

_MOST_LISTED = 20


def find_label(label: Any, known: Sequence[Any]) -> int:
    """The position of `label`, or an error that offers the nearest names."""
    places = [place for place, name in enumerate(known) if name == label]
    if len(places) > 1:
        raise InputError(f"{len(places)} columns are named {label!r}; rename all but one")
    if places:
        return places[0]

    by_folded = {str(name).casefold(): name for name in known}
    nearest = difflib.get_close_matches(str(label).casefold(), by_folded)
    if nearest:
        hint = f"Did you mean {' or '.join(repr(by_folded[name]) for name in nearest)}?"
    else:
        more = f" and {len(known) - _MOST_LISTED} more" if len(known) > _MOST_LISTED else ""
        hint = f"The columns are {', '.join(map(repr, known[:_MOST_LISTED]))}{more}."
    raise InputError(f"there is no column {label!r}. {hint}")
