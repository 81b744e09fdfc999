"""Compact codes for wide variables, by regularised kernel canonical correlation (Vinod 1976).

A code is a function of its side, so it can only lose information. Each row's code comes from
weights that were learnt without that row.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from infoflow._inputs import Variable
from infoflow._inputs.scaling import is_heavy_tailed, normal_scores, standardise
from infoflow._models.cross_fitting import Fold
from infoflow._models.terms import squared_distances
from infoflow._models.variables import indicators, is_categorical

_MOST_COMPONENTS, _MOST_VARIATES, _MOST_CONDITION_AXES = 1024, 16, 100
_N_CENTRES, _N_SCREENED = 300, 12
# Components are found from this many rows, and from a random projection of more columns.
_COMPONENT_ROWS, _SKETCH_COLUMNS = 8000, 1500
# Ridge penalties, as shares of the variance of a side's first component.
_PENALTIES = (0.3, 3e-2, 3e-3, 3e-4, 3e-5)
# A component that those before it explain this well is a curve in them, not a new dimension.
_REDUNDANT = 0.5


@dataclass(frozen=True)
class Bases:
    """One side's columns, their principal components, and those of a Gaussian kernel on them.

    They are found from all rows, which is fair since the other side plays no part.
    """

    columns: np.ndarray
    linear: np.ndarray
    centres: np.ndarray

    @classmethod
    def of(cls, side: Variable, rng: np.random.Generator) -> Self:
        columns = np.vstack(
            [
                indicators(column)
                if is_categorical(column)
                else (
                    normal_scores(column) if is_heavy_tailed(column) else standardise(column.values)
                )
                for column in side
            ],
            dtype=np.float32,
        )
        linear = _components(_sketch(columns, rng))
        return cls(columns, linear, _centres(linear, _N_CENTRES, rng))

    @cached_property
    def kernel(self) -> np.ndarray:
        """Hundreds of numbers for each row, which a sample that suits full models never needs."""
        return _components(_kernel(self.linear, self.centres))

    def lies_on_a_surface(self, rng: np.random.Generator) -> bool:
        leading = self.linear[:8]
        return len(independent_rows(leading, rng)) < len(leading)


def _sketch(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Very many columns are projected by a randomised range finder (Halko et al. 2011)."""
    if len(values) <= _SKETCH_COLUMNS:
        return values
    values = values - values.mean(axis=1, keepdims=True)
    count = min(_MOST_COMPONENTS, values.shape[1])
    sketch = values @ rng.standard_normal((values.shape[1], count), dtype=np.float32)
    return np.linalg.qr(sketch).Q.T @ values


def _components(values: np.ndarray) -> np.ndarray:
    """Principal components, the first of unit variance."""
    values = values - values.mean(axis=1, keepdims=True)
    some = values[:, :: 1 + values.shape[1] // _COMPONENT_ROWS]
    sizes, axes = np.linalg.eigh((some @ some.T).astype(float) / some.shape[1])
    kept = np.flatnonzero(sizes > 1e-6 * sizes[-1])[::-1][:_MOST_COMPONENTS]
    return (axes[:, kept] / np.sqrt(sizes[-1] + 1e-30)).T.astype(np.float32) @ values


def _centres(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    return points[:, rng.permutation(points.shape[1])[:count]].astype(float)


def _kernel(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Nyström's features of a Gaussian kernel, as wide as the typical distance between rows."""
    among = squared_distances(centres, centres)
    width = among.mean() + 1e-30
    sizes, axes = np.linalg.eigh(np.exp(-among / width))
    whitening = (axes[:, sizes > 1e-6] / np.sqrt(sizes[sizes > 1e-6])).T
    return np.hstack(
        [
            (whitening @ np.exp(-squared_distances(centres, some) / width)).astype(np.float32)
            for some in np.array_split(points, 1 + points.shape[1] // _COMPONENT_ROWS, axis=1)
        ]
    )


def independent_rows(values: np.ndarray, rng: np.random.Generator) -> list[int]:
    """Those that a kernel regression on the ones kept before them does not explain."""
    values = values[:, :: 1 + values.shape[1] // 2000]
    values = (values - values.mean(axis=1, keepdims=True)) / (
        values.std(axis=1, keepdims=True) + 1e-30
    )
    kept: list[int] = []
    axes = values[:0]
    for place, row in enumerate(values):
        explained = np.square(axes @ row).sum() - len(axes)
        if explained < _REDUNDANT * (len(row) - len(axes)):
            kept.append(place)
            centres = _centres(values[kept], min(100, len(row) // 8), rng)
            axes = _axes(_kernel(values[kept], centres))
    return kept


def _axes(values: np.ndarray) -> np.ndarray:
    values = values - values.mean(axis=1, keepdims=True, dtype=float)
    sizes, axes = np.linalg.eigh(values @ values.T)
    kept = sizes > 1e-7 * sizes[-1] + 1e-20
    return ((axes[:, kept] / np.sqrt(sizes[kept])).T @ values).astype(np.float32)


def condition_axes(conditions: Bases | None, n_rows: int) -> np.ndarray:
    """Orthonormal functions of the conditions, whose share in both sides the codes ignore."""
    if conditions is None:
        return np.empty((0, n_rows), dtype=np.float32)
    most = min(_MOST_CONDITION_AXES, n_rows // 10) // 2
    return _axes(np.vstack([conditions.linear[:most], conditions.kernel[:most]]))


def canonical_codes(
    x: Bases, y: Bases, known: np.ndarray, folds: Sequence[Fold]
) -> tuple[np.ndarray, np.ndarray]:
    """Each side's variates for every row, strongest first. The first fold chooses their form."""
    pilot, best = folds[0], -np.inf
    for form in ("linear", "kernel", "screened"):
        pair = _Pair.of(x, y, form, known, pilot.training)
        for penalty, variates in zip(_PENALTIES, pair.variates(_PENALTIES), strict=True):
            u, v, z = (part[:, pilot.held_out] for part in (*variates, known))
            correlations = _correlations(u, v, z)
            score = -np.log1p(-np.square(correlations.clip(0, 0.999))).sum()
            if score > best:
                best, chosen, reference = score, (form, penalty, correlations), variates
    form, penalty, correlations = chosen
    is_clear = correlations * np.sqrt(len(pilot.held_out)) > 2.5
    count = 1 + int(np.flatnonzero(is_clear).max(initial=0))
    codes = np.empty((2, count, known.shape[1]))
    for fold in folds:
        found = reference
        if fold is not pilot:
            (found,) = _Pair.of(x, y, form, known, fold.training).variates([penalty])
        # Variates of like strength come in any rotation, so each fold's are turned to the first's.
        overlaps = sum(
            a[:count, fold.training] @ b[: count + 2, fold.training].T
            for a, b in zip(reference, found, strict=True)
        )
        left, _, right = np.linalg.svd(overlaps, full_matrices=False)
        for code, side in zip(codes, found, strict=True):
            turned = left @ right @ side[: count + 2]
            code[:, fold.held_out] = _unit(turned)[:, fold.held_out]
    return codes[0], codes[1]


@dataclass(frozen=True)
class _Pair:
    """Both sides' features, on axes along which the training rows' residuals are uncorrelated."""

    features: list[np.ndarray]
    variances: list[np.ndarray]
    covariances: np.ndarray

    @classmethod
    def of(cls, x: Bases, y: Bases, form: str, known: np.ndarray, rows: np.ndarray) -> Self:
        def residuals(values: np.ndarray) -> np.ndarray:
            return (values - (values @ known.T) @ known).take(rows, axis=1) / np.float32(
                len(rows) ** 0.5
            )

        if form == "screened":  # for a link through a few of many columns (Fan and Lv 2008)
            links = np.abs(residuals(x.columns) @ residuals(y.columns).T)
            sides = [
                side.columns[np.argsort(-links.max(axis=axis))[:_N_SCREENED]]
                for side, axis in ((x, 1), (y, 0))
            ]
        else:
            sides = [getattr(side, form) for side in (x, y)]
        features, variances, trained = [], [], []
        for values in sides:
            left = residuals(values)
            sizes, axes = np.linalg.eigh(left @ left.T)
            features.append(axes.T @ values)
            variances.append(sizes.clip(0))
            trained.append(axes.T @ left)
        return cls(features, variances, trained[0] @ trained[1].T)

    def variates(self, penalties: Sequence[float]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for penalty in penalties:
            a, b = (1 / np.sqrt(sizes + np.float32(penalty)) for sizes in self.variances)
            left, right = _leading_pairs(a[:, None] * self.covariances * b)
            yield _unit((left * a) @ self.features[0]), _unit((right * b) @ self.features[1])


def _leading_pairs(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Singular vectors, by subspace iteration from the longest rows."""
    right = matrix[np.argsort(-np.square(matrix).sum(axis=1))[: 3 * _MOST_VARIATES]].T
    for _ in range(4):
        right = np.linalg.qr(matrix.T @ (matrix @ right)).Q
    left, _, turn = np.linalg.svd(matrix @ right, full_matrices=False)
    return left.T[:_MOST_VARIATES], (turn @ right.T)[:_MOST_VARIATES]


def _correlations(x: np.ndarray, y: np.ndarray, known: np.ndarray) -> np.ndarray:
    if len(known):
        x, y = (side - np.linalg.lstsq(known.T, side.T)[0].T @ known for side in (x, y))
    return np.mean(_unit(x) * _unit(y), axis=1)


def _unit(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(axis=1, keepdims=True)) / (
        values.std(axis=1, keepdims=True) + 1e-20
    )
