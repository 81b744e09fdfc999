"""From held-out gains to one value, with an interval that allows for fits that fall short.

The weights of the allowances were set on `datasets.synthetic`; docs/estimators.md has the method.
"""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Self

import numpy as np

from infoflow._estimators.density.direction import Direction
from infoflow._estimators.density.doubts import find_doubts, is_unbounded
from infoflow._estimators.gaussian import GaussianFit
from infoflow._estimators.protocol import Z_95, Finding, standard_error
from infoflow._inputs import Sample
from infoflow._models.conditional import Quality
from infoflow._models.residuals import Side

# n times the information that can go unnoticed between one pair of columns.
_UNNOTICED = 8.0
# By how much neighbours must beat the densities, beyond chance, to be believed.
_NEIGHBOUR_MARGIN = 0.04


@dataclass(frozen=True)
class _Opinion:
    """`below` and `above` say how far the truth may be from `value`, sampling noise apart."""

    basis: str
    value: float
    stderr: float
    below: float
    above: float
    pointwise: np.ndarray | None

    @classmethod
    def of(cls, name: str, direction: Direction, serial: bool) -> Self:
        without, informed, blur = direction.without, direction.informed, direction.blur
        gain, stderr = float(direction.gains.mean()), standard_error(direction.gains, serial)
        learning = informed.network_shortfall - without.network_shortfall + blur / 2
        correction = informed.start_shortfall - without.start_shortfall + learning
        # A gain within its noise means that held-out rows prefer the model without the source.
        belief = float(np.clip(gain / stderr - 1, 0, 1)) if stderr > 1e-12 else float(gain > 1e-9)
        value = belief * (gain + correction)
        below = (without.network_shortfall + max(learning, 0)) / 2 + 2 * without.late_gain
        above = 2 * informed.network_shortfall + informed.late_gain + blur
        above += 0.15 * max(informed.network_gain - without.network_gain, 0)
        above += max(gain + correction - value, 0)
        if informed.model != "linear":
            above += max(informed.start_shortfall - without.start_shortfall, 0)
        pointwise = direction.gains - gain + value
        return cls(f"the density of {name}", value, stderr, below, above, pointwise)

    def moved_to(self, value: float) -> Self:
        pointwise = None if self.pointwise is None else self.pointwise + (value - self.value)
        return replace(self, value=value, pointwise=pointwise)

    def reaching(self, top: float) -> Self:
        return replace(self, above=max(self.above, top - self.value - Z_95 * self.stderr))


def conclude(
    sample: Sample,
    sides: Mapping[str, Side],
    directions: Mapping[str, Direction],
    linear: GaussianFit | None,
    nearby: Finding | None,
) -> Finding:
    opinions = {name: _Opinion.of(name, it, sample.serial) for name, it in directions.items()}
    # Only a poor model without the source can push a value too high, so the larger is the better.
    name = max(opinions, key=lambda name: opinions[name].value - opinions[name].below)
    opinion, direction = opinions[name], directions[name]
    if linear is not None:
        opinion = _with_linear(opinion, direction, linear)
    overruled = nearby is not None and _excess(nearby, opinion) > _NEIGHBOUR_MARGIN
    if nearby is not None:
        opinion = _with_neighbours(opinion, nearby, overruled, sample.n_rows)

    widths = [len(side.residual.targets) for side in sides.values()]
    # Whatever the conditions still explain acts as noise, and costs more the stronger the link is.
    missed = sum(_missed(side.quality) for side in sides.values())
    damage = 2 * missed * min(3 * max(opinion.value, 0) / min(widths), 1)
    opinion = replace(opinion, above=opinion.above + damage)
    unnoticed = _UNNOTICED * math.sqrt(math.prod(widths)) / sample.n_rows
    noise = Z_95 * opinion.stderr
    low = opinion.value - math.hypot(noise, opinion.below)
    high = opinion.value + max(noise, unnoticed) + opinion.above
    unbounded = is_unbounded(direction, opinion.value / min(widths))
    return Finding(
        value=opinion.value,
        stderr=opinion.stderr,
        interval=(low, math.inf if unbounded else high),
        pointwise=opinion.pointwise,
        alternatives={"held_out": float(direction.gains.mean())},
        warnings=find_doubts(sample, sides, direction, opinion.value, opinion.above, overruled),
        diagnostics={
            "basis": opinion.basis,
            "residuals": {name: asdict(side.quality) for name, side in sides.items()},
            "directions": {
                name: it.summary() | {"value": opinions[name].value}
                for name, it in directions.items()
            },
            "linear": None if linear is None else linear.value,
            "neighbours": None if nearby is None else nearby.value,
        },
    )


def _missed(quality: Quality) -> float:
    return quality.halving_loss + 2 * quality.late_gain + 0.02 * quality.network_gain


def _with_linear(opinion: _Opinion, direction: Direction, linear: GaussianFit) -> _Opinion:
    is_clear = linear.value > Z_95 * linear.stderr
    if not is_clear or linear.value < opinion.value - opinion.stderr / 2:
        return opinion.reaching(linear.value + Z_95 * linear.stderr)
    return replace(
        opinion.moved_to(linear.value),
        basis="a linear model",
        stderr=max(linear.stderr, opinion.stderr),
        above=opinion.above if direction.informed.model == "network" else 1.5 * direction.blur,
    )


def _excess(nearby: Finding, opinion: _Opinion) -> float:
    return nearby.value - 3 * (nearby.stderr or 0) - opinion.value


def _with_neighbours(opinion: _Opinion, nearby: Finding, overruled: bool, n_rows: int) -> _Opinion:
    stderr, pointwise = nearby.stderr or 0, nearby.pointwise
    if not overruled:
        return (
            opinion.reaching(nearby.value + Z_95 * stderr)
            if _excess(nearby, opinion) > 0
            else opinion
        )
    pointwise = pointwise if pointwise is not None and len(pointwise) == n_rows else None
    # Neighbours blur the very detail that they found, by an amount that nothing here shows.
    above = max(nearby.value, opinion.above)
    return _Opinion("nearest neighbours", nearby.value, stderr, _NEIGHBOUR_MARGIN, above, pointwise)
