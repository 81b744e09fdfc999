"""The stated limits. Each is checked from a count, before anything of that size is made."""

from dataclasses import dataclass
from numbers import Integral
from operator import length_hint

from infoflow._errors import InputError


@dataclass(frozen=True)
class Limit:
    most: int
    unit: str
    advice: str

    def check(self, count: int, subject: str) -> None:
        """`subject` leads up to the count, as in "the table has"."""
        if count > self.most:
            raise InputError(
                f"{subject} {count:,} {self.unit}, and the limit is {self.most:,}. {self.advice}"
            )


LAGS = Limit(100_000, "lags", "Use fewer, or average the series over longer steps.")
MATRIX_COLUMNS = Limit(
    20_000, "columns", "Choose fewer for the matrix with columns= (--columns), or use rank."
)
GRAPH_COLUMNS = Limit(5_000, "columns", "Choose fewer for the graph with columns= (--columns).")
SEARCH_COLUMNS = Limit(500, "columns", "Choose fewer for the search with columns= (--columns).")
SHEET_CELLS = Limit(
    50_000_000, "cells", "Delete any stray cell far from the table, or save the sheet as CSV."
)
UNPACKED_BYTES = Limit(10**10, "bytes", "Unpack it first, or save it as CSV or Parquet.")
GRID_POINTS = Limit(100_000, "values in each row", "Cut out a region, or average over it.")


def require_few_lags(lags: object) -> None:
    """`lags` is a count of steps or a collection of them. Anything else passes."""
    if isinstance(lags, range):  # `len` fails on a huge one
        lags = -((lags.start - lags.stop) // lags.step)
    count = int(lags) if isinstance(lags, Integral) else length_hint(lags)
    LAGS.check(count, "the call asks for")
