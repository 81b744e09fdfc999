"""Forward selection: each step adds the column that tells most beyond those already chosen."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from infoflow._independence.covariance.feature_sets import orthonormal
from infoflow._inputs import Column, Sample
from infoflow._models.adjustment import adjust_in_sample
from infoflow._models.least_squares import Span
from infoflow._models.terms import row_products
from infoflow._models.variables import encode_features, indicators, is_categorical
from infoflow._runtime import Run
from infoflow._runtime.checkpoint import Checkpoint, Key
from infoflow._screening.associations import Associations, without_gaps
from infoflow._screening.pair_screen import Association, Binned

# A step gives up when this many of the most promising columns have failed their tests.
_MOST_TRIED = 4
_MOST_MODIFIERS, _MOST_MODIFIED, _MOST_CLEARED = 16, 4, 2


def select_forward(
    associations: Associations, most: int, alpha: float | None, store: Checkpoint
) -> dict[str, tuple[Association, float]]:
    """In the order chosen, each column's figures and its p-value times the number of candidates.

    With `alpha=None` it takes `most` columns, whether or not they are significant.
    """
    chosen: dict[str, tuple[Association, float]] = {}
    while len(chosen) < most:
        left = sorted(set(associations.table.columns) - set(chosen))
        step = replace(associations, chosen=tuple(chosen))
        level = (alpha or 0.05) / len(left)
        tried = _try_candidates(step, left, level, store, f"Step {len(chosen) + 1}")
        passed = [name for name in tried if tried[name].pvalue <= level]
        if not passed and alpha is not None:
            break
        # A column with gaps tells nothing about the rows that it lacks.
        best = max(passed or tried, key=lambda name: tried[name].value * tried[name].n_samples)
        chosen[best] = tried[best], min(tried[best].pvalue * len(left), 1.0)
    return chosen


def _try_candidates(
    step: Associations, names: list[str], level: float, store: Checkpoint, label: str
) -> dict[str, Association]:
    """All of them where that is quick or an estimator is named, or else the most promising."""
    if step.is_screened or step.estimator is not None:
        found = step.measure_all([(name,) for name in names], store, label)
        return dict(zip(names, found, strict=True))
    (gains,) = store.map(partial(_likely_gains, step, names), [()], f"{label}, scores")
    tried = {}
    for place in np.argsort(np.negative(gains), kind="stable")[:_MOST_TRIED]:
        (tried[names[place]],) = step.measure_all([(names[place],)], store, label)
        if tried[names[place]].pvalue <= level:
            break
    return tried


def _likely_gains(step: Associations, names: Sequence[str], key: Key, run: Run) -> list[float]:
    """What each column would add to one regression of the target, by score tests (Rao 1948)."""
    row_numbers = Column("rows", np.arange(step.table.n_rows))
    sample = Sample((row_numbers,), step.table.target, step.conditions()[0], step.table.n_rows)
    sample = without_gaps(sample)
    rows = sample.x[0].values
    adjustment, search = adjust_in_sample(replace(sample, x=()), run)
    span = search.span
    residuals = np.vstack(
        [part.residuals / (part.residuals.std() + 1e-100) for part in adjustment.y]
    )
    shifts = _new_axes(span, residuals.clip(-3, 3))
    is_continuous = np.repeat(
        [part.is_continuous for part in adjustment.y], [len(part.values) for part in adjustment.y]
    )
    sizes = _new_axes(span, np.abs(residuals[is_continuous]).clip(0, 3))
    modifiers = adjustment.conditions.values[:_MOST_MODIFIERS].clip(-3, 3)

    gains = []
    for place, name in enumerate(names):
        run.report(place / len(names))
        line, curve = _bases(step.table.columns[name].take(rows))
        plain = [_new_axes(span, basis) for basis in (line, curve)]
        products = [row_products(line[:_MOST_MODIFIED], modifier[None]) for modifier in modifiers]
        # Clearing a basis of the regression is the slow part, so only the likeliest get that far.
        products.sort(key=lambda own: -np.sum((own @ shifts.T) ** 2 / _variances(own)))
        modified = [_new_axes(span, np.vstack([line, own])) for own in products[:_MOST_CLEARED]]
        gains.append(
            max(_gain(axes, shifts) for axes in plain + modified)
            + max(0.0, *(_gain(axes, sizes) for axes in plain))
        )
    return gains


def _bases(column: Column) -> tuple[np.ndarray, np.ndarray]:
    """A line, and the line with steps. Both are centred, and zero in the column's gaps."""
    is_present = ~np.isnan(column.values)
    present = column.take(is_present)
    if not is_present.any() or present.n_levels == 1:
        return np.empty((0, len(is_present))), np.empty((0, len(is_present)))
    line = curve = encode_features([present], len(present.values), absorb=False).values
    if not is_categorical(present):
        grids = Binned(present).grids
        bins = grids[min(1 + (len(present.values) >= 1000), len(grids) - 1)][1]
        curve = np.vstack([line, indicators(Column("bins", bins[present.codes]))])
    bases = np.zeros((len(curve), len(is_present)))
    bases[:, is_present] = curve
    return bases[: len(line)], bases


def _variances(features: np.ndarray) -> np.ndarray:
    return features.var(axis=1, keepdims=True) + 1e-12


def _new_axes(span: Span, features: np.ndarray) -> np.ndarray:
    return orthonormal(span.residuals(features), 1e-6 * span.n_rows) if len(features) else features


def _gain(axes: np.ndarray, residuals: np.ndarray) -> float:
    """The information of the canonical correlations, less what chance would often give."""
    if not len(axes) or not len(residuals):
        return -math.inf
    correlations, dof = (
        np.linalg.svd(axes @ residuals.T, compute_uv=False),
        len(axes) * len(residuals),
    )
    by_chance = (dof + 2 * math.sqrt(2 * dof)) / (2 * axes.shape[1])
    return float(-np.log((1 - correlations**2).clip(1e-12)).sum() / 2 - by_chance)
