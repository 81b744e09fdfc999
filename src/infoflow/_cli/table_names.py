"""From the names and patterns that a user types to a file's own columns."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from infoflow._errors import InputError
from infoflow._inputs import find_label, fold


class ColumnNames:
    def __init__(self, labels: Sequence[str], aliases: Mapping[str, int], advice: str) -> None:
        self._advice = advice
        self._repeats = {label: n for label, n in Counter(labels).items() if label and n > 1}
        self.places: dict[str, int] = {}
        seen: Counter[str] = Counter()
        for place, label in enumerate(labels):
            seen[label] += 1
            if label:
                self.places[f"{label}#{seen[label]}" if label in self._repeats else label] = place
        self.listed = list(self.places)
        by_place = {place: name for name, place in self.places.items()}
        # An alias leads to the column's own name. Where it has none, the alias is its name.
        self._aliases = {
            alias: by_place.get(place, alias)
            for alias, place in aliases.items()
            if alias not in self.places
        }
        self.places |= {name: aliases[alias] for alias, name in self._aliases.items()}

    def matching(self, typed: str) -> list[str]:
        """A column's own name wins over a pattern, and `a` stands for `a[0]`, `a[1]`, ..."""
        if typed in self.places:
            return [typed]
        self._refuse_repeated(typed)
        names = self.listed
        if fold(typed) not in map(fold, names):
            pattern = re.escape(fold(typed)).replace(r"\*", ".*").replace(r"\?", ".")
            fits = re.compile(rf"{pattern}(\[[^]]*\])*").fullmatch
            found = [name for name in names if fits(fold(name))]
            if found := found or [
                name for alias, name in self._aliases.items() if fits(fold(alias))
            ]:
                return found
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
