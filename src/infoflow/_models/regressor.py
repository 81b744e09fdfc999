"""Any scikit-learn regressor, whose predictions can join the conditions."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from infoflow._errors import InputError
from infoflow._inputs.design import Fold
from infoflow._models.variables import Features
from infoflow._runtime import Run


def require_regressor(regressor: Any) -> None:
    is_instance = not isinstance(regressor, type)
    if regressor is not None and not (
        is_instance and all(hasattr(regressor, name) for name in ("fit", "predict"))
    ):
        raise InputError(
            "regressor must be a scikit-learn regressor, such as RandomForestRegressor(), "
            f"not {regressor!r}"
        )


def cross_predictions(
    regressor: Any, features: Features, outputs: np.ndarray, folds: Sequence[Fold], run: Run
) -> np.ndarray:
    """Of each output, by copies of the regressor that did not see the row."""
    task = partial(_predict, regressor, _table(features), outputs)
    predictions = np.empty_like(outputs)
    for fold, own in zip(folds, run.map(task, folds, "Fitting the regressor"), strict=True):
        predictions[:, fold.held_out] = own
    if not np.isfinite(predictions).all():
        raise InputError(f"the regressor {regressor!r} predicted NaN or infinity")
    return predictions


def _predict(
    regressor: Any, table: np.ndarray, outputs: np.ndarray, fold: Fold, run: Run
) -> np.ndarray:
    rng, predictions = run.generator(), []
    for values in outputs:
        copy = _seeded_copy(regressor, rng)
        copy.fit(table[fold.training], values[fold.training])
        predictions.append(np.ravel(copy.predict(table[fold.held_out])))
    return np.array(predictions, dtype=float)


def _seeded_copy(regressor: Any, rng: np.random.Generator) -> Any:
    """Seeds that were left open are set, so that the call's own seed replays it."""
    from sklearn.base import clone

    copy = clone(regressor, safe=False)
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
