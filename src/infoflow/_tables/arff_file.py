"""Weka's ARFF, dense or sparse. SciPy's reader takes neither text attributes nor sparse rows."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping

import arff
import polars as pl

from infoflow._tables.cells import parse_stored
from infoflow._tables.decoding import Text
from infoflow._tables.source import Form, Source, Values, reporting_damage, require_room

_BYTES_PER_CELL = 48
_DECLARATION = re.compile(r"""(?i)@attribute\s+('(?:\\.|[^'\\])*'|"[^"]*"|[^\s{]+)\s*(.*)""")
# liac-arff knows no dates, and would cut the decimals off what is declared an integer.
_TYPES = {"date": "string", "string": "string", "relational": "string"} | dict.fromkeys(
    ("integer", "real", "numeric"), "numeric"
)


def is_arff(head: Iterable[str]) -> bool:
    lines = (line.strip().lower() for line in head)
    first = next((line for line in lines if line and not line.startswith("%")), "")
    return re.match(r"@relation\s", first) is not None


class ArffFile(Source):
    def __init__(self, text: Text, form: Form) -> None:
        self._text, self._form = text, form
        self._relational: set[int] = set()
        self._attributes = self._decode()["attributes"]
        super().__init__([name for name, _ in self._attributes])
        self.skipped = dict.fromkeys(self._relational, "each cell holds a table")

    def fetch(self, names: Mapping[int, str], discrete: Collection[int]) -> dict[int, Values]:
        require_room(sum(1 for _ in self._text.lines()), len(names), _BYTES_PER_CELL)
        cells: dict[int, list] = {place: [] for place in names}
        with reporting_damage("ARFF"):
            try:
                for row in self._decode()["data"]:
                    for place, column in cells.items():
                        column.append(row[place])
            except arff.ArffException as error:
                error.line = self._line  # it leaves that unset for rows decoded late
                raise
        return {
            place: parse_stored(
                self._typed(cells[place], place), name, self._form, place in discrete
            )
            for place, name in names.items()
        }

    def _typed(self, cells: list, place: int) -> pl.Series:
        kind = self._attributes[place][1]
        if isinstance(kind, list):
            return pl.Series(cells, dtype=pl.Categorical)
        return pl.Series(cells, dtype=pl.String if kind == "STRING" else pl.Float64)

    def _decode(self) -> dict:
        """The rows are decoded as they are asked for."""
        with reporting_damage("ARFF"):
            return arff.load(
                _in_plain_terms(self._lines(), self._relational), return_type=arff.DENSE_GEN
            )

    def _lines(self) -> Iterator[str]:
        for number, line in enumerate(self._text.lines(), 1):
            self._line = number
            yield line


def _in_plain_terms(lines: Iterator[str], relational: set[int]) -> Iterator[str]:
    """The declarations as liac-arff takes them, line for line so that it counts lines rightly.

    Adds to `relational` the place of each attribute that has attributes of its own.
    """
    place = depth = 0
    for line in map(str.strip, lines):
        if line.lower().startswith("@relation"):
            line = "@relation table"
        elif line.lower().startswith("@end"):
            depth -= 1
        elif declared := _DECLARATION.fullmatch(line):
            name, kind = declared.groups()
            word = re.split(r"\W", kind.lower(), maxsplit=1)[0]
            kind = _TYPES.get(word, kind[: kind.rfind("}") + 1] or kind)  # a comment may follow
            line = "" if depth else f"@attribute {name} {kind}"
            if word == "relational" and not depth:
                relational.add(place)
            place, depth = place + (not depth), depth + (word == "relational")
        yield line
        if line.lower().startswith("@data"):
            break
    yield from lines
