"""Each series beside its own past, on the steps at which all of that is known."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from infoflow._errors import InputError
from infoflow._inputs import Design, Sample, Variable
from infoflow._runtime import require_memory
from infoflow._series.recording import Recording

Lagged = tuple[str, int]  # a series, and how many steps back
_FEWEST_ROWS = 2
_BYTES_PER_CELL = 24  # a value, its rank and its feature


@dataclass(frozen=True)
class History:
    """Lagged columns are made on demand, so this is sent to a worker at the size of the data.

    Attributes:
        lags: Of the sources and the conditions, in rising order. 0 is their present.
        own_lags: Of a target's own past.
    """

    recording: Recording
    lags: Sequence[int]
    own_lags: Sequence[int]
    rows: np.ndarray
    n_omitted: int

    @classmethod
    def of(
        cls,
        recording: Recording,
        lags: Sequence[int],
        own_lags: Sequence[int],
        targets: Collection[str],
    ) -> Self:
        longest = max([*lags[-1:], *own_lags[-1:]])
        _require_room(recording.age, longest)
        rows = np.flatnonzero(recording.age >= longest)
        complete = np.ones(len(rows), dtype=bool)
        for name, variable in recording.series.items():
            needed = {0, *own_lags} if name in targets else set()
            needed.update(lags if set(targets) != {name} else ())
            for gaps in filter(np.any, (np.isnan(column.values) for column in variable)):
                for lag in needed:
                    complete &= ~gaps[rows - lag]
        if complete.sum() < _FEWEST_ROWS:
            raise InputError(
                f"too few rows: with lags={longest}, missing values leave {complete.sum()} of "
                f"{len(rows):,}. Fill them, or leave out the series that have the most."
            )
        return cls(recording, tuple(lags), tuple(own_lags), rows[complete], int(np.sum(~complete)))

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return History, (self.recording, self.lags, self.own_lags, self.rows, self.n_omitted)

    def settings(self) -> dict[str, Any]:
        past = [lag for lag in self.lags if lag]
        found: dict[str, Any] = {"lags": max(self.lags), "instantaneous": 0 in self.lags}
        if len(past) < found["lags"]:
            found["lags_used"] = past
        if list(self.own_lags) != past:
            found["target_lags"] = self.own_lags
        if self.recording.adjusted_for:
            found["adjust_for"] = self.recording.adjusted_for
        return found

    def past(self, target: str) -> list[Lagged]:
        return [(target, lag) for lag in self.own_lags]

    def window(self, name: str) -> list[Lagged]:
        """What another series' present may depend on."""
        return [(name, lag) for lag in self.lags]

    def candidates(self, target: str) -> list[Lagged]:
        """All that the target's present may depend on."""
        return [
            lagged
            for name in self.recording.series
            for lagged in (self.past(name) if name == target else self.window(name))
        ]

    def columns(self, wanted: Iterable[Lagged], optional: bool = False) -> Variable:
        """Each is made once, so that all links share what is worked out about it."""
        names = [(name, lag, optional) for name, lag in wanted]
        if missing := [own for own in names if own not in self._lagged]:
            self._require_memory(len(missing))
        for name, lag, _ in missing:
            self._lagged[name, lag, optional] = tuple(
                replace(
                    column.take(self.rows - lag),
                    name=column.name + f" (lag {lag})" * bool(lag),
                    lag=lag,
                    optional=optional,
                )
                for column in self.recording.series[name]
            )
        return tuple(column for own in names for column in self._lagged[own])

    def sample(
        self, source: Sequence[Lagged], target: str, others: Iterable[Lagged], select: bool = True
    ) -> Sample:
        """The variables of I(source; target's present | target's past, others).

        With `select`, only the target's own past enters its regression without evidence.
        """
        link = self.between(target, *(name for name, _ in source))
        x, y = link.columns(source, select), link.columns([(target, 0)])
        z = link.columns(self.past(target)) + link.columns(others, select) + link.fixed_conditions
        return Sample(x, y, z, link.design, self.n_omitted)

    @cached_property
    def design(self) -> Design:
        return Design(len(self.rows), serial=True)

    @cached_property
    def fixed_conditions(self) -> Variable:
        return tuple(column.take(self.rows) for column in self.recording.conditions)

    def between(self, *names: str) -> Self:
        """On the rows that count: each step once, if one of these series repeats in every group."""
        series, repeated = self.recording.series, self.recording.repeated
        is_repeated = any(column in repeated for name in names for column in series[name])
        return self._each_step_once if is_repeated else self

    @cached_property
    def _each_step_once(self) -> Self:
        _, first = np.unique(self.recording.position[self.rows], return_index=True)
        return replace(self, rows=self.rows[first])

    @cached_property
    def _lagged(self) -> dict[tuple[str, int, bool], Variable]:
        return {}

    def _require_memory(self, n_columns: int) -> None:
        require_memory(
            _BYTES_PER_CELL * n_columns * len(self.rows),
            f"{n_columns:,} lagged columns of {len(self.rows):,} rows",
            "Use fewer lags, series or rows.",
        )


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
