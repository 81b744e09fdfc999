"""Two samples of a column that were saved with different precisions, which is no drift."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import methodcaller

import numpy as np

from infoflow._inputs.column import Column
from infoflow._inputs.sample import Sample

# For values: the nearest on a grid, and the widths of their cells.
Grid = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

# As (base, digits), coarsest first: significant figures, bfloat16 and float16. No fit sees finer.
_SIGNIFICANT = ((10, 1), (10, 2), (2, 8), (10, 3), (2, 11), (10, 4))
# Of a cell: how far float32 may have moved a rounded value.
_TOLERANCE = 0.01
# Fewer values than this are on some grid by chance.
_FEWEST_LEVELS = 3


def with_one_precision(
    samples: dict[str, Sample], rng: np.random.Generator
) -> tuple[dict[str, Sample], list[str]]:
    """Both samples at the coarser precision of each column, and the columns where they differed."""
    p, q = samples["p"], samples["q"]
    of_p, of_q, names = list(p.x), list(q.x), []
    for place, (a, b) in enumerate(zip(p.x, q.x, strict=True)):
        if a.is_text or np.isnan(a.values).all() or np.isnan(b.values).all():
            continue
        if (found := _regridded(a, b, rng)) is not None:
            of_p[place], of_q[place] = found
            names.append(a.name)
        elif (found := _regridded(b, a, rng)) is not None:
            of_q[place], of_p[place] = found
            names.append(a.name)
        else:
            of_p[place], of_q[place] = _relabelled(a, b)
    return {"p": replace(p, x=tuple(of_p)), "q": replace(q, x=tuple(of_q))}, names


def _regridded(coarse: Column, fine: Column, rng: np.random.Generator) -> list[Column] | None:
    """Rounds both to the grid of `coarse`, and then spreads them over its cells for smooth fits."""
    if fine.without_gaps().is_discrete or (grid := _grid_of(coarse)) is None:
        return None
    present = fine.without_gaps().values
    if _lies_on(present, grid):
        return None
    values = fine.values
    if (own := _grid_of(fine)) is not None:  # or every tie between two cells would go one way
        if np.median(own(present)[1] / grid(present)[1]) >= 1 - _TOLERANCE:
            return None
        values = _spread(values, own, rng)
    return [
        replace(column, values=_spread(cells, grid, rng))
        for column, cells in ((coarse, coarse.values), (fine, values))
    ]


def _relabelled(a: Column, b: Column) -> tuple[Column, Column]:
    """Values that recur are counted, so 0.1 must be one state, in float32 or as 0.3 − 0.2."""
    if not (a.without_gaps().recurs and b.without_gaps().recurs):
        return a, b
    levels = [np.unique(column.without_gaps().values) for column in (a, b)]
    roundings: list[Callable[[np.ndarray], np.ndarray]] = [
        methodcaller("round", decimals)
        for decimals in range(1, 13)
        if any(np.allclose(own.round(decimals), own, rtol=1e-7, atol=0) for own in levels)
    ]
    for rounding in (*roundings[:1], lambda values: _to_figures(values, 2, 24)[0]):
        first, second = (np.unique(rounding(own)) for own in levels)
        loses_none = [len(first), len(second)] == list(map(len, levels))
        if loses_none and len(np.union1d(first, second)) < len(np.union1d(*levels)):
            return replace(a, values=rounding(a.values)), replace(b, values=rounding(b.values))
    return a, b


def _grid_of(column: Column) -> Grid | None:
    column = column.without_gaps()
    if column.nominal or column.n_levels < _FEWEST_LEVELS or column.tied_share < 0.02:
        return None
    levels = np.unique(column.values)
    # Neighbours give the step roughly, and the whole range gives it exactly.
    gaps = np.diff(levels)
    step = np.ptp(levels) / np.round(gaps / gaps[gaps < 1.5 * gaps.min()].mean()).sum()
    grids: list[Grid] = [partial(_to_steps, origin=levels[0], step=step)]
    if column.n_levels >= 10:
        grids += [partial(_to_figures, base=base, digits=digits) for base, digits in _SIGNIFICANT]
    # Significant figures lie on the even grid of their smallest values too, but leave it empty.
    fitting = [grid for grid in grids if _lies_on(levels, grid)]
    if fitting and fitting[0] is grids[0] and np.mean(gaps < 1.5 * step) > 0.5:
        return fitting[0]
    return max(fitting, key=lambda grid: np.median(grid(column.values)[1]), default=None)


def _lies_on(values: np.ndarray, grid: Grid) -> bool:
    nearest, widths = grid(values)
    return bool(np.all(np.abs(values - nearest) <= _TOLERANCE * widths))


def _spread(values: np.ndarray, grid: Grid, rng: np.random.Generator) -> np.ndarray:
    nearest = grid(values)[0]
    return nearest + grid(nearest)[1] * (rng.random(len(values)) - 0.5)


def _to_steps(values: np.ndarray, origin: float, step: float) -> tuple[np.ndarray, np.ndarray]:
    return origin + step * np.round((values - origin) / step), np.full(len(values), step)


def _to_figures(values: np.ndarray, base: int, digits: int) -> tuple[np.ndarray, np.ndarray]:
    powers = np.floor(np.log(np.abs(values) + 1e-290) / np.log(base) + 1e-7)
    widths = float(base) ** (powers + 1 - digits)
    return np.round(values / widths) * widths, widths
