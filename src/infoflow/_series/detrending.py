"""The trend, cycles and levels that `adjust_for` names, taken out of every series."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Self

import numpy as np
from numpy.polynomial import legendre

from infoflow._errors import InputError
from infoflow._inputs import Column, Variable
from infoflow._runtime import require_memory
from infoflow._series.autoregression import residuals
from infoflow._series.nuisance import Adjustment, group_levels
from infoflow._series.timeline import Timeline

AdjustFor = str | float | Sequence[str | float] | None

_TREND_DEGREE = 3
_MOST_HARMONICS = 12
_ROWS_PER_TERM = 10


def is_auto(asked: AdjustFor) -> bool:
    return isinstance(asked, str) and asked == "auto"


@dataclass(frozen=True)
class Detrending:
    trend: bool = False
    groups: bool = False
    periods: tuple[float, ...] = ()

    @classmethod
    def of(cls, asked: AdjustFor) -> Self:
        parts = list(asked) if isinstance(asked, list | tuple | np.ndarray) else [asked]
        words, periods = set(), set()
        for part in [] if asked is None else parts:
            if isinstance(part, str) and part in ("trend", "groups"):
                words.add(part)
            elif isinstance(part, Real) and 2 <= float(part) < math.inf:
                periods.add(int(float(part)) if float(part).is_integer() else float(part))
            else:
                raise InputError(
                    "adjust_for must be 'auto', None, or else 'trend', 'groups', a period of at "
                    f"least 2 steps or a list of those, not {part!r}"
                )
        return cls("trend" in words, "groups" in words, tuple(sorted(periods)))

    @property
    def parts(self) -> list[str | float]:
        return [*["trend"] * self.trend, *["groups"] * self.groups, *self.periods]

    def take_out(
        self, series: Mapping[str, Variable], timeline: Timeline
    ) -> tuple[dict[str, Variable], Adjustment]:
        adjusted = {
            key: tuple(self._subtracted_from(column, timeline) for column in variable)
            for key, variable in series.items()
        }
        columns = [column for variable in series.values() for column in variable]
        if self.parts and any(column.without_gaps().is_discrete for column in columns):
            conditions = self._conditions(timeline)
            levels = tuple(column for column in conditions if column.name == "group")
            others = tuple(column for column in conditions if column not in levels)
            return adjusted, Adjustment(self.parts, conditions=others, levels=levels)
        return adjusted, Adjustment(self.parts, levels=group_levels(timeline) * self.groups)

    def _subtracted_from(self, column: Column, timeline: Timeline) -> Column:
        """Groups that are long enough are fitted one by one, and otherwise all together."""
        known = np.flatnonzero(~np.isnan(column.values))
        # With a fit subtracted, the few values of a discrete series would give away the time.
        if not self.parts or not known.size or column.without_gaps().is_discrete:
            return column
        group = np.unique(timeline.group[known], return_inverse=True)[1]
        table = np.column_stack([column.values[known], *self._terms(timeline, known)])
        table -= table.mean(axis=0)
        size = np.abs(table[:, 0]).max() or 1.0
        table[:, 0] /= size
        sizes = np.bincount(group)
        if self.groups:
            table -= np.transpose([np.bincount(group, part) / sizes for part in table.T])[group]
        pieces = [np.arange(len(known))]
        if sizes.min() >= max([_ROWS_PER_TERM * table.shape[1], *self.periods]):
            pieces = np.split(np.argsort(group, kind="stable"), np.cumsum(sizes)[:-1])
        values = column.values.copy()
        for rows in pieces:
            values[known[rows]] = residuals(table[rows, 0], table[rows, 1:])
        if np.nanmax(np.abs(values)) < 1e-9:  # rounding errors would pass for a series
            values[known] = 0
        return replace(column, values=size * values)

    def _conditions(self, timeline: Timeline) -> Variable:
        """For discrete series, from which nothing can be subtracted."""
        found = [Column("time", timeline.position.astype(float))] * self.trend
        found += [Column("group", timeline.group.astype(float), nominal=True)] * self.groups
        for period in self.periods:
            phase = timeline.position % period
            column = Column(f"phase in {period:g} steps", phase.astype(float))
            found.append(replace(column, nominal=column.is_discrete))
        return tuple(found)

    def _terms(self, timeline: Timeline, rows: np.ndarray) -> list[np.ndarray]:
        n_terms = 3 * _TREND_DEGREE * self.trend + 2 * _MOST_HARMONICS * len(self.periods)
        require_memory(32 * n_terms * len(rows), "adjust_for", "Use fewer rows or periods.")
        terms = []
        if self.trend:
            times = [timeline.position]
            if timeline.group.any():  # also from each group's start, and from group to group
                times += [timeline.steps_in_group, np.arange(len(timeline.group))]
            for time in times:
                scaled = 2 * time[rows] / max(time.max(), 1) - 1
                terms += list(legendre.legvander(scaled, _TREND_DEGREE).T[1:])
        most = int(np.clip(len(rows) // (2 * _ROWS_PER_TERM), 1, _MOST_HARMONICS))
        for period in self.periods:
            angle = 2 * np.pi * (timeline.position[rows] % period) / period
            for harmonic in range(1, 1 + min(int(period / 2), most)):
                terms += [np.cos(harmonic * angle), np.sin(harmonic * angle)]
        return terms
