"""Any scikit-learn regressor, as a learner of each column's mean."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from infoflow._errors import InputError
from infoflow._models.location_scale import log_prob
from infoflow._models.variables import Continuous, Features


def require_regressor(regressor: Any) -> None:
    is_instance = not isinstance(regressor, type)
    if regressor is not None and not (
        is_instance and all(hasattr(regressor, name) for name in ("fit", "predict"))
    ):
        raise InputError(
            "regressor must be a scikit-learn regressor, such as RandomForestRegressor(), "
            f"not {regressor!r}"
        )


@dataclass(frozen=True)
class RegressorModel:
    regressors: list[Any]
    scale: np.ndarray

    def location_scale(self, features: Features) -> tuple[np.ndarray, np.ndarray]:
        table = _table(features)
        location = np.array(
            [np.ravel(fitted.predict(table)) for fitted in self.regressors], dtype=float
        )
        if not np.isfinite(location).all():
            raise InputError(f"the regressor {self.regressors[0]!r} predicted NaN or infinity")
        return location, np.broadcast_to(self.scale, location.shape)

    def log_prob(self, features: Features, response: Continuous) -> np.ndarray:
        return log_prob(response, *self.location_scale(features))


@dataclass(frozen=True)
class RegressorLearner:
    regressor: Any

    def fit(
        self, features: Features, response: Continuous, rng: np.random.Generator
    ) -> RegressorModel:
        table = _table(features)
        regressors = [self._copy(rng) for _ in response.values]
        for regressor, values in zip(regressors, response.values, strict=True):
            regressor.fit(table, values)
        return RegressorModel(regressors, response.values.std(axis=1, keepdims=True) + 1e-12)

    def _copy(self, rng: np.random.Generator) -> Any:
        """Seeds that were left open are set, so that the call's own seed replays it."""
        from sklearn.base import clone

        copy = clone(self.regressor, safe=False)
        parameters = copy.get_params() if hasattr(copy, "get_params") else {}
        for name, value in parameters.items():
            if name.endswith("random_state") and value is None:
                copy.set_params(**{name: int(rng.integers(2**31))})
        return copy


def _table(features: Features) -> np.ndarray:
    """A factor that has no indicators is passed as its codes."""
    if len(features) or features.levels is None:
        return np.ascontiguousarray(features.values.T)
    return features.levels[:, None].astype(float)
