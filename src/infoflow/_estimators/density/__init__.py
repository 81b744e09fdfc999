"""Information as the gain in held-out likelihood that knowing the other side brings."""

from dataclasses import dataclass

import numpy as np

from infoflow._estimators.density.direction import measure_direction
from infoflow._estimators.protocol import Estimator, Finding, normal_interval, standard_error
from infoflow._inputs import Sample
from infoflow._models.encoding import condition_features
from infoflow._models.folds import Folds
from infoflow._models.residuals import residualise
from infoflow._runtime import Run


@dataclass(frozen=True, kw_only=True)
class Density(Estimator):
    """Cross-fitted conditional densities."""

    _name = "density"

    n_folds: int = 5
    n_components: int = 5

    def _fewest_rows(self, sample: Sample) -> int:
        return 6 * self.n_folds

    def _estimate(self, sample: Sample, run: Run) -> Finding:
        folds = Folds.shuffled(sample.n_rows, self.n_folds, run.generator("folds"))
        z = condition_features(sample.z, sample.n_rows)
        x = residualise(sample.x, z, folds, 1, run.child("x"))
        y = residualise(sample.y, z, folds, 1, run.child("y"))
        found = [
            measure_direction(a, b, z, folds, self.n_components, 1, run.child(name))
            for name, a, b in (("of y", x, y), ("of x", y, x))
        ]
        pointwise = np.empty(sample.n_rows)
        pointwise[folds.rows()] = max((it.pointwise for it in found), key=np.mean)
        value, stderr = float(pointwise.mean()), standard_error(pointwise)
        return Finding(
            value=value, stderr=stderr, interval=normal_interval(value, stderr), pointwise=pointwise
        )
