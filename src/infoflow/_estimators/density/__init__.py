"""Information as the gain in held-out likelihood that knowing the other side brings."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from infoflow._errors import require_choice, require_count
from infoflow._estimators.density.direction import Direction, measure_direction
from infoflow._estimators.density.linear import fit_linear
from infoflow._estimators.density.neighbours import ask_neighbours
from infoflow._estimators.density.verdict import conclude
from infoflow._estimators.protocol import Estimator, Finding
from infoflow._inputs import Sample, Variable
from infoflow._models.encoding import condition_features
from infoflow._models.folds import Folds
from infoflow._models.indices import with_indices
from infoflow._models.residuals import Side, residualise
from infoflow._runtime import Run


@dataclass(frozen=True, kw_only=True)
class Density(Estimator):
    """Models each side with and without the other, and scores every row by models not fitted to it.

    Args:
        n_folds: Each model learns from all folds but the one that it scores.
        n_components: Normal components in a network's mixture, for each column.
        networks: Whether networks may correct the regressions. Without them the estimate is about
            ten times quicker and never loads torch, but sees only dependence that shifts a mean.
    """

    _name = "density"

    n_folds: int = 5
    n_components: int = 5
    networks: bool = True

    def __post_init__(self) -> None:
        require_count("n_folds", self.n_folds, 2)
        require_count("n_components", self.n_components)
        require_choice("networks", self.networks, (True, False))

    def _fewest_rows(self, sample: Sample) -> int:
        return max(30, 2 * self.n_folds)

    def _estimate(self, sample: Sample, run: Run) -> Finding:
        folds = Folds.of(sample, self.n_folds, run.generator("folds"))
        z = condition_features(sample.z, sample.n_rows)
        z = with_indices(z, sample.x + sample.y, run.generator("indices"))
        x, y = run.map(partial(self._side, z, folds), (sample.x, sample.y), "removing conditions")
        sides = {"x": x, "y": y}
        targets = _worth_modelling(sides)
        found = run.map(partial(self._direction, sides, z, folds), targets, "fitting densities")
        directions = dict(zip(targets, found, strict=True))
        nearby = ask_neighbours(x, y, z, sample, run.child("neighbours")) if self.networks else None
        return conclude(sample, sides, directions, fit_linear(x, y, z), nearby)

    def _side(self, z: np.ndarray, folds: Folds, variable: Variable, run: Run) -> Side:
        return residualise(variable, z, folds, float(self.networks), run)

    def _direction(
        self, sides: dict[str, Side], z: np.ndarray, folds: Folds, target: str, run: Run
    ) -> Direction:
        source = sides["y" if target == "x" else "x"]
        effort = float(self.networks)
        return measure_direction(source, sides[target], z, folds, self.n_components, effort, run)


def _worth_modelling(sides: dict[str, Side]) -> list[str]:
    """A wide side costs far more to model than a narrow one, and is modelled less well."""
    widths = {name: len(side.residual.targets) for name, side in sides.items()}
    return [name for name, width in widths.items() if width <= max(8, 4 * min(widths.values()))]
