"""Features of one side whose mean given the conditions is zero."""

from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement
from typing import Self

import numpy as np
from scipy.special import ndtri

from infoflow._inputs.scaling import uniform_ranks
from infoflow._models.adjustment import UNDERSMOOTHING_LEVEL, Adjusted, Adjustment
from infoflow._models.least_squares import Span
from infoflow._models.stepwise import Stepwise
from infoflow._models.terms import Curve
from infoflow._models.variables import Features, is_categorical

_MOST_CURVED = 24
_MOST_MODIFIERS, _MOST_FOLLOWED = 200, 8
_N_SMOOTH, _N_FINE, _N_OWN, _N_MODIFYING = 4, 10, 6, 3


@dataclass(frozen=True)
class FeatureSets:
    """Once cleaned, each set has unit variances and no correlations. It may be empty."""

    linear: np.ndarray
    even: np.ndarray  # the size of each residual, and products of two
    smooth: np.ndarray
    fine: np.ndarray
    joint: np.ndarray  # smooth functions of several residuals together
    own: np.ndarray  # curves in the column itself, where the others are curves in its residual
    columns: np.ndarray  # the linear ones before they are made uncorrelated

    def cleaned(self, span: Span) -> Self:
        """What the span leaves of each set."""
        *sets, columns = (span.residuals(features) for features in vars(self).values())
        # As many uncorrelated features as rows would span everything, and so could show nothing.
        most = max(span.degrees_of_freedom // 3, 1)
        sets = [
            orthonormal(part, 1e-6 * span.n_rows)[-most:] * np.sqrt(span.n_rows) for part in sets
        ]
        sizes = columns.std(axis=1)
        return type(self)(*[*sets, columns[sizes > 1e-3] / sizes[sizes > 1e-3, None]])

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(*(features[:, rows] for features in vars(self).values()))


def describe_sides(
    adjustment: Adjustment, search: Stepwise, rng: np.random.Generator
) -> tuple[FeatureSets, FeatureSets]:
    """X's and Y's, not yet cleaned. The span of `search` grows to fit the leading ones' means."""
    sides = [_draft(side, rng) for side in (adjustment.x, adjustment.y)]
    conditions, span = adjustment.conditions, search.span
    if len(conditions):
        search.refine()
        # A bent scale, a bounded range or a misfit spread shows as a curve in a fitted value.
        parts = [*adjustment.x, *adjustment.y]
        locations = np.vstack([part.location for part in parts])
        fits = np.vstack([locations, *(np.log(part.scale) for part in parts)])
        fits = ndtri(uniform_ranks(fits[np.ptp(fits, axis=1) > 1e-9][:_MOST_FOLLOWED]))
        # Curves in a column that the conditions largely set are sure to follow its location.
        for scores in ndtri(uniform_ranks(locations[locations.var(axis=1) > 0.3][:_MOST_FOLLOWED])):
            if span.degrees_of_freedom > span.n_rows / 2 > 50:
                span.add(span.extension(Curve((0,), -2.3, 2.3, 8), scores[None]))
        offered = Features.optional(np.vstack([conditions.values, fits]))
        wider = Stepwise(offered, UNDERSMOOTHING_LEVEL, rng, span)
        # The last smooth features follow skew and tails, which Z may set on both sides alike.
        leading = [(side.linear, side.even[:4], side.smooth[-2:]) for side in sides]
        wider.grow(np.vstack([part for parts in leading for part in parts]))
        search.ran_out |= wider.ran_out
        search.n_selected += wider.n_selected
    return sides[0], sides[1]


def modifiers(conditions: Features) -> np.ndarray:
    """Functions of each condition that may modify a covariance, shaped (condition, wave, row)."""
    ranks = uniform_ranks(conditions.values[:_MOST_MODIFIERS])
    waves = _cosines(ranks, _N_MODIFYING).transpose(1, 0, 2).astype(np.float32, order="C")
    waves -= waves.mean(axis=2, keepdims=True)
    return waves / (waves.std(axis=2, keepdims=True) + 1e-6)


def orthonormal(features: np.ndarray, floor: float) -> np.ndarray:
    """Directions whose sum of squares is under `floor` are dropped."""
    sizes, axes = np.linalg.eigh(features @ features.T)
    kept = sizes > floor
    return (axes[:, kept] / np.sqrt(sizes[kept])).T @ features


def _draft(side: list[Adjusted], rng: np.random.Generator) -> FeatureSets:
    n_rows = side[0].values.shape[1]
    graded = [part for part in side if not is_categorical(part.column)]
    flags = [part.values for part in side if is_categorical(part.column)]
    # What a regression leaves of an atom is a sharp function of Z, so atoms are ranked as they are.
    ranks = uniform_ranks(
        _stack([part.residuals if part.is_continuous else part.values for part in graded], n_rows)
    )
    scores = ndtri(ranks)
    linear = [
        score if part.is_continuous else part.values
        for part, score in zip(graded, scores, strict=True)
    ]
    own = uniform_ranks(_stack([part.values for part in graded], n_rows))
    pairs = _pair_products(side, n_rows)
    even = [np.sqrt(1 + scores**2)[:_MOST_CURVED], pairs]
    smooth = [*linear, *flags, *even, *_waves(ranks, _N_SMOOTH)[2:]]
    fine = [*flags, *_waves(ranks, _N_FINE), _ripples(np.vstack(linear + flags), rng)]
    joint = [_damped_monomials(scores)] if len(scores) > 1 else []
    parts = (
        linear + flags,
        even,
        smooth,
        fine,
        joint,
        [*flags, *_waves(own, _N_OWN)],
        linear + flags,
    )
    return FeatureSets(*(_stack(part, n_rows) for part in parts))


def _stack(parts: list[np.ndarray], n_rows: int) -> np.ndarray:
    return np.vstack([np.empty((0, n_rows)), *parts])


def _waves(ranks: np.ndarray, count: int) -> np.ndarray:
    """Fewer for each column where there are many columns."""
    return _cosines(ranks, min(count, max(1, _MOST_CURVED // max(len(ranks), 1))))


def _cosines(ranks: np.ndarray, count: int) -> np.ndarray:
    """Bounded, and uncorrelated where there are no ties."""
    return np.sqrt(2) * np.cos(np.pi * np.multiply.outer(np.arange(1, count + 1), ranks))


def _pair_products(side: list[Adjusted], n_rows: int) -> np.ndarray:
    """Two columns may matter together though neither does alone."""
    tame = [np.tanh(part.residuals / (part.residuals.std() + 1e-100) / 2) * 2 for part in side]
    pairs = [a * b for first, second in combinations(tame, 2) for a in first for b in second]
    return _stack(pairs if len(pairs) <= _MOST_CURVED else [], n_rows)


def _damped_monomials(points: np.ndarray) -> np.ndarray:
    """These span the leading eigenfunctions of a Gaussian kernel on normal points."""
    if len(points) > 6:
        return points[:0]
    damping = np.exp(-np.square(points).sum(axis=0) / (3 * len(points)))
    degrees = range(1, 4 if len(points) <= 3 else 3)
    factors = (
        powers for degree in degrees for powers in combinations_with_replacement(points, degree)
    )
    return np.array([damping, *(damping * np.prod(powers, axis=0) for powers in factors)])


def _ripples(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Random Fourier features, for dependence on several columns at once."""
    if not 2 <= len(points) <= 8:
        return points[:0]
    phases = rng.normal(scale=2 / np.sqrt(len(points)), size=(8, len(points))) @ points
    return np.vstack([np.cos(phases), np.sin(phases)])
