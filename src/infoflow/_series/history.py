"""Each series beside its own past, on the steps at which all of that is known."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from infoflow._errors import InputError
from infoflow._inputs import Sample, Variable
from infoflow._runtime import require_memory
from infoflow._series.delays import longest_delay_searched
from infoflow._series.recording import Recording

Lagged = tuple[str, int]  # a series, and how many steps back
_FEWEST_ROWS = 2


@dataclass(frozen=True)
class History:
    """Lagged columns are made on demand, so this is no larger than the data."""

    recording: Recording
    lags: int
    instantaneous: bool
    rows: np.ndarray
    n_omitted: int
    skipped: frozenset[int] = frozenset()  # the lags between the last steps and a long delay

    @classmethod
    def of(
        cls, recording: Recording, lags: int, instantaneous: bool, targets: Collection[str]
    ) -> Self:
        _require_room(recording.age, lags)
        rows = np.flatnonzero(recording.age >= lags)
        complete = np.ones(len(rows), dtype=bool)
        for name, variable in recording.series.items():
            newest = 0 if instantaneous or name in targets else 1
            for column in variable:
                gaps_before = np.r_[0, np.cumsum(np.isnan(column.values))]
                complete &= gaps_before[rows + 1 - newest] == gaps_before[rows - lags]
        if complete.sum() < _FEWEST_ROWS:
            raise InputError(
                f"too few rows: with lags={lags}, missing values leave {complete.sum()} of "
                f"{len(rows):,}. Fill them, or leave out the series that have the most."
            )
        return cls(recording, lags, instantaneous, rows[complete], int(np.sum(~complete)))

    @property
    def lags_used(self) -> list[int]:
        return [lag for lag in range(1, self.lags + 1) if lag not in self.skipped]

    def settings(self, asked: object) -> dict[str, Any]:
        found: dict[str, Any] = {"lags": self.lags, "instantaneous": self.instantaneous}
        if asked == "auto":
            found["lags_chosen_by"] = "auto"
            found["lags_searched"] = max(self.lags, longest_delay_searched(self.recording.age))
        if self.skipped:
            found["lags_used"] = self.lags_used
        if self.recording.adjusted_for:
            found["adjust_for"] = self.recording.adjusted_for
        return found

    def past(self, name: str) -> list[Lagged]:
        return [(name, lag) for lag in self.lags_used]

    def window(self, name: str) -> list[Lagged]:
        """What another series' present may depend on."""
        return [(name, 0)] * self.instantaneous + self.past(name)

    def candidates(self, target: str) -> list[Lagged]:
        """All that the target's present may depend on."""
        windows = (self.window(name) for name in self.recording.series)
        return [lagged for window in windows for lagged in window if lagged != (target, 0)]

    def columns(self, wanted: Iterable[Lagged]) -> Variable:
        parts = [(column, lag) for name, lag in wanted for column in self.recording.series[name]]
        require_memory(
            8 * len(parts) * len(self.rows),
            f"{len(parts):,} lagged columns of {len(self.rows):,} rows",
            "Use fewer lags, series or rows.",
        )
        return tuple(
            replace(column.take(self.rows - lag), name=column.name + f" (lag {lag})" * bool(lag))
            for column, lag in parts
        )

    def sample(self, source: str, target: str, others: Iterable[Lagged]) -> Sample:
        """The variables of I(source's window; target's present | target's past, others)."""
        link = self.between(source, target)
        x, y = link.columns(self.window(source)), link.columns([(target, 0)])
        z = link.columns([*self.past(target), *others])
        z += tuple(column.take(link.rows) for column in self.recording.conditions)
        return Sample(x, y, z, len(link.rows), self.n_omitted, serial=True)

    def between(self, *names: str) -> Self:
        """On the rows that count: each step once, if one of these series repeats in every group."""
        recording = self.recording
        if not any(
            column in recording.repeated for key in names for column in recording.series[key]
        ):
            return self
        _, first = np.unique(recording.position[self.rows], return_index=True)
        return replace(self, rows=self.rows[first])


def _require_room(age: np.ndarray, lags: int) -> None:
    if np.count_nonzero(age >= lags) >= _FEWEST_ROWS:
        return
    longest = int(age.max()) + 1
    if longest == len(age):
        raise InputError(f"lags={lags} is too long for a series of {longest:,} rows")
    raise InputError(
        f"lags={lags} is too long: lags stop at each gap and at the end of each group, and the "
        f"longest unbroken stretch has {longest:,} rows"
    )
