"""One column of data, in the only form that estimators see."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Column:
    """Float64 values with NaN for a gap. A nominal column holds codes whose order means nothing."""

    name: str
    values: np.ndarray
    nominal: bool = False
    is_text: bool = False
    doubt: str = ""  # the error to raise unless the caller says that the column is discrete

    @cached_property
    def codes(self) -> np.ndarray:
        """Each row's place among the distinct values, in rising order."""
        return np.unique(self.values, return_inverse=True)[1].astype(np.int32)

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes)

    @cached_property
    def n_levels(self) -> int:
        return int(self.codes.max()) + 1

    @cached_property
    def tied_share(self) -> float:
        """The share of rows whose value some other row has too."""
        return 1 - np.count_nonzero(self.counts == 1) / len(self.values)

    def indicators(self) -> np.ndarray:
        """One boolean column per distinct value."""
        return self.codes[:, None] == np.arange(self.n_levels)

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, values=self.values[rows])


Variable = tuple[Column, ...]


def stack(columns: Sequence[np.ndarray], n_rows: int) -> np.ndarray:
    """Like `np.column_stack`, but no columns give an empty matrix."""
    return np.column_stack(columns) if len(columns) else np.empty((n_rows, 0))


def joint_states(columns: Sequence[Column], n_rows: int) -> np.ndarray:
    """Number the combinations of values that occur; no table of possible ones is ever made."""
    states = np.zeros(n_rows, dtype=np.int64)
    for column in columns:
        states = np.unique(states * column.n_levels + column.codes, return_inverse=True)[1]
    return states


def listed(columns: Sequence[Column], most: int = 4) -> str:
    """The first few names, for a message."""
    more = f" and {len(columns) - most:,} more" if len(columns) > most else ""
    return ", ".join(repr(column.name) for column in columns[:most]) + more
