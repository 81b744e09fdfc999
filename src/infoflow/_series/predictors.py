"""Which lagged columns predict a variable's location or scale, and how well."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from infoflow._inputs import Variable
from infoflow._models.stepwise import PREDICTION_LEVEL, Stepwise
from infoflow._models.variables import Features, encode_features
from infoflow._runtime import Run
from infoflow._series.history import History, Lagged

# A column that is kept needlessly costs a link little, and one that is missed can fake a link.
_SELECTION_LEVEL = 0.1


@dataclass(frozen=True)
class Predictors:
    """Candidates, encoded once for many stepwise regressions."""

    names: Sequence[Lagged]
    values: np.ndarray
    owners: Sequence[Lagged]
    run: Run

    @classmethod
    def of(cls, history: History, names: Sequence[Lagged], run: Run) -> Self:
        blocks = [_encoded(history.columns([name]), len(history.rows)) for name in names]
        owners = [name for name, block in zip(names, blocks, strict=True) for _ in block]
        return cls(names, np.concatenate(blocks), owners, run)

    def relevant(
        self, variable: Variable, offered: Collection[Lagged], to_scale: bool = True
    ) -> frozenset[Lagged]:
        outputs = _encoded(variable, self.values.shape[1])
        search, used = self._search(outputs, offered, _SELECTION_LEVEL)
        if to_scale:
            sizes = np.abs(search.span.residuals(outputs))
            used |= self._search(sizes, offered, PREDICTION_LEVEL)[1]
        return used

    def losses(self, variable: Variable, offered: Collection[Lagged]) -> np.ndarray:
        """Each row's normal log loss when it is left out of the fit, less a constant."""
        outputs = _encoded(variable, self.values.shape[1])
        span = self._search(outputs, offered, PREDICTION_LEVEL)[0].span
        errors = span.residuals(outputs) / (1 - span.leverages.clip(max=0.99))
        variances = np.mean(errors**2, axis=1, keepdims=True) + 1e-12
        return np.sum(errors**2 / variances + np.log(variances), axis=0) / 2

    def _search(
        self, outputs: np.ndarray, offered: Collection[Lagged], level: float
    ) -> tuple[Stepwise, frozenset[Lagged]]:
        places = [place for place, owner in enumerate(self.owners) if owner in offered]
        search = Stepwise(
            Features.optional(self.values[places]), level, self.run.generator("terms")
        )
        search.grow(outputs)
        return search, frozenset(self.owners[places[own]] for own in search.used_features())


def _encoded(variable: Variable, n_rows: int) -> np.ndarray:
    return encode_features(variable, n_rows, absorb=False).values
