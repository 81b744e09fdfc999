"""From the names and patterns that a user types to a file's own columns."""

import re
from collections import Counter
from collections.abc import Sequence

from infoflow._errors import InputError
from infoflow._inputs import find_label, fold


class ColumnNames:
    def __init__(self, labels: Sequence[str], advice: str) -> None:
        self._advice = advice
        self._repeats = {label: n for label, n in Counter(labels).items() if label and n > 1}
        self.places: dict[str, int] = {}
        seen: Counter[str] = Counter()
        for place, label in enumerate(labels):
            seen[label] += 1
            if label:
                self.places[f"{label}#{seen[label]}" if label in self._repeats else label] = place

    def matching(self, typed: str) -> list[str]:
        """A column's own name wins over a pattern, and `a` stands for `a[0]`, `a[1]`, ..."""
        if typed in self.places:
            return [typed]
        self._refuse_repeated(typed)
        folded = {name: fold(name) for name in self.places}
        if fold(typed) not in folded.values():
            pattern = re.escape(fold(typed)).replace(r"\*", ".*").replace(r"\?", ".")
            fits = re.compile(rf"{pattern}(\[\d+\])?").fullmatch
            if found := [name for name in self.places if fits(folded[name])]:
                return found
        names = list(self.places)
        try:
            return [names[find_label(typed, names, any_case=True)]]
        except InputError as error:
            advice = "" if "Did you mean" in str(error) and str(error).isascii() else self._advice
            raise InputError(f"{error} {advice}".strip()) from None

    def _refuse_repeated(self, typed: str) -> None:
        for label, count in self._repeats.items():
            if fold(label) == fold(typed):
                raise InputError(
                    f"{count} columns are named {label!r}. Choose one by its number, as in "
                    f"--x '{label}#1' or --x '{label}#{count}', or all with '{label}#*'."
                )
