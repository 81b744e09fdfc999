"""Features of one side whose mean given the conditions is zero."""

from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement
from typing import Self

import numpy as np
from scipy.special import ndtri

from infoflow._independence.adjustment import Adjustment, Residual
from infoflow._independence.adjustment.shapes import curve, rank_scores, uniform_ranks, waves
from infoflow._independence.adjustment.span import Span, orthonormal

_MOST_CURVED = 24
_MOST_MODIFIERS = 200
_N_SMOOTH, _N_FINE, _N_OWN = 4, 10, 6


@dataclass(frozen=True)
class Features:
    """Each set is uncorrelated within itself, with unit variance, and may be empty."""

    linear: np.ndarray
    even: np.ndarray  # the size of each residual, and products of two
    smooth: np.ndarray
    fine: np.ndarray
    joint: np.ndarray  # smooth functions of several residuals together
    own: np.ndarray  # curves in the column itself, where the others are curves in its residual

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(*(features[:, rows] for features in vars(self).values()))


def describe_sides(
    adjustment: Adjustment, rng: np.random.Generator
) -> tuple[Features, Features, np.ndarray]:
    """X's features, Y's, and functions of each condition that may modify their covariance."""
    regression = adjustment.regression
    sides = [_draft(side, rng) for side in (adjustment.x, adjustment.y)]
    fits = np.vstack([it.location for it in adjustment.x + adjustment.y])
    if len(regression.proposer.features) and regression.span.n_rows >= 30:
        leading = np.vstack([part for side in sides for part in (side.linear, side.even[:4])])
        regression.follow_fits(fits, np.vstack([leading, *(side.own for side in sides)]))
        regression.grow(leading)
        _follow_spreads(adjustment, sides)
    x, y = (
        Features(*(_clean(it, regression.span) for it in vars(side).values())) for side in sides
    )
    return x, y, regression.proposer.waves[:_MOST_MODIFIERS]


def _follow_spreads(adjustment: Adjustment, sides: list[Features]) -> None:
    """Where the conditions set both spreads, what their fits miss would pass for a shared size."""
    if (log_spreads := adjustment.log_spreads()) is not None:
        sizes = np.vstack([side.even[:4] for side in sides])
        adjustment.regression.grow(sizes, ridges=True)
        for scores in rank_scores(log_spreads):
            adjustment.regression.take(curve(scores, _N_FINE))


def _clean(features: np.ndarray, span: Span) -> np.ndarray:
    return orthonormal(span.residual(features), 1e-6 * span.n_rows) * np.sqrt(span.n_rows)


def _draft(side: list[Residual], rng: np.random.Generator) -> Features:
    n_rows = side[0].values.shape[1]
    graded = [it for it in side if not it.column.nominal and it.column.n_levels > 2]
    flags = [it.values for it in side if it.column.nominal or it.column.n_levels == 2]
    # What a regression leaves of an atom is a sharp function of Z, so atoms are ranked as they are.
    ranks = uniform_ranks(_stack([it.left if it.is_smooth else it.values for it in graded], n_rows))
    scores = ndtri(ranks)
    linear = [
        score if it.is_smooth else it.values for it, score in zip(graded, scores, strict=True)
    ]
    own = uniform_ranks(_stack([it.values for it in graded], n_rows))
    pairs = _pair_products(side, n_rows)
    even = [np.sqrt(1 + scores**2)[:_MOST_CURVED], pairs]
    smooth = [*linear, *flags, *even, *_waves(ranks, _N_SMOOTH)[2:]]
    fine = [*flags, *_waves(ranks, _N_FINE), _ripples(np.vstack(linear + flags), rng)]
    joint = [_damped_monomials(scores)] if len(scores) > 1 else []
    parts = (linear + flags, even, smooth, fine, joint, [*flags, *_waves(own, _N_OWN)])
    return Features(*(_stack(part, n_rows) for part in parts))


def _stack(parts: list[np.ndarray], n_rows: int) -> np.ndarray:
    return np.vstack([np.empty((0, n_rows)), *parts])


def _waves(ranks: np.ndarray, count: int) -> np.ndarray:
    """Fewer for each column where there are many columns."""
    return waves(ranks, min(count, max(1, _MOST_CURVED // max(len(ranks), 1))))


def _pair_products(side: list[Residual], n_rows: int) -> np.ndarray:
    """Two columns may matter together though neither does alone."""
    tame = [np.tanh(it.left / (it.left.std() + 1e-100) / 2) * 2 for it in side]
    pairs = [a * b for first, second in combinations(tame, 2) for a in first for b in second]
    return _stack(pairs if len(pairs) <= _MOST_CURVED else [], n_rows)


def _damped_monomials(points: np.ndarray) -> np.ndarray:
    """These span the leading eigenfunctions of a Gaussian kernel on normal points."""
    if len(points) > 6:
        return points[:0]
    damping = np.exp(-np.square(points).sum(axis=0) / (3 * len(points)))
    degrees = range(1, 4 if len(points) <= 3 else 3)
    factors = (it for degree in degrees for it in combinations_with_replacement(points, degree))
    return np.array([damping, *(damping * np.prod(it, axis=0) for it in factors)])


def _ripples(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Random Fourier features, for dependence on several columns at once."""
    if not 2 <= len(points) <= 8:
        return points[:0]
    phases = rng.normal(scale=2 / np.sqrt(len(points)), size=(8, len(points))) @ points
    return np.vstack([np.cos(phases), np.sin(phases)])
