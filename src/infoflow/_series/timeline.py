"""The order of the rows in time, and the places that a lag must not cross."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from infoflow._errors import InputError
from infoflow._series.timestamps import may_change_clocks, positions, steps_between

# Wide enough for months of unequal length and a clock that jitters.
_LONGEST_STEP = 1.5
_SHORTEST_STEP = 0.5
# Labels that change more often than this belong to recordings made side by side.
_FEWEST_ROWS_IN_A_RUN = 5


@dataclass(frozen=True)
class Timeline:
    order: np.ndarray  # the input's rows, in time order within each group
    age: np.ndarray  # for each of those, how many unbroken steps came before it
    group: np.ndarray  # its group, numbered from 0
    position: np.ndarray  # its time in steps, gaps included; without times, from its group's start
    warnings: tuple[str, ...] = ()

    @classmethod
    def of(cls, n_rows: int, groups: np.ndarray | None, times: np.ndarray | None) -> Self:
        order = np.arange(n_rows)
        groups = np.zeros(n_rows) if groups is None else groups
        if times is not None:
            order = _in_time_order(times, groups)
        elif _are_interleaved(groups):
            order = _gathered(order, groups)
        joined = np.diff(groups[order]) == 0
        position = _counted_while(joined)
        notes: tuple[str, ...] = ()
        if times is not None and joined.any():
            joined, notes = _cut_at_gaps(times, order, joined)
            position = positions(times[order], joined)
        group = np.unique(groups[order], return_inverse=True)[1]
        return cls(order, _counted_while(joined), group, position, notes)

    @property
    def steps_in_group(self) -> np.ndarray:
        rows_back = _counted_while(np.diff(self.group) == 0)
        return self.position - self.position[np.arange(len(rows_back)) - rows_back]

    def warnings_from(self, dates: np.ndarray, name: str) -> tuple[str, ...]:
        """What dates that came with the data, and were not passed as `time`, say of the order."""
        times, joined = dates[self.order], self.age[1:] > 0
        steps, _ = steps_between(times, joined)
        joined &= ~np.isnan(steps)
        if not joined.any() or (usual := np.median(steps[joined])) == 0:
            return ()
        broken = np.flatnonzero(joined & ((steps <= 0) | (steps > _LONGEST_STEP * usual)))
        if not broken.size:
            return ()
        return (
            f"Rows are taken as equal steps in the order given, but {name} shows "
            f"{_count(broken.size, 'gap')} or steps back, {_first(times, broken)}. Pass it as "
            "time= (--time) to sort by it and stop lags at gaps.",
        )


def _counted_while(joined: np.ndarray) -> np.ndarray:
    """For each row, how many joined steps lead up to it."""
    places = np.arange(len(joined) + 1)
    return places - np.maximum.accumulate(np.where(np.r_[False, joined], 0, places))


def _in_time_order(times: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Sorting would shuffle the hour that local clocks show twice, so rows in order stay so."""
    by_time = _gathered(np.argsort(times, kind="stable"), groups)
    starts = np.r_[True, np.diff(groups[by_time]) != 0]
    for direction in (1, -1):
        order = by_time[np.lexsort((direction * by_time, np.cumsum(starts)))]
        if np.all(steps_between(times[order], ~starts[1:])[0][~starts[1:]] > 0):
            return order
    return by_time


def _are_interleaved(groups: np.ndarray) -> bool:
    n_runs = 1 + np.count_nonzero(np.diff(groups))
    return bool(len(groups) < _FEWEST_ROWS_IN_A_RUN * n_runs)


def _gathered(order: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each group's rows together, and the groups as they first appear."""
    _, first, codes = np.unique(groups[order], return_index=True, return_inverse=True)
    return order[np.argsort(first[codes], kind="stable")]


def _cut_at_gaps(
    times: np.ndarray, order: np.ndarray, joined: np.ndarray
) -> tuple[np.ndarray, tuple[str, ...]]:
    times = times[order]
    steps, changes = steps_between(times, joined)
    if (repeats := np.flatnonzero(joined & (steps == 0))).size:
        first = repeats[0]
        advice = (
            "Clocks may have gone back an hour there, for daylight saving time. Keep the rows in "
            "the order recorded, or give the times with their time zone or offset."
            if may_change_clocks(times[repeats]).all()
            else "Drop or average duplicates, or tell parallel recordings apart with groups= "
            "(--groups)."
        )
        raise InputError(
            f"the time {_spelled(times[first])} is repeated, in rows {order[first]} and "
            f"{order[first + 1]} (counting from 0); {_count(repeats.size, 'repeated timestamp')} "
            f"in all. {advice}"
        )
    usual = np.quantile(steps[joined], 0.5, method="lower")
    gaps = np.flatnonzero(joined & (steps > _LONGEST_STEP * usual))
    hurried = np.flatnonzero(joined & (steps < _SHORTEST_STEP * usual))
    notes = []
    if changes.any():
        notes.append(
            f"Daylight saving time is taken to explain {_count(int(changes.sum()), 'step')} an "
            f"hour off, {_first(times, np.flatnonzero(changes))}. Lags go on there."
        )
    if gaps.size:
        notes.append(f"Lags stop at {_count(gaps.size, 'gap')} in time, {_first(times, gaps)}.")
    if hurried.size:
        notes.append(
            f"The times are uneven, with {_count(hurried.size, 'step')} under half the usual "
            f"length, {_first(times, hurried)}. Lags count rows, so resample to even steps."
        )
    return joined & (steps <= _LONGEST_STEP * usual), tuple(notes)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _first(times: np.ndarray, places: np.ndarray) -> str:
    return f"the first from {_spelled(times[places[0]])} to {_spelled(times[places[0] + 1])}"


def _spelled(time: np.generic) -> str:
    if isinstance(time, np.datetime64):
        return str(np.datetime_as_string(time, unit="auto")).replace("T", " ")
    return f"{time.item():.15g}" if isinstance(time, np.floating) else str(time)
