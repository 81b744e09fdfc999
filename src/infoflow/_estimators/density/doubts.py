"""The ways in which data fails to pin the value down, in words."""

from collections.abc import Mapping

from infoflow._estimators.density.direction import Direction
from infoflow._estimators.discrete import MOST_LONE_ROWS, lone_share
from infoflow._inputs import Sample
from infoflow._models.residuals import Side

# In nats for one column: noise of 5% and of 0.1% of its spread.
_SHARP_CURVE, _SHARP_LINE = 3.0, 7.0
_LEAST_UNEXPLAINED = 0.03
_FEWEST_ROWS_PER_COLUMN = 5
_MOST_LEVELS_OF_A_STATE = 50


def is_unbounded(direction: Direction, per_column: float) -> bool:
    """Whether what the model takes for noise may be its own error alone."""
    is_linear = direction.informed.model == "linear" and "scores" not in direction.scale
    return not is_linear and max(per_column, direction.sharpness) > _SHARP_CURVE


def find_doubts(
    sample: Sample,
    sides: Mapping[str, Side],
    direction: Direction,
    value: float,
    room_above: float,
    is_overruled: bool,
) -> tuple[str, ...]:
    per_column = value / min(len(side.residual.targets) for side in sides.values())
    doubts = [_swamped(name, left) for side in sides.values() for name, left in _explained(side)]
    if is_unbounded(direction, per_column) or max(per_column, direction.sharpness) > _SHARP_LINE:
        doubts.append(
            "The relation is nearly deterministic. The value depends on the last traces of noise, "
            "and if there are none the information is unbounded."
        )
    elif is_overruled:
        doubts.append(
            "The dependence has finer detail than the density models follow, so this is a "
            "nearest-neighbour value. It is probably low, and would rise with more rows."
        )
    elif room_above > 0.05 + 0.05 * value:
        doubts.append(
            f"The fit is still improving at {sample.n_rows:,} rows, so the value is probably low "
            "and would rise with more. The interval allows for that only roughly."
        )
    return (*doubts, *_scarcity(sample))


def _explained(side: Side) -> list[tuple[str, float]]:
    if side.quality.model == "linear":
        return []
    return [(name, left) for name, left in side.unexplained.items() if left < _LEAST_UNEXPLAINED]


def _swamped(name: str, left: float) -> str:
    return (
        f"Column {name!r} is nearly a function of the conditions, which leave {left:.1%} of its "
        "spread. That may be error of the fit, and then the true value is 0 or unknown."
    )


def _scarcity(sample: Sample) -> list[str]:
    n_rows = sample.n_rows
    if all(
        c.nominal or c.n_levels <= min(_MOST_LEVELS_OF_A_STATE, n_rows / 4) for c in sample.columns
    ):
        lone = lone_share(sample)
        if lone > 4 * MOST_LONE_ROWS:
            return [
                f"There are too few rows per state to count: {lone:.0%} of the rows are alone in "
                "theirs. The value rests on a model, which may miss effects of rare combinations."
            ]
    width = sum(c.n_levels - 1 if c.nominal else 1 for c in sample.columns)
    if n_rows < _FEWEST_ROWS_PER_COLUMN * width:
        return [
            f"There are only {n_rows:,} rows for {width:,} columns and categories, so only strong, "
            "simple relations can show. The value may be far off."
        ]
    return []
