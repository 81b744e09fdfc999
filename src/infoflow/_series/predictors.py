"""Which lagged columns predict a variable's location or scale, and how well."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import betaincc

from infoflow._models.stepwise import PREDICTION_LEVEL, Stepwise
from infoflow._models.terms import Lines
from infoflow._models.variables import Features
from infoflow._runtime import Run
from infoflow._series.history import History, Lagged

# A column that is kept needlessly costs a link little, and one that is missed can fake a link.
_SELECTION_LEVEL = 0.1


@dataclass(frozen=True)
class Predictors:
    """Candidates for many stepwise regressions. `outputs` are shaped (column, row)."""

    names: Sequence[Lagged]
    values: np.ndarray
    owners: Sequence[Lagged]
    run: Run

    @classmethod
    def of(cls, history: History, names: Sequence[Lagged], run: Run) -> Self:
        return cls(names, *history.features(names), run)

    def relevant(
        self, outputs: np.ndarray, offered: Collection[Lagged], to_scale: bool = True
    ) -> frozenset[Lagged]:
        search, used = self._search(outputs, offered, _SELECTION_LEVEL)
        if to_scale:
            sizes = np.abs(search.span.residuals(outputs))
            used |= self._search(sizes, offered, PREDICTION_LEVEL)[1]
        return used

    def linearly_relevant(self, outputs: np.ndarray) -> frozenset[Lagged]:
        return self._search(outputs, set(self.names), _SELECTION_LEVEL, may_curve=False)[1]

    def tell_together(
        self, outputs: np.ndarray, known: Collection[Lagged], group: Collection[Lagged]
    ) -> bool:
        """Whether the lines of `group` add to a fit on the `known` columns, by an F test."""
        span = self._search(outputs, known, _SELECTION_LEVEL, forced=True)[0].span
        places = tuple(place for place, owner in enumerate(self.owners) if owner in group)
        if not places or not len(outputs):
            return False
        extension, left = span.extension(Lines(places), self.values), span.residuals(outputs)
        size, spare = len(extension), span.degrees_of_freedom - len(extension)
        if not size or spare < 1:
            return False
        gains = np.square(extension.coordinates(left)).sum(axis=1)
        shares = gains / (np.square(left).sum(axis=1) + 1e-300)
        return bool(betaincc(size / 2, spare / 2, min(shares.max(), 1)) < 0.05 / len(outputs))

    def losses(
        self, outputs: np.ndarray, offered: Collection[Lagged]
    ) -> tuple[np.ndarray, frozenset[Lagged]]:
        """Each row's normal log loss when it is left out of the fit, and the columns in use."""
        search, used = self._search(outputs, offered, PREDICTION_LEVEL)
        errors = search.span.residuals(outputs) / (1 - search.span.leverages.clip(max=0.99))
        variances = np.mean(errors**2, axis=1, keepdims=True) + 1e-12
        return np.sum(errors**2 / variances + np.log(variances), axis=0) / 2, used

    def _search(
        self,
        outputs: np.ndarray,
        offered: Collection[Lagged],
        level: float,
        may_curve: bool = True,
        forced: bool = False,
    ) -> tuple[Stepwise, frozenset[Lagged]]:
        places = [place for place, owner in enumerate(self.owners) if owner in offered]
        values, rng = self.values[places], self.run.generator("terms")
        search = Stepwise(Features(values, np.full(len(places), forced), None, False), level, rng)
        search.grow(outputs)
        # Lines go first: a ridge over all columns would fit them as well, and name every column.
        if may_curve:
            search = Stepwise(Features.optional(values), level, rng, search.span)
            search.grow(outputs)
        return search, frozenset(self.owners[places[own]] for own in search.used_features())
