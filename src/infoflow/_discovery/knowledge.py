"""What the user knows of the arrows: `tiers=` and `forbidden=`."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from infoflow._errors import InputError
from infoflow._inputs import find_label
from infoflow._series.scope import as_pairs


class Knowledge(NamedTuple):
    """The arrows that each keyword rules out, indexed [source, target]."""

    by_tiers: np.ndarray
    forbidden: np.ndarray

    @classmethod
    def of(cls, nodes: Sequence[str], skipped: Iterable[str], tiers: Any, forbidden: Any) -> Self:
        """A column that was skipped may be named, to no effect."""
        names = list(dict.fromkeys([*nodes, *skipped]))

        def place(label: Any, keyword: str) -> int:
            try:
                return find_label(str(label), names)
            except InputError as error:
                raise InputError(f"{keyword}= must name columns of the graph: {error}") from None

        levels = np.full(len(names), np.nan)
        for level, tier in enumerate(_as_tiers(tiers)):
            for own in (place(label, "tiers") for label in tier):
                if levels[own] < level:
                    raise InputError(
                        f"tiers= contradicts itself: {names[own]!r} is in tier "
                        f"{levels[own] + 1:.0f} and in tier {level + 1}"
                    )
                levels[own] = level
        barred = np.zeros((len(names),) * 2, dtype=bool)
        for source, target in as_pairs(forbidden, list(nodes)):
            barred[place(source, "forbidden"), place(target, "forbidden")] = True
        return cls(levels[:, None] > levels, barred).take(range(len(nodes)))

    @property
    def allowed(self) -> np.ndarray:
        return ~(self.by_tiers | self.forbidden | np.eye(len(self.forbidden), dtype=bool))

    def take(self, places: Sequence[int]) -> Self:
        return type(self)(*(own[np.ix_(places, places)] for own in self))


def _as_tiers(tiers: Any) -> list[list[Any]]:
    if tiers is None:
        return []
    if not isinstance(tiers, list | tuple):
        raise InputError(
            "tiers must be a list of lists of columns, earliest first, such as "
            f"[['age', 'sex'], ['dose'], ['outcome']], not {tiers!r}"
        )
    is_one = [isinstance(tier, str) or not isinstance(tier, Iterable) for tier in tiers]
    return [[tier] if one else list(tier) for tier, one in zip(tiers, is_one, strict=True)]
