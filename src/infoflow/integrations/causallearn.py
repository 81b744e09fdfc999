"""A conditional independence test for causal-learn's PC, FCI and CD-NOD.

Importing this module registers the test under the name in `TEST`:

    from infoflow.integrations.causallearn import TEST
    graph = pc(data, indep_test=TEST, rng=0)

The search passes on `estimator`, `n_resamples`, `nan_policy`, `rng` and `n_jobs`, which are those
of `infoflow.independence_test`, and `discrete`, the positions of the columns that are categories.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from causallearn.utils.cit import CIT_Base, register_ci_test

from infoflow._errors import InputError
from infoflow._estimators import Estimator, resolve_estimator
from infoflow._independence import independence_test
from infoflow._inputs import NanPolicy
from infoflow._runtime import Seed
from infoflow._runtime.seeds import resolve_seed

__all__ = ["TEST"]

TEST = "infoflow"


class _Test(CIT_Base):
    def __init__(
        self,
        data: np.ndarray,
        *,
        estimator: str | Estimator = "auto",
        n_resamples: int | None = None,
        discrete: Iterable[int] = (),
        nan_policy: NanPolicy = "raise",
        rng: Seed = None,
        n_jobs: int = -1,
        cache_path: str | None = None,
    ) -> None:
        super().__init__(data, cache_path)
        self._discrete = set(discrete)
        if unknown := self._discrete.difference(range(self.num_features)):
            raise InputError(
                f"discrete must list positions among the {self.num_features} columns, and "
                f"{unknown.pop()!r} is not one"
            )
        self._options: dict[str, Any] = {
            "estimator": estimator,
            "n_resamples": n_resamples,
            "nan_policy": nan_policy,
            "rng": resolve_seed(rng),
            "n_jobs": n_jobs,
            "progress": False,
        }
        settings = (resolve_estimator(estimator), n_resamples, sorted(self._discrete), nan_policy)
        self.check_cache_method_consistent(TEST, repr(settings))

    def __call__(self, X: int, Y: int, condition_set: Iterable[int] | None = None) -> float:
        x, y, given, key = self.get_formatted_XYZ_and_cachekey(X, Y, condition_set)
        if key not in self.pvalue_cache:
            self.pvalue_cache[key] = independence_test(
                _names(x),
                _names(y),
                given=_names(given),
                data=dict(zip(_names(x + y + given), self.data.T[x + y + given], strict=True)),
                discrete=_names(self._discrete.intersection(x + y + given)),
                **self._options,
            ).pvalue
        return float(self.pvalue_cache[key])


def _names(positions: Iterable[int]) -> list[str]:
    """As causal-learn labels its nodes."""
    return [f"X{position + 1}" for position in positions]


register_ci_test(TEST, _Test)
